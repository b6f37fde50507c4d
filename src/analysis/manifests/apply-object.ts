// Applies an object that is no workload.
import { type FileObject, isKind } from '../../cluster/dumps/documents.ts';
import { collection, groupOf } from '../../cluster/model/collection.ts';
import { readResourceClaim } from '../../cluster/model/devices/resource-claims.ts';
import { KINDS } from '../../cluster/model/kinds.ts';
import { keyOf, readIdentity } from '../../cluster/model/meta.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { type Snapshot, addObject, refuseNearMiss } from '../../cluster/snapshot/snapshot.ts';
import { BUILT_IN_WORKLOADS } from '../../cluster/workloads/workload-kinds.ts';
import type { Workload } from '../../cluster/workloads/workload.ts';
import { NONE } from '../../util/collections.ts';
import { Field, valueAt } from '../../util/field.ts';
import { words } from '../../util/text.ts';
import { type Charge, deviceCharge, objectCharge } from '../api-server/admission/charges.ts';
import { ApiServer } from '../api-server/api-server.ts';
import { type ManifestNote, nameIn, noteOn, refusalBy } from '../api-server/manifest-note.ts';
import { schemaFaultsOf, validateObject } from '../api-server/validation/object.ts';
import { validateClaimUpdate, validateClassUpdate } from '../api-server/validation/updates.ts';

const CLAIMS = collection('PersistentVolumeClaim', 'v1', 'namespaced');
const SPELLED_WITH_CARE = [
  'Pod',
  ...BUILT_IN_WORKLOADS.map(({ kind }) => kind),
  ...words('PodDisruptionBudget PersistentVolumeClaim LimitRange ResourceQuota'),
];
/** The keys by which a custom resource asks its operator for pods. */
const ASKS_FOR_PODS =
  /"containers":\[|"(?:replicas|instances)":\d|"(?:nodeSelector|volumeClaimTemplate)":\{"|"tolerations":\[\{|"resources":\{"(?:requests|limits)"/;
/** These say such things of other objects' pods. */
const MAKES_NO_PODS = /(?:Policy|Binding|Definition|ConstraintTemplate|Autoscaler|ScaledObject)$/;

export type ObjectResult =
  | { readonly code: 'stored' | 'passedOver' | 'unknownKind' }
  | { readonly code: 'refused' | 'unjudged'; readonly note: ManifestNote };

export function isClaim(object: FileObject): boolean {
  return isKind(object, CLAIMS);
}

/** Undefined for a kind that berth does not read. */
export function existsAlready(object: FileObject, { cluster, admission }: Snapshot): boolean | undefined {
  const { namespace, name } = nameIn(object);
  const { serviceAccounts, quotas, limitRanges, priorityClasses, runtimeClasses } = admission;
  const info = KINDS.find((each) => isKind(object, each));
  const stores = new Map<string, { get(key: string): unknown }>(
    Object.entries({
      ServiceAccount: serviceAccounts,
      ResourceQuota: quotas,
      LimitRange: limitRanges,
      PriorityClass: priorityClasses,
      RuntimeClass: runtimeClasses,
    }),
  );
  const store = info ? cluster.storeOf(info.kind) : stores.get(object.kind);
  if (store?.get(keyOf(namespace, name))) return true;
  return store && cluster.kinds.has(object.kind) ? false : undefined;
}

function asksForPods(object: FileObject, { cluster, cluster: { workloads } }: Snapshot): boolean {
  const { kind, value } = object;
  if (workloads.kinds.isIndirect(object)) return true;
  if (MAKES_NO_PODS.test(kind) && groupOf(object.apiVersion) !== '') return false;
  const ownsSome = (all: Iterable<Pod | Workload>): boolean =>
    [...all].some(
      ({ controller }) => controller?.kind === kind && groupOf(controller.apiVersion) === groupOf(object.apiVersion),
    );
  const isCustom = groupOf(object.apiVersion).includes('.') && !groupOf(object.apiVersion).endsWith('.k8s.io');
  return (
    ASKS_FOR_PODS.test(JSON.stringify(value.spec ?? null)) ||
    (isCustom && (ownsSome(workloads.values()) || ownsSome(cluster.stores.Pod.values())))
  );
}

function chargeOf(object: FileObject, field: Field): Charge {
  const { namespace, name } = nameIn(object);
  return object.kind === 'ResourceClaim' && groupOf(object.apiVersion) === 'resource.k8s.io'
    ? deviceCharge(namespace, name, readResourceClaim(field).spec)
    : objectCharge(object, namespace, field.at('spec'));
}

/** Why the API server would not store it, by berth's own rules. */
function localRefusal(object: FileObject, api: ApiServer): ManifestNote | undefined {
  const { cluster } = api.snapshot;
  const { namespace, name } = nameIn(object);
  const faults = schemaFaultsOf(object, NONE);
  return refusalBy(object, (field) => {
    validateObject(object, field, faults, cluster.features);
    validateClassUpdate(object.kind, field, api.snapshot);
    const claim = isClaim(object) ? cluster.stores.PersistentVolumeClaim.get(keyOf(namespace, name)) : undefined;
    if (claim) validateClaimUpdate(field, claim, cluster);
    const problem = namespace === '' ? undefined : api.namespaceRefusal(namespace);
    if (problem !== undefined) field.fail(problem);
  });
}

/** The object must have its namespace, if it is of a kind that has one. */
export function applyObject(object: FileObject, api: ApiServer): ObjectResult {
  const { snapshot, quotas } = api;
  const answer = api.dryRuns?.ofObject(object);
  const refusal =
    answer?.code === 'refused'
      ? noteOn(object, answer.message)
      : answer?.code === 'accepted'
        ? undefined
        : localRefusal(object, api);
  if (refusal) return { code: 'refused', note: refusal };
  if (isClaim(object)) {
    const problem = object.read((template) => api.createClaim({ template, ...readIdentity(template, true) }));
    return problem === undefined ? { code: 'stored' } : { code: 'refused', note: noteOn(object, problem) };
  }

  if (object.kind === 'DeviceTaintRule' && valueAt(object.value, ['spec', 'taint', 'effect']) === 'NoExecute')
    return {
      code: 'unjudged',
      note: noteOn(object, 'it evicts the pods that use those devices, which berth does not follow'),
    };

  const exists = answer?.code === 'accepted' ? answer.exists : existsAlready(object, snapshot);
  const excess = exists ? undefined : object.read((field) => quotas.admit(chargeOf(object, field)));
  if (excess !== undefined)
    return exists === false
      ? { code: 'refused', note: noteOn(object, excess) }
      : { code: 'unjudged', note: noteOn(object, `berth cannot tell whether it exists, and ${excess}`) };
  if (addObject(snapshot, object)) return { code: 'stored' };
  refuseNearMiss(object, SPELLED_WITH_CARE);
  return { code: asksForPods(object, snapshot) ? 'unknownKind' : 'passedOver' };
}

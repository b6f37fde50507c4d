// Applies an object that is no workload.
import { isDeepStrictEqual } from 'node:util';
import { type FileObject } from '../../cluster/dumps/documents.ts';
import { collection, groupOf, isKind, isOfKind } from '../../cluster/model/collection.ts';
import { readResourceClaim } from '../../cluster/model/devices/resource-claims.ts';
import { KINDS } from '../../cluster/model/kinds.ts';
import { keyOf, readIdentity } from '../../cluster/model/meta.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import type { AdmissionHook } from '../../cluster/snapshot/admission-hooks.ts';
import { CONFIG_MAPS } from '../../cluster/snapshot/prerequisites.ts';
import { DEFINITIONS } from '../../cluster/snapshot/served-kinds.ts';
import { type Snapshot, addObject, refuseNearMiss } from '../../cluster/snapshot/snapshot.ts';
import { BUILT_IN_WORKLOADS } from '../../cluster/workloads/workload-kinds.ts';
import type { Workload } from '../../cluster/workloads/workload.ts';
import { NONE } from '../../util/collections.ts';
import { Field, valueAt } from '../../util/field.ts';
import { words } from '../../util/text.ts';
import { type Charge, deviceCharge, objectCharge } from '../api-server/admission/charges.ts';
import { whyUnanswered } from '../api-server/admission/webhooks.ts';
import { ApiServer } from '../api-server/api-server.ts';
import { type ManifestNote, nameIn, noteOn, refusalBy } from '../api-server/manifest-note.ts';
import { applyRules } from '../api-server/validation/checks.ts';
import { NEW_OBJECT_RULES } from '../api-server/validation/object-rules.ts';
import { schemaFaultsOf, validateObject } from '../api-server/validation/object.ts';
import { definitionNameOf } from '../api-server/validation/schema.ts';
import { validateClaimUpdate, validateClassUpdate } from '../api-server/validation/updates.ts';
import type { ApplyPlan } from './apply-plan.ts';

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
export function existsAlready(
  object: FileObject,
  { cluster, admission, prerequisites }: Snapshot,
): boolean | undefined {
  const { namespace, name } = nameIn(object);
  const { configMaps } = prerequisites;
  if (isKind(object, CONFIG_MAPS))
    return configMaps.group(namespace).size > 0 ? configMaps.get(keyOf(namespace, name)) !== undefined : undefined;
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
  const known = info ? cluster.storeOf(info.kind) : stores.get(object.kind);
  if (known?.get(keyOf(namespace, name))) return true;
  return known && cluster.kinds.has(object.kind) ? false : undefined;
}

function asksForPods(object: FileObject, { cluster, cluster: { workloads } }: Snapshot): boolean {
  const { kind, value } = object;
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
function localRefusal(object: FileObject, api: ApiServer, isNew: boolean): ManifestNote | undefined {
  const { cluster } = api.snapshot;
  const { namespace, name } = nameIn(object);
  const faults = schemaFaultsOf(object, NONE);
  return refusalBy(object, (field) => {
    validateObject(object, field, faults, cluster.features);
    if (isNew) applyRules(field, NEW_OBJECT_RULES[definitionNameOf(object) ?? ''] ?? {});
    validateClassUpdate(object.kind, field, api.snapshot);
    const claim = isClaim(object) ? cluster.stores.PersistentVolumeClaim.get(keyOf(namespace, name)) : undefined;
    if (claim) validateClaimUpdate(field, claim, cluster);
    const problem = namespace === '' ? undefined : api.namespaceRefusal(namespace);
    if (problem !== undefined) field.fail(problem);
  });
}

/** Why the API server would fail the request for it, whatever the object says. */
function requestProblem(
  object: FileObject,
  api: ApiServer,
  { applier, isUpgrade, objects }: ApplyPlan,
): ObjectResult | undefined {
  const { snapshot } = api;
  const { kind, apiVersion } = object;
  if (snapshot.prerequisites.served.lacks(object)) {
    const reason = `the cluster has no kind ${kind} in ${apiVersion}`;
    // A first install creates the definitions of a chart's own folder, which `helm template` leaves out.
    const mayBeLeftOut =
      applier.title === 'Helm' && !isUpgrade && !objects.some((each) => isOfKind(each.object, DEFINITIONS));
    return mayBeLeftOut
      ? {
          code: 'unjudged',
          note: noteOn(object, `${reason}; if the chart has its definition, render with --include-crds`),
        }
      : {
          code: 'refused',
          note: noteOn(
            object,
            `${reason}; install its CustomResourceDefinition first, or render a chart with --include-crds`,
          ),
        };
  }
  if (snapshot.admission.hooks.isEmpty) return undefined;
  const exists = existsAlready(object, snapshot);
  const isInRelease = ({ service }: AdmissionHook): boolean =>
    objects.some((each) => isDeepStrictEqual(nameIn(each.object), { ...service, kind: 'Service' }));
  const hooks = object.read((field) =>
    api.hooksSeeing(collection(kind, apiVersion, 'namespaced'), field, exists ? 'UPDATE' : 'CREATE'),
  );
  const reason = whyUnanswered(
    hooks.filter((hook) => !isInRelease(hook)),
    snapshot.cluster,
  );
  if (reason === undefined) return undefined;
  return (exists ?? isUpgrade) === false
    ? { code: 'refused', note: noteOn(object, reason) }
    : { code: 'unjudged', note: noteOn(object, `any change to it fails, as ${reason}`) };
}

function store(object: FileObject, api: ApiServer, exists: boolean | undefined): ObjectResult {
  const { snapshot, quotas } = api;
  if (isClaim(object)) {
    const problem = object.read((template) => api.createClaim({ template, ...readIdentity(template, true) }));
    return problem === undefined ? { code: 'stored' } : { code: 'refused', note: noteOn(object, problem) };
  }

  if (object.kind === 'DeviceTaintRule' && valueAt(object.value, ['spec', 'taint', 'effect']) === 'NoExecute')
    return {
      code: 'unjudged',
      note: noteOn(object, 'it evicts the pods that use those devices, which berth does not follow'),
    };

  const excess = exists ? undefined : object.read((field) => quotas.admit(chargeOf(object, field)));
  if (excess !== undefined)
    return exists === false
      ? { code: 'refused', note: noteOn(object, excess) }
      : { code: 'unjudged', note: noteOn(object, `berth cannot tell whether it exists, and ${excess}`) };
  if (snapshot.cluster.workloads.kinds.isIndirect(object)) return { code: 'unknownKind' };
  if (addObject(snapshot, object)) return { code: 'stored' };
  refuseNearMiss(object, SPELLED_WITH_CARE);
  return { code: asksForPods(object, snapshot) ? 'unknownKind' : 'passedOver' };
}

/** The object must have its namespace, if it is of a kind that has one. */
export function applyObject(object: FileObject, api: ApiServer, plan: ApplyPlan): ObjectResult {
  const answer = api.dryRuns?.ofObject(object);
  const refusal =
    answer?.code === 'refused'
      ? noteOn(object, answer.message)
      : answer?.code === 'accepted'
        ? undefined
        : localRefusal(object, api, (existsAlready(object, api.snapshot) ?? plan.isUpgrade) === false);
  if (refusal) return { code: 'refused', note: refusal };
  const failure = answer?.code === 'accepted' ? undefined : requestProblem(object, api, plan);
  if (failure?.code === 'refused') return failure;
  const result = store(object, api, answer?.code === 'accepted' ? answer.exists : existsAlready(object, api.snapshot));
  return result.code === 'refused' ? result : (failure ?? result);
}

// Applies manifests to a snapshot, as `kubectl apply` would. What controllers then do is up to the caller.
import { type FileObject, isKind, objectsOf, withValue } from '../../cluster/dumps/documents.ts';
import { KINDS } from '../../cluster/model/kinds.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { ADMISSION_KINDS } from '../../cluster/snapshot/admission-objects.ts';
import { POD_KIND, type WorkloadKind } from '../../cluster/workloads/workload-kinds.ts';
import { AUTOSCALERS, scaleTargetOf, workloadKindOf } from '../../cluster/workloads/workload-objects.ts';
import { type Workload, type WorkloadName, workloadKey } from '../../cluster/workloads/workload.ts';
import { NONE, countWhere, sortedByRank } from '../../util/collections.ts';
import { words } from '../../util/text.ts';
import { ApiServer } from '../api-server/api-server.ts';
import { type ManifestNote, nameIn, noteOn } from '../api-server/manifest-note.ts';
import { PodFactory } from '../api-server/pod-factory.ts';
import { applyObject, isClaim } from './apply-object.ts';
import { type WorkloadManifest, applyWorkload, readManifest } from './apply-workload.ts';
import type { Manifests } from './files.ts';
import { isMadeAnew, phaseOf } from './helm-hooks.ts';
import { asHook, createdAfterHooks } from './hook-order.ts';

/** Kinds with a namespace that berth does not read, and that a quota may count. */
const ALSO_NAMESPACED = words('ConfigMap Secret Role RoleBinding Ingress NetworkPolicy');

const SUPPLIES_PODS = /^(?:Node$|PersistentVolume|StorageClass|CSI|Device|Resource(?!Quota))/;

export interface Applied {
  readonly workloads: readonly WorkloadManifest[];
  /** Workloads that the manifests leave out, and whose autoscaler they give a range that changes the count. */
  readonly rescaled: readonly WorkloadManifest[];
  /** How many other objects could give a pending pod what it lacks. */
  readonly others: number;
  /** These two are about the objects that are no workloads. */
  readonly refused: readonly ManifestNote[];
  readonly unjudged: readonly ManifestNote[];
  /** The objects that ask for pods, but whose controllers berth does not know. */
  readonly unknown: readonly WorkloadName[];
}

export function typeOf(object: FileObject): WorkloadKind | undefined {
  return isKind(object, POD_KIND) ? POD_KIND : workloadKindOf(object);
}

/** As the API server takes it in: with a namespace, and without the status that generators and exports leave. */
function asCreated(object: FileObject, namespace: string): FileObject {
  const { status, ...value } = object.value;
  const info = typeOf(object) ?? [...KINDS, ...ADMISSION_KINDS, AUTOSCALERS].find((each) => isKind(object, each));
  const metadata = object.read((field) => field.at('metadata').optional((given) => given.object()));
  const own = metadata?.namespace || undefined;
  const isNamespaced = info?.namespaced ?? (ALSO_NAMESPACED.includes(object.kind) || own !== undefined);
  // A Node or a PersistentVolume may be given to supply what a dump lacks.
  return withValue(object, {
    ...value,
    metadata: { ...metadata, namespace: isNamespaced ? (own ?? namespace) : undefined },
    status: isNamespaced ? undefined : status,
  });
}

export function objectsToApply(manifests: Manifests, namespace: string): FileObject[] {
  return manifests.map((each) => asCreated(each, namespace)).filter((each) => each.read(phaseOf) !== 'never');
}

/** Namespaces come first, as Helm has it, and claims last, so that they find their classes, volumes and quotas. */
function rankOf(object: FileObject): number[] {
  return [object.kind === 'Namespace' ? 0 : isClaim(object) ? 2 : 1];
}

/** A workload of the cluster, if its autoscaler's range changes its count. `object` is what has changed that range. */
function rescaledBy(object: FileObject, workload: Workload | undefined, api: ApiServer): WorkloadManifest[] {
  const { template, replicas = 1 } = workload ?? {};
  if (!workload || !template || api.snapshot.workloads.withinRange(workload, replicas) === replicas) return [];
  const factory = (like?: Pod): PodFactory => new PodFactory(workload, template, api, { like, isStored: true });
  return [{ workload, phase: 'main', object, factory, unjudged: NONE }];
}

/** Takes every autoscaler to its maximum. */
export function atPeak(applied: Applied, api: ApiServer): Applied {
  const known = new Set([...applied.workloads, ...applied.rescaled].map(({ workload }) => workloadKey(workload)));
  const scaled = api.snapshot.workloads.raiseToPeak();
  const more = scaled
    .filter((workload) => !known.has(workloadKey(workload)))
    .flatMap((workload) =>
      objectsOf([{ kind: AUTOSCALERS.kind }], 'the cluster', 'api').flatMap((object) =>
        rescaledBy(object, workload, api),
      ),
    );
  return { ...applied, rescaled: [...applied.rescaled, ...more] };
}

/** Adds everything but the workloads to the snapshot. With `additional`, workloads are new whatever has their name. */
export function applyManifests(manifests: Manifests, api: ApiServer, namespace: string, additional = false): Applied {
  const objects = objectsToApply(manifests, namespace);
  const given = new Map<string, { object: FileObject; workload: Workload }>();
  for (const object of objects) {
    const type = typeOf(object);
    const workload = type && object.read((field) => readManifest(type, field));
    if (workload && given.has(workloadKey(workload)))
      api.warn(`${workloadKey(workload)} is given twice; the later one counts`);
    if (workload) given.set(workloadKey(workload), { object, workload });
  }
  const rest = objects.filter((object) => !typeOf(object));
  const tooLate = createdAfterHooks(rest, given.values(), api.snapshot);
  const results = sortedByRank(rest, rankOf).map((object) => ({ object, ...applyObject(object, api) }));
  const unknown = results.flatMap(({ object, code }) => (code === 'unknownKind' ? nameIn(object) : []));

  const workloads = [...given.values()].flatMap(({ object, workload: own }): WorkloadManifest[] => {
    // A Rollout may borrow the template of a Deployment.
    const lender = {
      ...own,
      kind: 'Deployment',
      name: object.read((field) => field.at('spec').at('workloadRef').at('name').text()),
    };
    const { template, digest } = own.template
      ? own
      : (given.get(workloadKey(lender))?.workload ?? api.snapshot.workloads.get(lender) ?? own);
    if (!template) unknown.push(own);
    const phase = object.read(phaseOf);
    const applied =
      template && applyWorkload(object, { ...own, template, digest }, phase, additional || isMadeAnew(object), api);
    return applied ? [phase === 'before' ? asHook(applied, tooLate) : applied] : [];
  });
  for (const { kind, name } of unknown)
    api.warn(`berth cannot tell which pods the ${kind} ${name} makes, so they are left out`);

  const notes = (code: 'refused' | 'unjudged'): ManifestNote[] =>
    results.flatMap((each) => (each.code === code ? each.note : []));
  const unasked = objects.flatMap((object) => {
    const answer = api.dryRuns?.ofObject(object);
    return answer?.code === 'failed' ? noteOn(object, answer.message) : [];
  });
  return {
    workloads,
    rescaled: results
      .flatMap(({ object, code }) =>
        code === 'stored' && isKind(object, AUTOSCALERS)
          ? rescaledBy(object, api.snapshot.workloads.get(object.read(scaleTargetOf)), api)
          : [],
      )
      .filter(({ workload }) => !given.has(workloadKey(workload))),
    others: countWhere(results, ({ object, code }) => code === 'stored' && SUPPLIES_PODS.test(object.kind)),
    refused: notes('refused'),
    unjudged: [...notes('unjudged'), ...unasked],
    unknown,
  };
}

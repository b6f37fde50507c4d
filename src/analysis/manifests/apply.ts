// Applies manifests to a snapshot, as `kubectl apply` would. What controllers then do is up to the caller.
import { type FileObject, isKind, objectsOf, withValue } from '../../cluster/dumps/documents.ts';
import { KINDS } from '../../cluster/model/kinds.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { ADMISSION_KINDS } from '../../cluster/snapshot/admission-objects.ts';
import { MOST_PODS } from '../../cluster/workloads/interpret.ts';
import { WorkloadKinds } from '../../cluster/workloads/workload-kinds.ts';
import { AUTOSCALERS, WorkloadObjects, scaleTargetOf } from '../../cluster/workloads/workload-objects.ts';
import {
  type PodSet,
  type Workload,
  type WorkloadName,
  lenderOf,
  nameOfWorkload,
  workloadKey,
} from '../../cluster/workloads/workload.ts';
import { NONE, countWhere, sortedByRank } from '../../util/collections.ts';
import { words } from '../../util/text.ts';
import { ApiServer } from '../api-server/api-server.ts';
import { type ManifestNote, nameIn, noteOn } from '../api-server/manifest-note.ts';
import { PodFactory } from '../api-server/pod-factory.ts';
import { schemaFaultsOf } from '../api-server/validation/object.ts';
import { applyObject, isClaim } from './apply-object.ts';
import { type PodSetManifest, applyPodSet, readManifest } from './apply-workload.ts';
import type { Manifests } from './files.ts';
import { isMadeAnew, phaseOf } from './hook-phases.ts';
import { asHook, createdAfterHooks } from './hook-order.ts';

/** Kinds with a namespace that berth does not read, and that a quota may count. */
const ALSO_NAMESPACED = words('ConfigMap Secret Role RoleBinding Ingress NetworkPolicy');

const SUPPLIES_PODS = /^(?:Node$|PersistentVolume|StorageClass|CSI|Device|Resource(?!Quota))/;

export interface Applied {
  /** One for each pod set of each. */
  readonly workloads: readonly PodSetManifest[];
  /** Workloads that the manifests leave out, and whose autoscaler they give a range that changes the count. */
  readonly rescaled: readonly PodSetManifest[];
  /** How many other objects could give a pending pod what it lacks. */
  readonly others: number;
  /** These two are about the objects that are no workloads. */
  readonly refused: readonly ManifestNote[];
  readonly unjudged: readonly ManifestNote[];
  /** The objects that ask for pods, but whose controllers berth does not know. */
  readonly unknown: readonly WorkloadName[];
}

/** As the API server takes it in: with a namespace, and without the status that generators and exports leave. */
function asCreated(object: FileObject, namespace: string, kinds: WorkloadKinds): FileObject {
  const { status, ...value } = object.value;
  const info =
    kinds.findWithPods(object) ?? [...KINDS, ...ADMISSION_KINDS, AUTOSCALERS].find((each) => isKind(object, each));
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

export function objectsToApply(manifests: Manifests, namespace: string, kinds: WorkloadKinds): FileObject[] {
  return manifests.map((each) => asCreated(each, namespace, kinds)).filter((each) => each.read(phaseOf) !== 'never');
}

/** Namespaces come first, as Helm has it, and claims last, so that they find their classes, volumes and quotas. */
function rankOf(object: FileObject): number[] {
  return [object.kind === 'Namespace' ? 0 : isClaim(object) ? 2 : 1];
}

/** A workload of the cluster, if its autoscaler's range changes its count. `object` is what has changed that range. */
function rescaledBy(object: FileObject, workload: Workload | undefined, api: ApiServer): PodSetManifest[] {
  const [podSet, second] = workload?.podSets ?? [];
  const { template, replicas = 1 } = podSet ?? {};
  if (!podSet || second || !template || api.snapshot.cluster.workloads.withinRange(podSet, replicas) === replicas)
    return [];
  const factory = (like?: Pod): PodFactory => new PodFactory(podSet, template, api, { like, isStored: true });
  return [{ podSet, phase: 'main', object, factory, unjudged: NONE }];
}

/** Takes every autoscaler to its maximum. */
export function atPeak(applied: Applied, api: ApiServer): Applied {
  const known = new Set([...applied.workloads, ...applied.rescaled].map(({ podSet }) => workloadKey(podSet)));
  const { raised, unbounded } = api.snapshot.cluster.workloads.raiseToPeak();
  const objects = objectsOf([{ kind: AUTOSCALERS.kind }], 'the cluster', 'api');
  const more = raised
    .filter((workload) => !known.has(workloadKey(workload)))
    .flatMap((workload) => objects.flatMap((object) => rescaledBy(object, workload, api)));
  const reason = `its autoscaler's maximum is over ${MOST_PODS}, more pods than a cluster can have`;
  const unjudged = unbounded.map((workload) => ({ ...nameOfWorkload(workload), reason, source: 'the cluster' }));
  return { ...applied, rescaled: [...applied.rescaled, ...more], unjudged: [...applied.unjudged, ...unjudged] };
}

interface Given {
  readonly object: FileObject;
  readonly workload: Workload;
}

/** With the template that a Rollout borrows, and with no replicas for each pod set that the manifest takes out. */
function podSetsOf(workload: Workload, given: ReadonlyMap<string, Given>, live: WorkloadObjects): PodSet[] {
  const own = workload.podSets.map((podSet) => {
    const lender = podSet.template ? undefined : lenderOf(podSet);
    const [source = podSet] = (lender && (given.get(workloadKey(lender))?.workload ?? live.get(lender)))?.podSets ?? [];
    return { ...podSet, template: source.template, digest: source.digest };
  });
  const roles = new Set(own.map(({ role }) => role));
  const removed = workload.unsupported.length > 0 ? [] : (live.get(workload)?.podSets ?? []);
  return [...own, ...removed.flatMap((podSet) => (roles.has(podSet.role) ? [] : { ...podSet, replicas: 0 }))];
}

/** Adds everything but the workloads to the snapshot. With `additional`, workloads are new whatever has their name. */
export function applyManifests(manifests: Manifests, api: ApiServer, namespace: string, additional = false): Applied {
  const { workloads: live } = api.snapshot.cluster;
  const objects = objectsToApply(manifests, namespace, live.kinds);
  const given = new Map<string, Given>();
  for (const object of objects) {
    const type = live.kinds.findWithPods(object);
    // A slip is named before the field that it leaves missing.
    if (type) schemaFaultsOf(object, NONE);
    const workload = type && object.read((field) => readManifest(type, field));
    if (workload && given.has(workloadKey(workload)))
      api.warn(`${workloadKey(workload)} is given twice; the later one counts`);
    if (workload) given.set(workloadKey(workload), { object, workload });
  }
  const rest = objects.filter((object) => !live.kinds.findWithPods(object));
  const tooLate = createdAfterHooks(rest, given.values(), api.snapshot);
  const results = sortedByRank(rest, rankOf).map((object) => ({ object, ...applyObject(object, api) }));
  const unknown = results.flatMap(({ object, code }) => (code === 'unknownKind' ? nameIn(object) : []));
  const unsupported = [...given.values()].flatMap(({ object, workload }) =>
    workload.unsupported.map((what) => noteOn(object, `berth cannot judge ${what}`)),
  );

  const workloads = [...given.values()].flatMap(({ object, workload }) => {
    const [phase, isNew] = [object.read(phaseOf), additional || isMadeAnew(object, workload.type)];
    const podSets = podSetsOf(workload, given, live);
    if (podSets.some(({ template }) => !template)) unknown.push(workload);
    return podSets
      .filter(({ template }) => template)
      .map((podSet, index) => applyPodSet(object, podSet, phase, isNew, index === 0, api))
      .map((applied) => (phase === 'before' ? asHook(applied, tooLate) : applied));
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
          ? rescaledBy(object, api.snapshot.cluster.workloads.get(object.read(scaleTargetOf)), api)
          : [],
      )
      .filter(({ podSet }) => !given.has(workloadKey(podSet))),
    others: countWhere(results, ({ object, code }) => code === 'stored' && SUPPLIES_PODS.test(object.kind)),
    refused: notes('refused'),
    unjudged: [...notes('unjudged'), ...unsupported, ...unasked],
    unknown,
  };
}

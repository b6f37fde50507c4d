// Applies manifests to a snapshot, as their applier would. What controllers then do is up to the caller.
import { type FileObject, objectsOf } from '../../cluster/dumps/documents.ts';
import { isOfKind } from '../../cluster/model/collection.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { APPLICATION } from '../../cluster/snapshot/prerequisites.ts';
import { DEFINITIONS } from '../../cluster/snapshot/served-kinds.ts';
import { HORIZONTAL_AUTOSCALERS, isAutoscaler, scaleTargetOf } from '../../cluster/workloads/autoscalers.ts';
import { MOST_PODS } from '../../cluster/workloads/interpret.ts';
import { qualify } from '../../cluster/workloads/workload-kinds.ts';
import { WorkloadObjects } from '../../cluster/workloads/workload-objects.ts';
import {
  type PodSet,
  type Workload,
  type WorkloadName,
  lenderOf,
  nameOfWorkload,
  workloadKey,
} from '../../cluster/workloads/workload.ts';
import { NONE, countWhere, sortedByRank } from '../../util/collections.ts';
import { valueAt } from '../../util/field.ts';
import { ApiServer } from '../api-server/api-server.ts';
import { type ManifestNote, nameIn, noteOn } from '../api-server/manifest-note.ts';
import { PodFactory } from '../api-server/pod-factory.ts';
import { schemaFaultsOf } from '../api-server/validation/object.ts';
import { applyObject, isClaim } from './apply-object.ts';
import { MAIN_STEP, type ManifestOptions, planApply, type PlannedObject } from './apply-plan.ts';
import { applyPodSet, readManifest } from './apply-workload.ts';
import type { Manifests } from './files.ts';
import type { PodSetManifest } from './pod-set-manifest.ts';
import { claimsThatHoldUp, ReleaseNeeds } from './release-needs.ts';

const SUPPLIES_PODS = /^(?:Node$|PersistentVolume|StorageClass|CSI|Device|Resource(?!Quota)|NodePool$)/;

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

/** Namespaces and definitions come first, as Helm has it, and claims last, so that they find their classes, volumes and quotas. */
function rankOf(object: FileObject): number[] {
  return [object.kind === 'Namespace' || object.kind === DEFINITIONS.kind ? 0 : isClaim(object) ? 2 : 1];
}

/** A workload of the cluster, if its autoscaler's range changes its count. `object` is what has changed that range. */
function rescaledBy(object: FileObject, workload: Workload | undefined, api: ApiServer): PodSetManifest[] {
  const [podSet, second] = workload?.podSets ?? [];
  const { template, replicas = 1 } = podSet ?? {};
  if (!podSet || second || !template || api.snapshot.cluster.workloads.withinRange(podSet, replicas) === replicas)
    return [];
  const factory = (like?: Pod): PodFactory => new PodFactory(podSet, template, api, { like, isStored: true });
  return [{ podSet, step: MAIN_STEP, object, factory, unjudged: NONE }];
}

/** Takes every autoscaler to its maximum. */
export function atPeak(applied: Applied, api: ApiServer): Applied {
  const known = new Set([...applied.workloads, ...applied.rescaled].map(({ podSet }) => workloadKey(podSet)));
  const { raised, unbounded } = api.snapshot.cluster.workloads.raiseToPeak();
  const objects = objectsOf([{ kind: HORIZONTAL_AUTOSCALERS.kind }], 'the cluster', 'api');
  const more = raised
    .filter((workload) => !known.has(workloadKey(workload)))
    .flatMap((workload) => objects.flatMap((object) => rescaledBy(object, workload, api)));
  const reason = `its autoscaler's maximum is over ${MOST_PODS}, more pods than a cluster can have`;
  const unjudged = unbounded.map((workload) => ({ ...nameOfWorkload(workload), reason, source: 'the cluster' }));
  return { ...applied, rescaled: [...applied.rescaled, ...more], unjudged: [...applied.unjudged, ...unjudged] };
}

interface Given {
  readonly planned: PlannedObject;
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

/** Whether the manifests also hold what a HelmRelease or an Application stands for. Both name it in the usual label. */
function isRendered(object: FileObject, given: Iterable<Given>): boolean {
  if (object.kind !== 'HelmRelease' && !isOfKind(object, APPLICATION)) return false;
  const names = [
    ['metadata', 'name'],
    ['spec', 'releaseName'],
    ['spec', 'source', 'helm', 'releaseName'],
  ].map((path) => valueAt(object.value, path));
  return [...given].some(({ workload }) =>
    ['app.kubernetes.io/instance', 'release'].some((key) => {
      const label = workload.object.at('metadata').at('labels').at(key);
      return label.present && names.includes(label.value);
    }),
  );
}

/** Adds everything but the workloads to the snapshot. `namespace` is for the objects that name none. */
export function applyManifests(
  manifests: Manifests,
  api: ApiServer,
  namespace: string,
  options: ManifestOptions = {},
): Applied {
  const { workloads: live } = api.snapshot.cluster;
  const plan = planApply(manifests, namespace, api.snapshot, options);
  const objects = plan.objects.map(({ object }) => object);
  const given = new Map<string, Given>();
  for (const planned of plan.objects) {
    const { object } = planned;
    const type = live.kinds.findWithPods(object);
    // A slip is named before the field that it leaves missing.
    if (type) schemaFaultsOf(object, NONE);
    const workload = type && object.read((field) => readManifest(type, field));
    if (workload && given.has(workloadKey(workload)))
      api.warn(`${workloadKey(workload)} is given twice; the later one counts`);
    if (workload) given.set(workloadKey(workload), { planned, workload });
  }
  const context = { api, plan, needs: new ReleaseNeeds(plan, api.snapshot), additional: options.additional ?? false };
  const rest = objects.filter((object) => !live.kinds.findWithPods(object));
  const results = sortedByRank(rest, rankOf).map((object) => ({ object, ...applyObject(object, api, plan) }));
  const isUnknown = (object: FileObject): boolean =>
    !isRendered(object, given.values()) && !api.trust.trustsKind(qualify(object));
  const unknown = results.flatMap(({ object, code }) =>
    code === 'unknownKind' && isUnknown(object) ? nameIn(object) : [],
  );
  const unsupported = [...given.values()].flatMap(({ planned, workload }) =>
    workload.unsupported.map((what) => noteOn(planned.object, `berth cannot judge ${what}`)),
  );
  const workloads = [...given.values()].flatMap(({ planned, workload }) => {
    const podSets = podSetsOf(workload, given, live);
    if (podSets.some(({ template }) => !template)) unknown.push(workload);
    return podSets
      .filter(({ template }) => template)
      .map((podSet, index) => applyPodSet(planned, podSet, index === 0, context));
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
        code === 'stored' && isAutoscaler(object)
          ? rescaledBy(object, api.snapshot.cluster.workloads.get(object.read(scaleTargetOf)), api)
          : [],
      )
      .filter(({ podSet }) => !given.has(workloadKey(podSet))),
    others: countWhere(results, ({ object, code }) => code === 'stored' && SUPPLIES_PODS.test(object.kind)),
    refused: [...notes('refused'), ...claimsThatHoldUp(plan, workloads, api.snapshot.cluster)],
    unjudged: [...notes('unjudged'), ...unsupported, ...unasked],
    unknown,
  };
}

// How many more replicas of a workload fit.
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { forkSnapshot, timeOf } from '../../cluster/snapshot/snapshot.ts';
import { MOST_PODS } from '../../cluster/workloads/interpret.ts';
import {
  type PodSet,
  type WorkloadName,
  nameOfWorkload,
  podsOfSet,
  workloadKey,
} from '../../cluster/workloads/workload.ts';
import { localFilter } from '../../scheduling/cycle/local-filter.ts';
import { unresolvable } from '../../scheduling/rules/rule.ts';
import { countWhere } from '../../util/collections.ts';
import { InputError } from '../../util/errors.ts';
import { finish } from '../../util/steps.ts';
import { ApiServer } from '../api-server/api-server.ts';
import { applyManifests } from '../manifests/apply.ts';
import { diffOf } from '../manifests/diff.ts';
import type { Manifests } from '../manifests/files.ts';
import { type FoundWorkload, findWorkload } from '../opening/find-workload.ts';
import { type OpenedCluster, schedulersOf } from '../opening/open.ts';
import { NextPods, type ReplicaMaker, replicaMaker } from '../pod-lifecycle/next-pod.ts';
import type { SchedulerOptions } from './engine/scheduler.ts';
import type { Waiting } from './engine/simulation.ts';
import { describeUnjudged, describeWait } from './report/sentences.ts';
import { nameMaker } from './scenarios/rollouts.ts';
import { targetsOf } from './scenarios/targets.ts';
import { startSimulation } from './start-simulation.ts';

const FIRST_BATCH = 16;
const ONE_PER_NODE = 'a DaemonSet has one pod for each node, so it has no capacity to count';
const EXCLUDED = unresolvable('node(s) were left out');

export interface Capacity extends WorkloadName {
  /** For a workload with several pod sets: the one that was counted. */
  readonly podSet?: string;
  readonly more: number;
  /** How many of those get a node only once a rule's maxWait is over. */
  readonly afterMaxWait: number;
  /** What stops the next one. */
  readonly summary: string;
}

interface Subject extends WorkloadName {
  readonly podSet: PodSet | undefined;
  readonly make: ReplicaMaker;
}

type Progress = SchedulerOptions['onProgress'];

export interface CapacityOptions {
  /** Nodes on which no replica is counted, each a name or a label selector. */
  readonly excludeNodes?: readonly string[];
}

/** A simulation like any other, with a controller that scales up for as long as all its pods get a node. */
function measure(
  subject: Subject,
  api: ApiServer,
  opened: OpenedCluster,
  onProgress: Progress,
  excluded: ReadonlySet<string>,
): Capacity {
  const { podSet, make } = subject;
  const workload = nameOfWorkload(subject);
  const live = podSet && api.snapshot.cluster.workloads.podSetLike(podSet);
  if (live) api.snapshot.cluster.workloads.setPodSet({ ...live, ordered: false });
  const keys = new Set<string>();
  const onlyCounts = ({ key }: Pod): boolean => keys.has(key);
  const leaveOut = localFilter('ExcludeNodes', onlyCounts, (isCounted, node) =>
    isCounted && excluded.has(node.name) ? EXCLUDED : undefined,
  );
  const filters = excluded.size > 0 ? [leaveOut] : [];
  const { simulation, recorder } = finish(
    startSimulation(api, { schedulers: schedulersOf(opened), onProgress, onlyCounts, filters }),
  );
  const { pending, notCreated, notStarted } = simulation;
  const nextName = nameMaker(podSet ?? { ...workload, podPrefix: workload.name }, false, simulation);
  const firstLeft = (): Waiting | undefined =>
    [...pending.values(), ...notCreated.values(), ...notStarted.values()].find(({ pod }) => keys.has(pod.key));

  simulation.start({
    sync() {
      const size = firstLeft() ? 0 : Math.min(keys.size || FIRST_BATCH, MOST_PODS - keys.size);
      for (let made = 0; made < size; made++) {
        const podName = nextName();
        const { pod, refusal, hooks } = make(podName, Number(podName.split('-').at(-1)));
        // The pods that wait already are ahead in the queue, unless their priority is lower.
        for (const { pod: other } of keys.size === 0 ? pending.values() : [])
          if (other.priority < pod.priority) simulation.delete(other.key, 'ended');
        keys.add(pod.key);
        simulation.create({ pod: { ...pod, mayPreempt: false }, refusal, hooks });
      }
      return size > 0;
    },
  });
  finish(simulation.settle());

  const placed = [...keys].flatMap((key) => (notStarted.has(key) ? [] : (recorder.placed.get(key) ?? [])));
  const next = firstLeft();
  for (const cause of recorder.recordOf(workload).unjudged.values())
    opened.warn(`${workloadKey(workload)}: ${describeUnjudged(cause)}`);
  return {
    ...workload,
    podSet: podSet?.role || undefined,
    more: placed.length,
    afterMaxWait: countWhere(placed, ({ waitedOut }) => waitedOut?.code === 'maxWait'),
    summary: next ? describeWait(next.cause) : `berth counts no further than ${MOST_PODS}.`,
  };
}

function subjectOf(found: FoundWorkload, podSet: PodSet | undefined, api: ApiServer): Subject {
  const pods = found.pods.filter(({ labels }) => podSet?.includes(labels) ?? true);
  const [newest] = pods.toSorted((a, b) => (b.createdAt ?? 0) - (a.createdAt ?? 0));
  if ((podSet?.type ?? newest?.controller)?.like?.isPerNode) throw new InputError(ONE_PER_NODE);
  const make = new NextPods(api).replicasOf(podSet, newest, timeOf(api.snapshot));
  if (!make)
    throw new InputError(`berth was not given the template of ${workloadKey(found)}; pass its manifest with -f`);
  return { ...found, podSet, make };
}

/** For a workload of the cluster, as KIND/NAME, or those in some manifests: each pod set by itself. Nobody is preempted. */
export function capacity(
  opened: OpenedCluster,
  subject: string | Manifests,
  onProgress?: Progress,
  { excludeNodes = [] }: CapacityOptions = {},
): Capacity[] {
  const { namespace, warn } = opened;
  const targets = excludeNodes.flatMap((target) => targetsOf('--exclude-nodes', target, opened.snapshot.cluster));
  const excluded = new Set(targets.map(({ name }) => name));
  const newApi = (): ApiServer => new ApiServer(forkSnapshot(opened.snapshot), warn);
  if (typeof subject === 'string') {
    const found = findWorkload(subject, namespace, opened.snapshot);
    if (!found) throw new InputError('name the workload as KIND/NAME, such as deployment/web');
    const podSets = found.object?.podSets.length ? found.object.podSets : [undefined];
    return podSets.map((podSet) => {
      const api = newApi();
      return measure(subjectOf(found, podSet, api), api, opened, onProgress, excluded);
    });
  }
  return applyManifests(subject, newApi(), namespace).workloads.flatMap(({ podSet }, index) => {
    const api = newApi();
    const manifest = applyManifests(subject, api, namespace).workloads[index];
    const { isPerNode } = podSet.type.like;
    if (isPerNode) warn(ONE_PER_NODE);
    if (!manifest || isPerNode) return [];
    const workload = nameOfWorkload(podSet);
    if (manifest.invalid)
      return { ...workload, more: 0, afterMaxWait: 0, summary: `it cannot be applied: ${manifest.invalid.reason}` };
    for (const { reason } of manifest.unjudged) warn(`${workloadKey(workload)}: ${reason}`);
    const { workloads, stores } = api.snapshot.cluster;
    const pods = podsOfSet(podSet, finish(workloads.podsByOwner(stores.Pod.values())));
    const [like] = diffOf(manifest, pods, api.snapshot, () => undefined).current;
    const make = replicaMaker(manifest.factory(like), like);
    return measure({ ...workload, podSet, make }, api, opened, onProgress, excluded);
  });
}

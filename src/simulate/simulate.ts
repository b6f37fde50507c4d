import { schedulerNote } from '../explain/notes.ts';
import { applyManifests } from '../manifests/apply.ts';
import type { Manifests } from '../manifests/files.ts';
import { asksTheSame } from '../model/placement-fields.ts';
import type { Pod } from '../model/pod.ts';
import type { Policy } from '../policy/policy.ts';
import { withStatus } from '../scheduler/disruption-budgets.ts';
import { doubtsAbout, gapsOf } from '../snapshot/gaps.ts';
import { type OpenedCluster, inForce } from '../snapshot/open.ts';
import { forkSnapshot } from '../snapshot/snapshot.ts';
import { drainAndSchedule, evictForTaints } from './evictions.ts';
import { type NodeChanges, changeNodes } from './node-changes.ts';
import type { Report } from './report.ts';
import { Run, type RunOptions } from './run.ts';
import { usageOf } from './usage.ts';

export interface Scenario extends NodeChanges, Pick<RunOptions, 'onProgress'> {
  readonly manifests?: Manifests;
  /** By default the one that the cluster was opened with. */
  readonly policy?: Policy;
  /** @internal */
  readonly now?: number;
}

/** Makes the scenario's changes on a fork of the cluster, and schedules what is then pending. */
export function simulate(opened: OpenedCluster, scenario: Scenario = {}): Report {
  const { namespace, schedulerNames, warn } = opened;
  const { manifests = [], now = Date.now(), onProgress } = scenario;
  const policy = inForce(opened, scenario.policy);
  const snapshot = forkSnapshot(opened.snapshot);
  const { cluster } = snapshot;
  const before = usageOf(cluster);
  const { drained, tainted } = changeNodes(scenario, cluster, now);
  const created = applyManifests(manifests, snapshot, { namespace, warn, onePodEach: false });
  for (const budget of Array.from(cluster.stores.PodDisruptionBudget.values()))
    cluster.set(withStatus(budget, cluster));
  if (
    drained.size > 0 &&
    !snapshot.cluster.kinds.has('PodDisruptionBudget') &&
    cluster.stores.PodDisruptionBudget.size === 0
  ) {
    warn('berth was given no PodDisruptionBudget objects, so it cannot tell whether one would block the drain');
  }

  const gapFor = (pod: Pod): string | undefined => {
    for (const doubt of doubtsAbout(pod, cluster)) warn(doubt);
    const otherScheduler = schedulerNote(pod, schedulerNames);
    if (otherScheduler !== undefined) warn(`a pod is shown as berth would place it. ${otherScheduler}`);
    return gapsOf(pod, cluster).gaps[0];
  };
  const onError = (rule: string, problem: string): void => warn(`${rule} could not be evaluated: ${problem}`);
  const onUnjudged = (what: string): void => warn(`berth cannot judge ${what}, so a pod may not fit where it is shown`);
  const run = new Run({ cluster, now, onError, onUnjudged }, policy, { gapFor, onProgress });
  const waiting = [...cluster.pendingPods].filter(({ terminating }) => !terminating);
  for (const pod of waiting.toSorted((a, b) => (a.createdAt ?? 0) - (b.createdAt ?? 0))) run.enqueue(pod);
  evictForTaints(tainted, run);
  for (const { pod, replaces } of created) {
    if (!replaces) run.enqueue(pod);
    else if (replaces.nodeName === '') run.replace(replaces.key, pod);
  }
  const blocked = drainAndSchedule(drained, run);
  const changed = created.flatMap(({ pod, replaces }) =>
    replaces?.nodeName && !asksTheSame(replaces, pod) ? { pod, key: replaces.key } : [],
  );
  for (const { key, pod } of changed) run.replace(key, pod);
  if (changed.length > 0) run.schedule();

  const { pending, evicted, lost } = run;
  return {
    policy: policy.source,
    placed: [...run.placed.values()],
    pending,
    evicted,
    blocked,
    lost,
    before,
    after: usageOf(cluster),
  };
}

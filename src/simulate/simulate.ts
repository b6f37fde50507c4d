import { isDeepStrictEqual } from 'node:util';
import { schedulerNote } from '../explain/notes.ts';
import { applyManifests } from '../manifests/apply.ts';
import type { Pod } from '../model/pod.ts';
import type { Toleration } from '../model/taints.ts';
import type { Policy } from '../policy/policy.ts';
import type { FileObject } from '../snapshot/documents.ts';
import { namespaceGap, storageGap } from '../snapshot/gaps.ts';
import type { Snapshot } from '../snapshot/snapshot.ts';
import type { Warn } from '../util/errors.ts';
import { drainAndSchedule, evictForTaints, observeBudgets } from './evictions.ts';
import { type NodeChanges, changeNodes } from './node-changes.ts';
import type { Report } from './report.ts';
import { Run, type RunOptions } from './run.ts';
import { usageOf } from './usage.ts';

export interface Scenario extends NodeChanges, Pick<RunOptions, 'onProgress'> {
  readonly manifests: readonly FileObject[];
  readonly namespace: string;
  /** The schedulers known to ask berth. */
  readonly schedulerNames?: readonly string[];
  readonly now: number;
  readonly warn: Warn;
}

/** Whether two versions of a pod are alike to a scheduler, so that applying the new one tells nothing. */
function asksTheSame(a: Pod, b: Pod): boolean {
  const keys = ['requests', 'nodeSelector', 'nodeAffinity', 'podTerms', 'hostPorts', 'priority', 'claims'] as const;
  const hardSpread = ({ spread }: Pod): unknown =>
    spread.filter(({ hard }) => hard).map(({ topologyKey, maxSkew }) => [topologyKey, maxSkew]);
  const tolerated = (toleration: Toleration): boolean =>
    b.tolerations.some((other) => isDeepStrictEqual(other, toleration));
  return (
    keys.every((key) => isDeepStrictEqual(a[key], b[key])) &&
    isDeepStrictEqual(hardSpread(a), hardSpread(b)) &&
    a.tolerations.every(tolerated)
  );
}

/** Changes the snapshot's cluster, so give it a copy if the original is still needed. */
export function simulate(snapshot: Snapshot, policy: Policy, scenario: Scenario): Report {
  const { cluster } = snapshot;
  const { manifests, namespace, now, warn, onProgress } = scenario;
  const before = usageOf(cluster);
  const { drained, tainted } = changeNodes(scenario, cluster, now);
  const created = applyManifests(manifests, snapshot, { namespace, warn, onePodEach: false });
  observeBudgets(cluster);
  if (drained.size > 0 && !snapshot.kinds.has('PodDisruptionBudget') && cluster.stores.PodDisruptionBudget.size === 0) {
    warn('berth was given no PodDisruptionBudget objects, so it cannot tell whether one would block the drain');
  }

  const gapFor = (pod: Pod): string | undefined => {
    const doubt = namespaceGap(pod, snapshot);
    if (doubt !== undefined) warn(doubt);
    const stranger = schedulerNote(pod, scenario.schedulerNames ?? []);
    if (stranger !== undefined) warn(`a pod is shown as berth would place it. ${stranger}`);
    if (pod.deviceClaims.length > 0)
      warn('berth cannot judge device claims, so a pod that has some may not fit where it is shown');
    return storageGap(pod, snapshot);
  };
  const onError = (rule: string, problem: string): void => warn(`${rule} could not be evaluated: ${problem}`);
  const run = new Run({ cluster, now, onError }, policy, { gapFor, onProgress });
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

// Which node a pod gets. The verbs, the requeuer, the gate and every command ask here, so they cannot disagree.
import { NodeInfo } from '../../cluster/cache/node-info.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { NO_ENTRIES } from '../../util/collections.ts';
import type { Profile } from '../policy/policy.ts';
import type { Context } from '../rules/rule.ts';
import { FilterRunner, enforcedFilters } from './filter-runner.ts';
import { type Diagnosis, filterNodes, runnerFor } from './filter.ts';
import { NodeSample } from './node-sample.ts';
import { Ranking } from './rank.ts';

export interface ScheduleOptions {
  /** By default all. */
  readonly nodes?: readonly NodeInfo[];
  /** A condition of the caller's own. A node that fits and fails it is in the diagnosis, but is not ranked. */
  readonly accepts?: (node: NodeInfo) => boolean;
  /** Given by a long run, which on a large cluster scores only some of the nodes that fit. */
  readonly sample?: NodeSample;
  /** With a sample: only the number of pods that fit matters, so scores are skipped where they cannot change it. */
  readonly onlyCounts?: boolean;
}

/** What the filters found, and the nodes that they leave in the order of preference. Scores are worked out on demand. */
export class ScheduleResult {
  readonly #rank: () => Ranking;
  #ranking: Ranking | undefined;

  /** If the pod got its nominated node or one of a sample, the diagnosis has only the nodes that were found. */
  constructor(
    pod: Pod,
    profile: Profile,
    readonly diagnosis: Diagnosis,
    context: Context,
    readonly candidates = diagnosis.fitting,
  ) {
    this.#rank = () => new Ranking(pod, profile, candidates, context);
  }

  get ranking(): Ranking {
    return (this.#ranking ??= this.#rank());
  }

  get best(): NodeInfo | undefined {
    return this.candidates.length > 1 ? this.ranking.topTwo()[0]?.node : this.candidates[0];
  }
}

/** The test for a pod that a rule refuses whatever the node. */
export const NO_NODE = (): boolean => false;

/** Whether the pod fits a node, for less work than a diagnosis. It is good until the cluster changes. */
export function fitTest(pod: Pod, profile: Profile, context: Context): (node: NodeInfo) => boolean {
  // The policy's own filters are the ones that refuse most nodes.
  const ownFirst = enforcedFilters(profile.filters, pod, context.now).toSorted(
    (a, b) => Number(a.upstream) - Number(b.upstream),
  );
  const runner = new FilterRunner(pod, ownFirst, context);
  const failsEverywhere =
    runner.mayFailPod && context.cluster.nodes.all().some((node) => runner.check(node)?.status.failsPod);
  return failsEverywhere || runner.podRefusal !== undefined ? NO_NODE : (node) => runner.passes(node);
}

/** The nodes that a run would stop its search at. Empty if it has to look at all. */
function shortcut(
  pod: Pod,
  profile: Profile,
  context: Context,
  { nodes = context.cluster.nodes.all(), accepts = () => true, sample, onlyCounts }: ScheduleOptions,
): NodeInfo[] {
  const size = sample?.sizeFor(profile, nodes) ?? Infinity;
  const nominated = context.cluster.nodes.get(pod.nominatedNodeName);
  if (!sample || (size >= nodes.length && !onlyCounts && !nominated)) return [];
  const runner = runnerFor(pod, profile, context);
  if (nominated && runner.passes(nominated) && accepts(nominated)) return [nominated];
  const wanted = onlyCounts && runner.isLocal ? 1 : size;
  if (wanted >= nodes.length) return [];
  let hasFailed = false;
  const found = sample.take(wanted, nodes, (node) => {
    if (runner.passes(node)) return accepts(node);
    hasFailed ||= runner.mayFailPod && runner.check(node)?.status.failsPod === true;
    return false;
  });
  return hasFailed ? [] : found;
}

/** Without preemption. It changes nothing. */
export function schedulePod(
  pod: Pod,
  profile: Profile,
  context: Context,
  options: ScheduleOptions = {},
): ScheduleResult {
  const { nodes = context.cluster.nodes.all(), accepts } = options;
  const fitting = shortcut(pod, profile, context, options);
  if (fitting.length > 0) return chooseAmong(pod, profile, fitting, context);
  const diagnosis = filterNodes(pod, profile, nodes, context);
  return new ScheduleResult(pod, profile, diagnosis, context, accepts && diagnosis.fitting.filter(accepts));
}

/** For a caller that has run the filters already, as kube-scheduler's prioritize call has. */
export function chooseAmong(
  pod: Pod,
  profile: Profile,
  fitting: readonly NodeInfo[],
  context: Context,
): ScheduleResult {
  return new ScheduleResult(pod, profile, { fitting, refused: NO_ENTRIES, podRefusal: undefined }, context);
}

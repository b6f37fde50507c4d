// What keeps the most cost in place once the possible moves are made, and which changes would free it.
import { Cluster } from '../../cluster/cache/cluster.ts';
import { workloadKey } from '../../cluster/workloads/workload.ts';
import { NodePools, roundCost } from '../../scheduling/policy/node-pools.ts';
import type { Change } from '../../scheduling/rules/change.ts';
import { compact, groupBy, sortedByRank } from '../../util/collections.ts';
import type { Steps } from '../../util/steps.ts';
import { patchesOf } from '../changes/patches.ts';
import { describeChanges, topicOf } from '../changes/sentences.ts';
import { isLarge } from '../rebalance/consolidation/free-in-order.ts';
import { type Plan, afterMoves, nodesToRemove, planInSteps } from '../rebalance/plan.ts';
import type { StuckCause } from '../rebalance/planner/causes.ts';
import { describeCause } from '../rebalance/sentences.ts';
import { mayBeLackOfRoom, remedyFor } from './remedies.ts';
import type { Blocker, SavingsReport } from './report.ts';
import { type Advice, type Trial, following, tryToFree } from './trial.ts';

/** Each costs about as much as a plan for a few nodes. */
const MOST_TRIALS = 12;
const MOST_TRIALS_WHEN_LARGE = 6;
/** A node may be kept for several causes, of which a plan shows one at a time. */
const MOST_ROUNDS = 3;
/** Up to so many pods, advice is proved by a whole new plan. On more, by a plan that starts where the first one ends. */
const PODS_FOR_NEW_PLANS = 2000;

type Kept = readonly [node: string, cause: StuckCause];

function innerCause(cause: StuckCause): StuckCause {
  return cause.code === 'podStays' ? cause.cause : cause;
}

function podOf(cause: StuckCause): string | undefined {
  return cause.code === 'podStays' ? cause.pod : undefined;
}

/** Whether the later change makes the earlier one needless, or takes it back. */
function replaces(later: Change, earlier: Change): boolean {
  if (later.type === 'auditRule' && 'rule' in earlier) return later.rule === earlier.rule;
  if (later.type === 'softenSpread' && 'topologyKey' in earlier) return later.topologyKey === earlier.topologyKey;
  return topicOf(later) === topicOf(earlier);
}

class BlockerSearch {
  readonly #before: Trial;
  readonly #after: Trial;
  readonly #gone: ReadonlySet<string>;
  readonly #pools: NodePools;
  #trialsLeft: number;

  constructor(before: Trial, after: Trial, gone: ReadonlySet<string>, pools: NodePools) {
    this.#before = before;
    this.#after = after;
    this.#gone = gone;
    this.#pools = pools;
    this.#trialsLeft = isLarge(this.#cluster) ? MOST_TRIALS_WHEN_LARGE : MOST_TRIALS;
  }

  get #cluster(): Cluster {
    return this.#before.opened.snapshot.cluster;
  }

  *find(kept: readonly Kept[]): Steps<Pick<SavingsReport, 'blockers' | 'unexamined'>> {
    // A node that is kept by a pod which the plan moves there is one that the plan needs.
    const today = kept.filter(
      ([node, cause]) => (this.#cluster.stores.Pod.get(podOf(cause) ?? '')?.nodeName ?? node) === node,
    );
    const groups = groupBy(today, (each) => `${this.#subjectOf(each)} ${innerCause(each[1]).code}`);
    const likeliest = sortedByRank([...groups.values()], (group) => [
      Number(group.some(([, cause]) => mayBeLackOfRoom(innerCause(cause)))),
      -this.#costOf(group.map(([node]) => node)),
    ]);
    const found: Blocker[] = [];
    let examined = 0;
    for (const group of likeliest) {
      if (this.#trialsLeft <= 0 || examined >= 2 * MOST_TRIALS) break;
      examined++;
      found.push(...compact([yield* this.#examine(group)]));
    }
    const blockers = sortedByRank(found, ({ release, cost }) => [-(release?.frees.cost ?? 0), -cost]);
    return {
      blockers: blockers.map((each) => withOverlaps(each, blockers)),
      unexamined: likeliest.slice(examined).flat().length,
    };
  }

  #subjectOf([node, cause]: Kept): string {
    return this.#workloadOf(podOf(cause)) ?? (cause.code === 'poolMinimum' ? `pool ${cause.pool}` : `node ${node}`);
  }

  #workloadOf(key = ''): string | undefined {
    const pod = this.#cluster.stores.Pod.get(key);
    return pod && workloadKey(this.#cluster.workloads.ownerOf(pod));
  }

  #costOf(names: Iterable<string>): number {
    return this.#pools.totalCost([...names].flatMap((name) => this.#cluster.nodes.get(name)?.object ?? []));
  }

  /** Undefined if the nodes are needed anyway. */
  *#examine(group: readonly Kept[]): Steps<Blocker | undefined> {
    const [first] = group;
    if (!first) return undefined;
    const nodes = group.map(([node]) => node);
    let blocker: Blocker | undefined;
    let advice: Advice[] = [];
    let trial = this.#after;
    for (let [round, [node, cause]] = [0, first]; round < MOST_ROUNDS; round++) {
      const { changes, refusal } = yield* remedyFor(node, cause, trial.opened);
      if (mayBeLackOfRoom(innerCause(cause)) && refusal === undefined) return undefined;
      blocker ??= {
        subject: this.#subjectOf(first),
        reason: refusal === undefined ? describeCause(innerCause(cause)) : `where there is room for it: ${refusal}`,
        pods: compact(group.map(([, each]) => podOf(each))),
        nodes,
        cost: this.#costOf(nodes),
      };
      if (changes.length === 0) return blocker;
      advice = this.#withChanges(advice, { pod: podOf(cause), changes });
      trial = following(advice, this.#after);
      this.#trialsLeft--;
      const { freed = [], empty = [], kept } = (yield* tryToFree(new Set([...this.#gone, ...nodes]), trial)) ?? {};
      const gone = [...freed, ...empty];
      if (this.#costOf(gone) > this.#costOf(this.#gone))
        return { ...blocker, release: yield* this.#prove(advice, gone) };
      const next = kept?.get(node);
      if (!next || next.code === 'headroom') return undefined;
      cause = next;
    }
    return blocker;
  }

  /** Each workload is named once, and no change undoes another. */
  #withChanges(advice: readonly Advice[], added: Advice): Advice[] {
    const own = advice.find(({ pod }) => this.#workloadOf(pod) === this.#workloadOf(added.pod));
    const earlier = own?.changes.filter((each) => !added.changes.some((later) => replaces(later, each))) ?? [];
    return [
      ...advice.filter((each) => each !== own),
      { pod: own?.pod ?? added.pod, changes: [...earlier, ...added.changes] },
    ];
  }

  *#prove(advice: readonly Advice[], goneAfterwards: readonly string[]): Steps<Blocker['release']> {
    const { opened, options } = following(advice, this.#before);
    const plan = this.#cluster.stores.Pod.size <= PODS_FOR_NEW_PLANS ? yield* planInSteps(opened, options) : undefined;
    const gone = plan ? nodesToRemove(plan).map(({ name }) => name) : goneAfterwards;
    const frees = {
      nodes: gone.length - this.#gone.size,
      cost: roundCost(this.#costOf(gone) - this.#costOf(this.#gone)),
    };
    if (frees.cost <= 0) return undefined;
    const describe = ({ pod, changes }: Advice): string =>
      `${pod === undefined ? '' : `for ${this.#workloadOf(pod)}, `}${describeChanges(changes)}`;
    const patches = advice.map(({ pod = '', changes }) =>
      changes.every(({ type }) => type === 'waive')
        ? []
        : patchesOf(changes, this.#cluster.stores.Pod.get(pod), this.#cluster),
    );
    return {
      description: advice.map(describe).join('; and '),
      frees,
      nodes: gone.filter((name) => !this.#gone.has(name)),
      changes: advice.flatMap(({ pod, changes }) =>
        changes.map((change) => ({ ...change, workload: this.#workloadOf(pod) })),
      ),
      patches: patches.every((each) => each !== undefined) ? patches.flat() : undefined,
    };
  }
}

function withOverlaps(blocker: Blocker, all: readonly Blocker[]): Blocker {
  const own = new Set(blocker.release?.nodes);
  const overlaps = all.filter((other) => other !== blocker && other.release?.nodes.some((name) => own.has(name)));
  return overlaps.length === 0
    ? blocker
    : { ...blocker, overlaps: [...new Set(overlaps.map(({ subject }) => subject))] };
}

/** `before` is the cluster and the options that the plan was made with. */
export function* findBlockers(before: Trial, plan: Plan): Steps<Pick<SavingsReport, 'blockers' | 'unexamined'>> {
  const { nodes } = plan;
  if (!nodes) return { blockers: [], unexamined: 0 };
  const opened = yield* afterMoves(plan);
  for (const node of nodesToRemove(plan))
    opened.snapshot.cluster.set({ ...node, createdAt: undefined, unschedulable: true });
  const gone = new Set([...nodes.freed, ...nodes.empty]);
  const kept = [...nodes.kept].filter(
    ([, { code }]) => !['controlPlane', 'headroom', 'staticPool', 'virtualNode'].includes(code),
  );
  return yield* new BlockerSearch(before, { ...before, opened }, gone, nodes.pools).find(kept);
}

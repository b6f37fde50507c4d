// What keeps the most cost in place once the possible moves are made, and what would release it.
import { type NodePools, roundCost } from '../../scheduling/policy/node-pools.ts';
import { groupBy, sortedByRank } from '../../util/collections.ts';
import type { Steps } from '../../util/steps.ts';
import { type Plan, type RebalanceOptions, afterMoves, nodesToRemove } from '../rebalance/plan.ts';
import type { StuckCause } from '../rebalance/planner/causes.ts';
import { describeCause } from '../rebalance/sentences.ts';
import { releaseOf } from './releases.ts';
import type { Blocker } from './report.ts';
import { Trial } from './trial.ts';

const MOST_BLOCKERS = 5;
/** Each costs about as much as a plan for a few nodes. */
const MOST_TRIALS = 12;
/** A node may be kept for several causes, of which a plan shows one at a time. */
const MOST_RELEASES = 3;

type Kept = readonly [node: string, cause: StuckCause];

function innerCause(cause: StuckCause): StuckCause {
  return cause.code === 'podStays' ? cause.cause : cause;
}

/** Without a fix, these mean that the nodes which stay are full. */
function mayBeLackOfRoom(cause: StuckCause): boolean {
  return ['noRemainingNode', 'fitsNowhere', 'movedTooOften'].includes(innerCause(cause).code);
}

class BlockerSearch {
  readonly #after: Trial;
  readonly #gone: ReadonlySet<string>;
  readonly #pools: NodePools;
  #trialsLeft = MOST_TRIALS;

  constructor(after: Trial, gone: ReadonlySet<string>, pools: NodePools) {
    this.#after = after;
    this.#gone = gone;
    this.#pools = pools;
  }

  *find(kept: readonly Kept[]): Steps<Blocker[]> {
    const groups = groupBy(kept, (each) => `${this.#subjectOf(each)} ${innerCause(each[1]).code}`);
    const found: Blocker[] = [];
    const likeliest = sortedByRank([...groups.values()], (group) => [
      Number(group.some(([, cause]) => mayBeLackOfRoom(cause))),
      -this.#costOf(group.map(([node]) => node)),
    ]);
    for (const group of likeliest.slice(0, 2 * MOST_TRIALS)) {
      const blocker = this.#trialsLeft > 0 ? yield* this.#examine(group) : undefined;
      if (blocker) found.push(blocker);
    }
    return sortedByRank(found, ({ release, cost }) => [-(release?.frees.cost ?? 0), -cost]).slice(0, MOST_BLOCKERS);
  }

  #subjectOf([node, cause]: Kept): string {
    const pod = cause.code === 'podStays' ? this.#after.cluster.stores.Pod.get(cause.pod) : undefined;
    if (pod) return this.#after.workloadOf(pod);
    return cause.code === 'poolMinimum' ? `pool ${cause.pool}` : `node ${node}`;
  }

  #costOf(names: Iterable<string>): number {
    return this.#pools.totalCost([...names].flatMap((name) => this.#after.cluster.nodes.get(name)?.object ?? []));
  }

  /** Undefined if the nodes are needed anyway. */
  *#examine(group: readonly Kept[]): Steps<Blocker | undefined> {
    const [first] = group;
    if (!first) return undefined;
    const nodes = group.map(([node]) => node);
    const blocker = {
      subject: this.#subjectOf(first),
      reason: describeCause(innerCause(first[1])),
      pods: group.flatMap(([, cause]) => (cause.code === 'podStays' ? cause.pod : [])),
      nodes,
      cost: this.#costOf(nodes),
    };
    const trial = new Trial(this.#after.opened, this.#after.options);
    const steps: string[] = [];
    for (let [node, cause] = first; steps.length < MOST_RELEASES;) {
      const release = yield* releaseOf(node, cause, trial);
      if (!release || steps.includes(release.description))
        return mayBeLackOfRoom(cause) || release ? undefined : blocker;
      release.apply(trial);
      steps.push(release.description);
      this.#trialsLeft--;
      const { freed = [], empty = [], kept } = (yield* trial.free(new Set([...this.#gone, ...nodes]))) ?? {};
      const gone = [...freed, ...empty];
      const frees = {
        nodes: gone.length - this.#gone.size,
        cost: roundCost(this.#costOf(gone) - this.#costOf(this.#gone)),
      };
      if (frees.cost > 0) return { ...blocker, release: { description: steps.join(', and '), frees } };
      const next = kept?.get(node);
      if (!next || next.code === 'headroom') return undefined;
      cause = next;
    }
    return blocker;
  }
}

export function* findBlockers(options: RebalanceOptions, plan: Plan): Steps<Blocker[]> {
  const { nodes } = plan;
  if (!nodes) return [];
  const after = new Trial(yield* afterMoves(plan), options);
  for (const node of nodesToRemove(plan)) after.cluster.set({ ...node, unschedulable: true });
  const gone = new Set([...nodes.freed, ...nodes.empty]);
  const kept = [...nodes.kept].filter(([, { code }]) => code !== 'controlPlane' && code !== 'headroom');
  return yield* new BlockerSearch(after, gone, nodes.pools).find(kept);
}

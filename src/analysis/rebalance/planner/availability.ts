// The promise that no move makes a workload easier to lose. Every move of every strategy is judged here.
import type { Cluster } from '../../../cluster/cache/cluster.ts';
import { ARCH_LABEL, OS_LABEL } from '../../../cluster/model/meta.ts';
import { type NodePreference, matchesNodeTerm } from '../../../cluster/model/nodes/node-selector.ts';
import { type Node, spotLabelsOf, zoneOf } from '../../../cluster/model/nodes/node.ts';
import { type Pod, isHealthy } from '../../../cluster/model/pods/pod.ts';
import type { Snapshot } from '../../../cluster/snapshot/snapshot.ts';
import { podGroupOf } from '../../../cluster/workloads/pod-group.ts';
import { workloadKey } from '../../../cluster/workloads/workload.ts';
import { NONE, countWhere, entryOf, increment, largest } from '../../../util/collections.ts';
import { WAIVERS, type Waiver, type Waivers } from '../waivers.ts';
import type { AvailabilityCause, HarmCause } from './causes.ts';
import type { Baseline, Move, Spread } from './move.ts';

/** A move's cost to its workload. It is refused if there is a cause. */
export interface AvailabilityCost {
  readonly waivers: readonly Waiver[];
  readonly cause?: AvailabilityCause;
}

export interface MoveJudge {
  readonly baseline?: Baseline;
  readonly on: (node: Node) => AvailabilityCost;
}

/** What the promises ask of a node. Plans ask again and again, so it is worked out once. */
interface Traits {
  readonly zone: string;
  readonly spotLabels: readonly string[];
}

interface Member extends Traits {
  readonly pod: Pod;
  readonly node: Node;
}

function spreadOf(members: readonly Member[]): Spread & Record<'byNode' | 'byZone', Map<string, number>> {
  const [byNode, byZone] = [new Map<string, number>(), new Map<string, number>()];
  for (const { node, zone } of members) {
    increment(byNode, node.name);
    increment(byZone, zone);
  }
  return {
    byNode,
    byZone,
    pods: members.length,
    zones: byZone.size,
    mostOnANode: largest([...byNode.values()]),
    mostInAZone: largest([...byZone.values()]),
    notOnSpot: countWhere(members, ({ spotLabels }) => spotLabels.length === 0),
  };
}

/** A move may take a workload back to how it lay when the plan began, unless it has been scaled since. */
function harmTest(
  mover: Member,
  members: readonly Member[],
  baseline: Spread,
): (to: Omit<Member, 'pod'>) => HarmCause[] {
  const now = spreadOf(members);
  const was = baseline.pods === now.pods ? baseline : now;
  const half = Math.ceil(now.pods / 2);
  return ({ node, zone, spotLabels }) => {
    const [onNode, inZone] = [now.byNode.get(node.name) ?? 0, now.byZone.get(zone) ?? 0];
    const harms: HarmCause[] = [];
    if (zone !== mover.zone) {
      const losesZone = now.byZone.get(mover.zone) === 1 && inZone > 0;
      if (losesZone && now.zones <= was.zones) harms.push({ code: 'lessSpread', harm: 'fewerZones' });
      if (inZone >= Math.max(half, was.mostInAZone)) harms.push({ code: 'lessSpread', harm: 'oneZone' });
    }
    if (onNode >= Math.max(half, was.mostOnANode)) harms.push({ code: 'lessSpread', harm: 'oneNode' });
    if (spotLabels.length > 0 && mover.spotLabels.length === 0 && now.notOnSpot <= was.notOnSpot)
      harms.push({ code: 'toSpot' });
    return harms;
  };
}

function asksFor(key: string, value: string, { nodeSelector, nodeAffinity = NONE, nodePreferences, os }: Pod): boolean {
  const terms = [...nodeAffinity, ...nodePreferences.map(({ term }) => term)];
  return (
    nodeSelector.get(key) === value ||
    (key === OS_LABEL && os === value) ||
    terms.some(({ labels }) =>
      labels.some((each) => each.key === key && each.operator === 'In' && each.values.includes(value)),
    )
  );
}

/** Nothing in the cluster says which platforms an image is built for, except a pod that runs on one. */
function platformTest(replacement: Pod, working: readonly Member[]): (to: Node) => AvailabilityCause | undefined {
  const known = [ARCH_LABEL, OS_LABEL].map((key) => ({
    key,
    values: new Set(working.map(({ node }) => node.labels.get(key))),
  }));
  return ({ labels }) => {
    for (const { key, values } of known) {
      const value = labels.get(key);
      if (value !== undefined && !values.has(value) && !values.has(undefined) && !asksFor(key, value, replacement))
        return { code: 'otherPlatform', platform: value };
    }
    return undefined;
  };
}

/** Whether the pod's owner or the policy has said how much of it belongs on spot nodes like this one. */
function isSpotChosen(
  { nodePreferences }: Pod,
  splits: readonly string[],
  { node, spotLabels }: Omit<Member, 'pod'>,
): boolean {
  const prefers = ({ term }: NodePreference): boolean =>
    term.labels.some(({ key }) => spotLabels.includes(key)) && matchesNodeTerm(term, node);
  return splits.some((key) => spotLabels.includes(key)) || nodePreferences.some(prefers);
}

export class Availability {
  /** The waivers for whose lack some move was refused. */
  readonly missed = new Set<Waiver>();
  readonly #start: Snapshot;
  readonly #podsByOwner: ReadonlyMap<string, readonly Pod[]>;
  readonly #replicas = new Map<string, readonly Pod[]>();
  readonly #waivers: Waivers;
  readonly #traits = new WeakMap<Node, Traits>();
  readonly #sorts = new Map<string, number>();
  readonly #sortByNode = new Map<Node, number>();
  readonly #replicasByUid = new Map<string, readonly Pod[]>();
  /** These two are by the list of a workload's pods. */
  readonly #baselines = new WeakMap<readonly Pod[], Baseline>();
  readonly #readyCounts = new WeakMap<readonly Pod[], number>();

  /** `start` is the cluster before any move, and `podsByOwner` has its pods by the key of their workload. */
  constructor(start: Snapshot, podsByOwner: ReadonlyMap<string, readonly Pod[]>, waivers: Waivers) {
    this.#start = start;
    this.#podsByOwner = podsByOwner;
    this.#waivers = waivers;
  }

  /** Why the pod may not move, whatever its destination. */
  whyStays(pod: Pod): AvailabilityCause | undefined {
    const group = podGroupOf(pod);
    if (group && group.size !== 1) return { code: 'groupMember', group: group.name };
    return this.#verdictOn(this.#downtimeOf(pod)).cause;
  }

  /**
   * Judges each destination of a pod, until the cluster changes. `splits` are the labels of its CapacitySplits. A move
   * that was planned earlier brings its `baseline` along.
   */
  judge(
    { pod, replacement, goal, baseline: earlier }: Pick<Move, 'pod' | 'replacement' | 'goal' | 'baseline'>,
    splits: readonly string[],
    cluster: Cluster,
  ): MoveJudge {
    const members = this.#membersOf(pod, cluster);
    const ready = members.filter((each) => isHealthy(each.pod));
    const mover = members.find((each) => each.pod.uid === pod.uid);
    const otherPlatform = platformTest(replacement, mover ? [mover, ...ready] : ready);
    const baseline = goal.urgency === 'saving' ? (earlier ?? this.#baselineOf(pod)) : undefined;
    const tests = mover && baseline ? [harmTest(mover, members, baseline[0])] : [];
    if (mover && baseline && isHealthy(pod) && ready.length < members.length)
      tests.push(harmTest(mover, ready, baseline[1]));
    const downtime = this.#downtimeOf(pod);
    const costOn = (node: Node): AvailabilityCost => {
      const cause = otherPlatform(node);
      if (cause) return { waivers: NONE, cause };
      const to = { node, ...this.#traitsOf(node) };
      const harms = tests
        .flatMap((test) => test(to))
        .filter(({ code }) => code !== 'toSpot' || !isSpotChosen(replacement, splits, to));
      return this.#verdictOn([...downtime, ...harms]);
    };
    // Nodes of one sort cost the same, unless they have a pod of the workload, or its preferences tell them apart.
    const bySort: (AvailabilityCost | undefined)[] = [];
    const own = new Set(members.map(({ node }) => node.name));
    const isPlain = replacement.nodePreferences.length === 0;
    return {
      baseline,
      on: (node) =>
        isPlain && !own.has(node.name)
          ? (bySort[this.#sortByNode.get(node) ?? this.#newSortOf(node)] ??= costOn(node))
          : costOn(node),
    };
  }

  /** A small number, equal for nodes that the promises do not tell apart. */
  #newSortOf(node: Node): number {
    const key = JSON.stringify([this.#traitsOf(node), node.labels.get(ARCH_LABEL), node.labels.get(OS_LABEL)]);
    const sort = entryOf(this.#sorts, key, () => this.#sorts.size);
    this.#sortByNode.set(node, sort);
    return sort;
  }

  #verdictOn(harms: readonly HarmCause[]): AvailabilityCost {
    const refused = harms.filter(({ code }) => !this.#waivers[code]);
    for (const { code } of refused) this.missed.add(code);
    return { waivers: WAIVERS.filter((waiver) => harms.some(({ code }) => code === waiver)), cause: refused[0] };
  }

  /** Each move ends with the replacement as healthy as the pod was, so this is the same before every move. */
  #downtimeOf(pod: Pod): readonly HarmCause[] {
    const pods = this.#podsLike(pod);
    const ready = entryOf(this.#readyCounts, pods, () => countWhere(pods, isHealthy));
    return isHealthy(pod) && ready <= 1 ? [{ code: 'downtime' }] : NONE;
  }

  #baselineOf(pod: Pod): Baseline {
    return entryOf(this.#baselines, this.#podsLike(pod), () => {
      const members = this.#membersOf(pod, this.#start.cluster);
      return [spreadOf(members), spreadOf(members.filter((each) => isHealthy(each.pod)))];
    });
  }

  /** A shard or a leader is no replica of the workload's other pods. */
  #podsLike(pod: Pod): readonly Pod[] {
    const { workloads } = this.#start.cluster;
    return entryOf(this.#replicasByUid, pod.uid, () => {
      const key = workloads.replicaKeyOf(pod);
      return entryOf(this.#replicas, key, () => {
        const all = this.#podsByOwner.get(workloadKey(workloads.ownerOf(pod))) ?? NONE;
        const replicas = all.filter((each) => workloads.replicaKeyOf(each) === key);
        for (const { uid } of replicas) this.#replicasByUid.set(uid, replicas);
        return replicas;
      });
    });
  }

  /** The pods of its workload that have a node. A replacement keeps the UID, so it is found where it went. */
  #membersOf(pod: Pod, { placements, nodes }: Cluster): Member[] {
    const members: Member[] = [];
    for (const { uid } of this.#podsLike(pod)) {
      const placement = placements.of(uid);
      const node = placement && !placement.assumed ? nodes.get(placement.nodeName)?.object : undefined;
      if (placement && node) members.push({ pod: placement.pod, node, ...this.#traitsOf(node) });
    }
    return members;
  }

  #traitsOf(node: Node): Traits {
    return entryOf(this.#traits, node, () => ({ zone: zoneOf(node), spotLabels: spotLabelsOf(node) }));
  }
}

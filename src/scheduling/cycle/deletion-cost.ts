// A ReplicaSet deletes its cheapest pods first. Each domain has numbered slots that cost less the later they come, in
// proportion to the domain's share, and a pod takes the first free one. So the N dearest pods are the best N to keep.
import type { Cluster } from '../../cluster/cache/cluster.ts';
import type { NodeInfo } from '../../cluster/cache/node-info.ts';
import { ZONE_LABEL } from '../../cluster/model/meta.ts';
import { type Pod, deletionCostOf, isInReplicaSet } from '../../cluster/model/pods/pod.ts';
import { countWhere } from '../../util/collections.ts';
import type { Profile } from '../policy/policy.ts';

const SCALE = 100;
/** Keeps the cost of any slot within the annotation's 32 bits, and puts a kind with no share first. */
const LEAST_SHARE = 0.001;
const LEAST_COST = -(2 ** 31);

interface Domains {
  domainOf(node: NodeInfo): string | undefined;
  readonly shares?: ReadonlyMap<string, number>;
}

/** A split comes first, and then the cap or spread with the largest domains. Without any, zones or else nodes. */
function domainsToKeep(pod: Pod, profile: Profile, cluster: Cluster): Domains {
  const wanted = [...profile.scores, ...profile.filters].flatMap(({ distribute }) => distribute?.(pod, cluster) ?? []);
  const split = wanted.find(({ shares }) => shares);
  if (split) return split;
  const keys = [...[...wanted, ...pod.spread].map(({ topologyKey }) => topologyKey), ZONE_LABEL];
  const sizeOf = (key: string): number => cluster.nodes.topology(key).size;
  const [key] = keys.filter((each) => sizeOf(each) > 1).toSorted((a, b) => sizeOf(a) - sizeOf(b));
  return { domainOf: (node) => (key === undefined ? node.name : node.object.labels.get(key)) };
}

/** Webster's method of sharing out seats. */
function costOf(slot: number, share: number): number {
  return Math.max(LEAST_COST, -Math.round((SCALE * (slot + 0.5)) / share));
}

function slotOf(cost: number | undefined, share: number): number | undefined {
  const slot = Math.round((-(cost ?? 0) * share) / SCALE - 0.5);
  return slot >= 0 && costOf(slot, share) === cost ? slot : undefined;
}

/** Undefined if the pod is to get no cost from berth. */
export function deletionCostOn(node: NodeInfo, pod: Pod, profile: Profile, cluster: Cluster): number | undefined {
  if (!profile.deletionCost || !isInReplicaSet(pod) || deletionCostOf(pod) !== undefined) return undefined;
  const domains = domainsToKeep(pod, profile, cluster);
  const domain = domains.domainOf(node);
  const share = domains.shares ? Math.max(LEAST_SHARE, domains.shares.get(domain ?? '') ?? 0) : 1;
  const slots = cluster.placements.siblingsOf(pod).flatMap(({ pod: sibling, nodeName, assumed }) => {
    const its = cluster.nodes.get(nodeName);
    const cost = deletionCostOf(sibling);
    // One that is only reserved a node takes its slot when it is bound.
    const counts = sibling.uid !== pod.uid && !sibling.terminating && !(assumed && cost === undefined);
    return counts && its && domains.domainOf(its) === domain ? [slotOf(cost, share)] : [];
  });
  const taken = new Set(slots);
  // Pods with no cost, or with their user's, outlast these, and so stand for the first slots.
  let slot = countWhere(slots, (each) => each === undefined);
  while (taken.has(slot)) slot++;
  return costOf(slot, share);
}

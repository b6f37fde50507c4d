import { Cluster } from '../../../cluster/cache/cluster.ts';
import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import { FEWEST_NODES_TO_REMEMBER, NodeMemo } from '../../../cluster/cache/node-memos.ts';
import type { Device } from '../../../cluster/model/devices/devices.ts';
import type { Alternative, ResourceClaim } from '../../../cluster/model/devices/resource-claims.ts';
import { describeMismatch, matchesNodeSelector } from '../../../cluster/model/nodes/node-selector.ts';
import { formatTaint } from '../../../cluster/model/nodes/taints.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import type { Features } from '../../../cluster/model/release.ts';
import { groupBy } from '../../../util/collections.ts';
import { plural, someOf } from '../../../util/text.ts';
import { type AllocationResult, type Wanted, allocate } from '../devices/allocator.ts';
import { claimsOf, extendedClaim, missingDeviceKind } from '../devices/claims.ts';
import { hasCapacityFor } from '../devices/device-use.ts';
import { devicesOn, holdersOf, selects, taintAgainst } from '../devices/inventory.ts';
import { allocateClaims, releaseClaims } from '../devices/reserve.ts';
import { moreIsBetter } from '../normalize.ts';
import {
  type Context,
  type Filter,
  type PodRefusal,
  type Rule,
  type Score,
  isOffered,
  unresolvable,
  withFeatures,
} from '../rule.ts';

const CANNOT_ALLOCATE = unresolvable('cannot allocate all claims');
const INVALID_POOLS = unresolvable('invalid resource pools were encountered');
const OUT_OF_REACH = unresolvable('resourceclaim not available on the node');
const MOST_ALTERNATIVES = 8;

function missingClass(claims: readonly ResourceClaim[], { cluster }: Context): PodRefusal | undefined {
  const alternatives = claims.flatMap(({ spec }) => spec.requests).flatMap((request) => request.alternatives);
  const lost = alternatives.find(({ className }) => !cluster.stores.DeviceClass.get(className));
  return (
    lost && {
      refusal: `request ${lost.name}: device class ${lost.className} does not exist`,
      detail: "the device's driver may not be installed",
    }
  );
}

function holderName({ key, namespace, reservedFor }: ResourceClaim): string {
  return reservedFor[0] ? `${namespace}/${reservedFor[0].name}` : `claim ${key}`;
}

function describeShortage({ claim, request }: Wanted, node: NodeInfo, cluster: Cluster, features: Features): string {
  const { pools, use } = devicesOn(node, cluster, features);
  const describe = (alternative: Alternative): string => {
    const { className, count } = alternative;
    const matching = pools
      .flatMap((pool) => pool.devices)
      .filter((device) => selects(alternative, '', device, cluster) === true);
    const whyNot = (device: Device): string | undefined => {
      const taint = taintAgainst(alternative, device, cluster);
      if (taint) return `tainted ${formatTaint(taint)}`;
      if (!hasCapacityFor(device, alternative)) return 'without that capacity';
      if (!use.hasCountersFor(device)) return 'overlapping a partition in use';
      return use.timesLeft(device, alternative) < 1 ? 'held' : undefined;
    };
    const byCause = groupBy(matching, whyNot);
    const free = byCause.get(undefined)?.length ?? 0;
    const causes = [...byCause].flatMap(([cause, devices]) => {
      if (cause !== 'held') return cause === undefined ? [] : `${devices.length} ${cause}`;
      return `held by ${someOf([...new Set(devices.flatMap((device) => holdersOf(device, cluster)).map(holderName))])}`;
    });
    const isEnough = count === 'all' ? free > 0 && causes.length === 0 : free >= count;
    const together = isEnough ? ', but its constraints or the other requests rule them out' : '';
    return `${count} of class ${className}: ${plural(matching.length, 'matching device')}, ${free} free${causes.length > 0 ? ` (${causes.join('; ')})` : ''}${together}`;
  };
  return `request ${request.name} of claim ${claim.name} needs ${request.alternatives.map(describe).join('; or ')}`;
}

/** The two plain outcomes are words, which hold for any claim with the same spec. */
type Verdict = 'fits' | 'unmet' | AllocationResult;

function verdictOf(outcome: AllocationResult): Verdict {
  if ('unmet' in outcome) return outcome.invalidPools ? outcome : 'unmet';
  return 'choices' in outcome && outcome.caveat === undefined ? 'fits' : outcome;
}

/** Claims of one template share its spec. Undefined if some devices belong to no one node, as no node's version follows those. */
function memoFor({ namespace }: Pod, open: readonly ResourceClaim[], cluster: Cluster): NodeMemo<Verdict> | undefined {
  const { stores, deviceTaintRules, features, nodes } = cluster;
  if (open.length === 0 || stores.ResourceSlice.group('').size > 0) return undefined;
  const owners = [features, deviceTaintRules, ...stores.DeviceClass.values(), ...open.map(({ spec }) => spec)];
  return nodes.memo(owners, namespace);
}

const createFilter =
  (features: Features): Filter =>
  (pod, context) => {
    const { cluster, onUnjudged } = context;
    // kube-scheduler knows of allocations that the watch has not shown yet.
    if (isOffered(context) || (pod.deviceClaims.length === 0 && pod.requests.other.size === 0)) return undefined;
    const cannotJudge = (what: string): undefined => {
      onUnjudged?.(what);
    };
    const lacking = missingDeviceKind(pod, cluster);
    if (lacking !== undefined) return cannotJudge(`device claims without ${lacking} objects`);
    const claims = claimsOf(pod, cluster);
    if ('refusal' in claims) return claims;
    const extended = extendedClaim(pod, features, cluster);
    if (claims.length === 0 && !extended) return undefined;
    const open = claims.filter(({ allocation }) => !allocation);
    const unjudged = open.find(({ spec }) => spec.unjudged !== undefined);
    if (unjudged) return cannotJudge(`claims with ${unjudged.spec.unjudged}`);

    const allocateOn = (node: NodeInfo): AllocationResult =>
      allocate(extended ? [...open, extended(node)] : open, node, cluster, features);
    const elsewhere = ({ object }: NodeInfo): ResourceClaim | undefined =>
      claims.find(({ allocation }) => !matchesNodeSelector(allocation?.nodeSelector, object));
    const isRemembered = !extended && cluster.nodes.size >= FEWEST_NODES_TO_REMEMBER;
    const verdictOn = (node: NodeInfo): Verdict => verdictOf(allocateOn(node));
    const knownVerdictOn =
      (isRemembered && memoFor(pod, open, cluster)?.around(verdictOn, (verdict) => typeof verdict === 'string')) ||
      verdictOn;
    return (
      missingClass(open, context) ?? {
        mayFailPod: true,
        check(node) {
          const outcome = knownVerdictOn(node) ?? 'fits';
          if (outcome === 'unmet') return CANNOT_ALLOCATE;
          if (outcome === 'fits') return elsewhere(node) && OUT_OF_REACH;
          if ('error' in outcome)
            return { ...unresolvable(`running "DynamicResources" filter plugin: ${outcome.error}`), failsPod: true };
          if ('unmet' in outcome)
            return outcome.invalidPools && features.skipsBrokenPools ? INVALID_POOLS : CANNOT_ALLOCATE;
          const what = 'unjudged' in outcome ? outcome.unjudged : outcome.caveat;
          if (what !== undefined) onUnjudged?.(what);
          return elsewhere(node) && OUT_OF_REACH;
        },
        detail(node) {
          const outcome = allocateOn(node);
          if ('error' in outcome) return 'an error on one node fails the whole attempt';
          if ('unmet' in outcome) return describeShortage(outcome.unmet, node, cluster, features);
          const claim = elsewhere(node);
          return `claim ${claim?.name} is allocated, and ${describeMismatch(claim?.allocation?.nodeSelector ?? [], node.object)}`;
        },
      }
    );
  };

/** Prefers the nodes on which requests get an earlier one of their alternatives. */
const createScore =
  (features: Features): Score =>
  (pod, { cluster }) => {
    if (!features.scoresDeviceAlternatives || pod.deviceClaims.length === 0) return undefined;
    const claims = claimsOf(pod, cluster);
    if ('refusal' in claims) return undefined;
    const ranked = claims.flatMap((claim) =>
      claim.spec.requests
        .filter(({ name, alternatives }) => alternatives[0]?.name !== name)
        .map((request) => ({ claim, request })),
    );
    if (ranked.length === 0) return undefined;
    const open = claims.filter(({ allocation }) => !allocation);
    return {
      score(node) {
        const outcome = allocate(open, node, cluster, features);
        const choices = 'choices' in outcome ? outcome.choices : [];
        let sum = 0;
        for (const { claim, request } of ranked) {
          const taken =
            claim.allocation?.devices.map((each) => each.request) ??
            choices.filter((each) => each.claim === claim).map((each) => each.alternative.name);
          const index = request.alternatives.findIndex(({ name }) => taken.includes(name));
          if (index >= 0) sum += MOST_ALTERNATIVES - index;
        }
        return sum;
      },
      normalize: moreIsBetter,
    };
  };

export const dynamicResources: Rule = {
  name: 'DynamicResources',
  description:
    "In explain and simulate, refuses a node on which the pod's ResourceClaims cannot be allocated. From Kubernetes 1.35, prefers a request's earlier alternatives.",
  filter: { ...withFeatures(createFilter), phases: [] },
  reserve: allocateClaims,
  unreserve: releaseClaims,
  score: { ...withFeatures(createScore), weight: 2 },
};

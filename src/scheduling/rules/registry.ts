import { InputError } from '../../util/errors.ts';
import { checkNodeFsGroup } from './classic/fs-group.ts';
import { checkNodeMemoryLimits } from './classic/memory-limits.ts';
import { checkNodeCondition, pressureRules } from './classic/node-conditions.ts';
import { checkNodeLabelPresence, nodeLabel } from './classic/node-labels.ts';
import { podCountRules } from './classic/pod-counts.ts';
import { nodePreferAvoidPods } from './classic/prefer-avoid-pods.ts';
import { randomFit } from './classic/random-fit.ts';
import { spreadRules } from './classic/selector-spread.ts';
import { checkServiceAffinity } from './classic/service-affinity.ts';
import { noExecuteTaints, outTaints } from './classic/taints.ts';
import { textbookResourceRules } from './classic/textbook-resources.ts';
import { volumeCountRules } from './classic/volume-counts.ts';
import { type CustomRule, asRule } from './custom.ts';
import { backfill } from './extra/backfill.ts';
import { capacitySplit } from './extra/capacity-split.ts';
import { deviceAllocation } from './extra/device-allocation.ts';
import { expression } from './extra/expression.ts';
import { failingNode } from './extra/failing-node.ts';
import { fragmentation } from './extra/fragmentation.ts';
import { gang } from './extra/gang.ts';
import { groupFit } from './extra/group-fit.ts';
import { limitOvercommit } from './extra/limit-overcommit.ts';
import { maxPodsPerDomain } from './extra/max-pods-per-domain.ts';
import { nodeLoad } from './extra/node-load.ts';
import { startupThrottle } from './extra/startup-throttle.ts';
import type { Rule } from './rule.ts';
import { balancedAllocation } from './upstream/balanced-allocation.ts';
import { dynamicResources } from './upstream/dynamic-resources.ts';
import { imageLocality } from './upstream/image-locality.ts';
import { interPodAffinity } from './upstream/inter-pod-affinity.ts';
import { nodeAffinity } from './upstream/node-affinity.ts';
import { nodeDeclaredFeatures } from './upstream/node-declared-features.ts';
import { nodeName } from './upstream/node-name.ts';
import { nodePorts } from './upstream/node-ports.ts';
import { nodeResourcesFit } from './upstream/node-resources-fit.ts';
import { nodeUnschedulable } from './upstream/node-unschedulable.ts';
import { nodeVolumeLimits } from './upstream/node-volume-limits.ts';
import { podTopologySpread } from './upstream/pod-topology-spread.ts';
import { taintToleration } from './upstream/taint-toleration.ts';
import { volumeBinding } from './upstream/volume-binding.ts';
import { volumeRestrictions } from './upstream/volume-restrictions.ts';
import { volumeZone } from './upstream/volume-zone.ts';

export type Family = 'extra' | 'upstream' | 'classic' | 'tutorial';

export const RULES: Readonly<Record<Family, readonly Rule[]>> = {
  extra: [
    expression,
    maxPodsPerDomain,
    nodeLoad,
    startupThrottle,
    limitOvercommit,
    capacitySplit,
    deviceAllocation,
    fragmentation,
    failingNode,
    groupFit,
    gang,
    backfill,
  ],
  /** On by default, in the order in which kube-scheduler runs them. */
  upstream: [
    nodeUnschedulable,
    nodeName,
    taintToleration,
    nodeAffinity,
    nodePorts,
    nodeResourcesFit,
    volumeRestrictions,
    nodeVolumeLimits,
    volumeBinding,
    volumeZone,
    podTopologySpread,
    interPodAffinity,
    dynamicResources,
    balancedAllocation,
    imageLocality,
    nodeDeclaredFeatures,
  ],
  /** Removed from Kubernetes. */
  classic: [
    checkNodeCondition,
    ...pressureRules,
    noExecuteTaints,
    checkNodeLabelPresence,
    checkServiceAffinity,
    ...volumeCountRules,
    nodePreferAvoidPods,
    nodeLabel,
    ...spreadRules,
    ...textbookResourceRules,
  ],
  /** Names from tutorials that Kubernetes never had. */
  tutorial: [outTaints, checkNodeMemoryLimits, checkNodeFsGroup, ...podCountRules, randomFit],
};

/** Names that stand for several filters. */
export const GROUPS: Readonly<Record<string, readonly Rule[]>> = {
  GeneralPredicates: [nodeName, nodePorts, nodeAffinity, nodeResourcesFit],
  CheckNodeConditionAndTaints: [checkNodeCondition, taintToleration],
};

/** Names that stand for the score of NodeResourcesFit with one strategy. */
export const STRATEGY_NAMES: Readonly<Record<string, string>> = {
  LeastRequested: 'LeastAllocated',
  NodeResourcesLeastAllocated: 'LeastAllocated',
  MostRequested: 'MostAllocated',
  NodeResourcesMostAllocated: 'MostAllocated',
  RequestedToCapacityRatio: 'RequestedToCapacityRatio',
};

/** What a name in a policy stands for. */
export interface Meaning {
  readonly name: string;
  readonly rules: readonly Rule[];
  readonly strategy?: string;
}

export const MEANINGS: readonly Meaning[] = [
  ...Object.values(RULES)
    .flat()
    .flatMap((rule) => [rule.name, ...(rule.aliases ?? [])].map((name) => ({ name, rules: [rule] }))),
  ...Object.entries(GROUPS).map(([name, rules]) => ({ name, rules })),
  ...Object.entries(STRATEGY_NAMES).map(([name, strategy]) => ({ name, rules: [nodeResourcesFit], strategy })),
];

export function meaningOf(name: string, meanings = MEANINGS): Meaning | undefined {
  return meanings.find((meaning) => meaning.name.toLowerCase() === name.toLowerCase());
}

/** The built-in names, and those of a library user's rules. */
export function meaningsWith(custom: readonly CustomRule[]): readonly Meaning[] {
  const meanings = [...MEANINGS];
  for (const rule of custom) {
    if (meaningOf(rule.name, meanings)) throw new InputError(`there is already a rule named ${rule.name}`);
    meanings.push({ name: rule.name, rules: [asRule(rule)] });
  }
  return meanings;
}

// kube-scheduler's pluginConfig, turned into the arguments of berth's rules.
import { z } from 'zod';
import { DEFAULT_FEATURES } from '../cluster/model/release.ts';
import type { ExtensionPointName } from '../scheduling/policy/entries.ts';
import type { Rule } from '../scheduling/rules/rule.ts';
import type { Warn } from '../util/errors.ts';
import { type Field, type JsonObject, formatPath } from '../util/field.ts';
import { didYouMean } from '../util/spelling.ts';

/** The arguments of each plugin that berth knows. It has no use for the time-outs. */
const KNOWN_ARGS: Readonly<Record<string, readonly string[]>> = {
  NodeResourcesFit: ['ignoredResources', 'ignoredResourceGroups', 'scoringStrategy'],
  NodeResourcesBalancedAllocation: ['resources'],
  NodeAffinity: ['addedAffinity'],
  PodTopologySpread: ['defaultingType', 'defaultConstraints'],
  InterPodAffinity: ['hardPodAffinityWeight', 'ignorePreferredTermsOfExistingPods'],
  VolumeBinding: ['shape', 'bindTimeoutSeconds'],
  DynamicResources: ['filterTimeout', 'bindingTimeout'],
  DefaultPreemption: ['minCandidateNodesPercentage', 'minCandidateNodesAbsolute'],
};

export function warnOfUnknownArgs(plugin: string, args: Field, warn: Warn): void {
  const known = KNOWN_ARGS[plugin] ?? [];
  for (const key of Object.keys(args.optional((field) => field.object()) ?? {})) {
    if (![...known, 'apiVersion', 'kind'].includes(key))
      warn(`berth does not follow the argument ${key} of ${plugin}${didYouMean(key, known)}`);
  }
}

/** An empty list means the default to kube-scheduler. */
function listOf(field: Field, read: (item: Field) => JsonObject): readonly JsonObject[] | undefined {
  return field.items().length > 0 ? field.list(read) : undefined;
}

function resourcesOf(field: Field): unknown {
  return listOf(field, (item) => ({ name: item.at('name').value, weight: item.at('weight').integer() || 1 }));
}

function shapeOf(field: Field): unknown {
  return listOf(field, (item) => ({
    utilization: item.at('utilization').integer(),
    score: item.at('score').integer(),
  }));
}

/** The arguments of both sides of a plugin. Most have the same name in a policy. */
function translate(plugin: string, args: Field): JsonObject {
  const given = Object.fromEntries((KNOWN_ARGS[plugin] ?? []).map((key) => [key, args.at(key).value ?? undefined]));
  const scoring = args.at('scoringStrategy');
  switch (plugin) {
    case 'NodeResourcesFit': {
      const strategy = scoring.at('type').text('LeastAllocated');
      const shape =
        strategy === 'RequestedToCapacityRatio'
          ? shapeOf(scoring.at('requestedToCapacityRatio').at('shape'))
          : undefined;
      return { ...given, strategy, shape, resources: resourcesOf(scoring.at('resources')) };
    }
    case 'NodeResourcesBalancedAllocation':
      return { resources: resourcesOf(args.at('resources')) };
    case 'VolumeBinding':
      return { shape: shapeOf(args.at('shape')) };
    case 'PodTopologySpread': {
      const isList = args.at('defaultingType').choice(['System', 'List'], 'System') === 'List';
      if (!isList && args.at('defaultConstraints').items().length > 0)
        args.at('defaultingType').fail('must be List when there are defaultConstraints');
      return { defaultConstraints: isList ? (given.defaultConstraints ?? []) : undefined };
    }
    default:
      return given;
  }
}

/** Fails on the plugin's `args` if the rule does not accept them. */
export function argsFor(rule: Rule, sideName: ExtensionPointName, args: Field): JsonObject {
  const side = rule[sideName];
  const entries = Object.entries(translate(rule.name, args));
  const own = Object.fromEntries(
    entries.filter(([key, value]) => value !== undefined && key in (side?.args.shape ?? {})),
  );
  try {
    side?.compile(own, { name: rule.name, features: DEFAULT_FEATURES });
  } catch (error) {
    if (!(error instanceof z.ZodError)) throw error;
    const { path = [], message = '' } = error.issues[0] ?? {};
    args.fail(`${formatPath(path.filter((step) => typeof step !== 'symbol'))}: ${message}`);
  }
  return own;
}

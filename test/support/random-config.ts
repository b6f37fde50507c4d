// A seeded profile of kube-scheduler's, with every setting that changes an answer.
import { PREFERRED, REQUIRED } from '../../src/cluster/model/pods/affinity.ts';
import { compact } from '../../src/util/collections.ts';
import type { JsonObject } from '../../src/util/field.ts';
import type { Dice } from './dice.ts';
import { HOST, ZONE, nodeTerm } from './objects.ts';

const GPU = 'example.com/gpu';
const SCORES = [
  'TaintToleration',
  'NodeAffinity',
  'NodeResourcesFit',
  'PodTopologySpread',
  'InterPodAffinity',
  'ImageLocality',
];

export interface Settings {
  readonly plugins?: JsonObject;
  readonly pluginConfig?: readonly JsonObject[];
  readonly extenders?: readonly JsonObject[];
}

function randomArgs(dice: Dice): Record<string, JsonObject | undefined> {
  const some = <T>(...options: readonly T[]): T[] => options.filter(() => dice.pick(true, true, false));
  const type = dice.pick('LeastAllocated', 'MostAllocated', 'RequestedToCapacityRatio');
  const shape = [0, 40, 100].map((utilization) => ({ utilization, score: dice.between(0, 10) }));
  const constraint = (topologyKey: string): JsonObject => ({
    topologyKey,
    maxSkew: dice.between(1, 2),
    whenUnsatisfiable: dice.pick('DoNotSchedule', 'ScheduleAnyway'),
    nodeTaintsPolicy: dice.maybe(30, () => 'Honor'),
  });
  return {
    NodeResourcesFit: {
      scoringStrategy: {
        type,
        resources: some('cpu', 'memory', 'ephemeral-storage', GPU).map((name) => ({
          name,
          weight: dice.between(0, 5),
        })),
        requestedToCapacityRatio: type === 'RequestedToCapacityRatio' ? { shape } : undefined,
      },
      ...dice.pick({}, { ignoredResources: [GPU] }, { ignoredResourceGroups: ['example.com'] }),
    },
    NodeResourcesBalancedAllocation: {
      resources: some('cpu', 'memory', 'ephemeral-storage').map((name) => ({ name })),
    },
    NodeAffinity: dice.maybe(70, () => ({
      addedAffinity: {
        [REQUIRED]: dice.maybe(60, () => ({ nodeSelectorTerms: [nodeTerm('rack', 'NotIn', 'r1')] })),
        [PREFERRED]: [{ weight: dice.between(1, 100), preference: nodeTerm(ZONE, 'In', 'b') }],
      },
    })),
    PodTopologySpread: dice.maybe(80, () => ({
      defaultingType: 'List',
      defaultConstraints: some(ZONE, HOST, 'rack').map(constraint),
    })),
    InterPodAffinity: {
      hardPodAffinityWeight: dice.pick(0, 1, 50),
      ignorePreferredTermsOfExistingPods: dice.pick(true, false),
    },
  };
}

export function randomSettings(dice: Dice): Settings {
  const named = (...names: readonly string[]): JsonObject[] => names.map((name) => ({ name }));
  const weighted = (): JsonObject[] =>
    [...new Set(dice.several(3, () => dice.pick(...SCORES.slice(1, 5))))].map((name) => ({
      name,
      weight: dice.maybe(70, () => dice.between(2, 9)),
    }));
  const again = dice.maybe(40, () => 'NodeUnschedulable');
  const managedResources = [{ name: dice.pick(GPU, 'example.com/other'), ignoredByScheduler: true }];
  return {
    plugins: {
      multiPoint: {
        enabled: [...weighted(), ...named(...compact([again]))],
        disabled: named(...compact([again, dice.pick(undefined, 'TaintToleration', 'NodePorts', 'ImageLocality')])),
      },
      filter: {
        enabled: dice.maybe(40, () => named('NodeResourcesFit')),
        disabled: dice.maybe(30, () => named('TaintToleration')),
      },
      score: dice.maybe(70, () => ({
        enabled: weighted(),
        disabled: dice.maybe(50, () => named(dice.pick('*', ...SCORES))),
      })),
    },
    pluginConfig: Object.entries(randomArgs(dice)).flatMap(([name, args]) => (args ? { name, args } : [])),
    // It has no verb, so it is never called.
    extenders: dice.maybe(30, () => [{ urlPrefix: 'http://127.0.0.1:1', ignorable: true, managedResources }]),
  };
}

// Seeded clusters and pods that reach every upstream filter and score.
import { PREFERRED, REQUIRED } from '../../src/cluster/model/pods/affinity.ts';
import type { JsonObject } from '../../src/util/field.ts';
import { Dice } from './dice.ts';
import * as make from './objects.ts';
import { HOST, type Manifest, ZONE, times } from './objects.ts';
import { CLASSES, ZONES, randomStorage, randomVolumes } from './random-storage.ts';
import { claimSpec } from './storage-objects.ts';

const APPS = ['web', 'db', 'queue', 'cache'];
const IMAGES = { 'nginx:1.27': 2e8, 'models:latest': 3e9, 'tiny:1': 5e6 };
const GPU = 'example.com/gpu';

export function randomNode(dice: Dice, name: string): Manifest {
  const taint = {
    key: dice.pick('spot', 'team'),
    value: dice.pick('', 'x'),
    effect: dice.pick('NoSchedule', 'NoExecute', 'PreferNoSchedule'),
  };
  const images = Object.entries(IMAGES).flatMap(
    ([image, sizeBytes]) => dice.maybe(40, () => ({ names: [image], sizeBytes })) ?? [],
  );
  return make.node(name, {
    cpu: dice.pick('2', '3900m', '8', '16'),
    memory: dice.pick('4Gi', '15G', '32Gi'),
    capacity: {
      pods: dice.pick('5', '110', '110', '110'),
      [GPU]: dice.maybe(30, () => '2'),
      'ephemeral-storage': '50Gi',
    },
    labels: {
      [ZONE]: dice.maybe(90, () => dice.pick(...ZONES)),
      'topology.ebs.csi.aws.com/zone': dice.maybe(80, () => dice.pick(...ZONES)),
      rack: dice.maybe(80, () => dice.pick('r1', 'r2', 'r3', '')),
      cores: dice.maybe(80, () => dice.pick('4', '08', '32', 'lots')),
    },
    unschedulable: dice.maybe(6, () => true),
    taints: dice.maybe(25, () => [taint]),
    status: { images },
  });
}

function randomSelector(dice: Dice): JsonObject {
  return dice.pick<JsonObject>(
    ...APPS.map((app) => ({ matchLabels: { app } })),
    {
      matchExpressions: [
        { key: 'app', operator: dice.pick('In', 'NotIn'), values: [dice.pick(...APPS), dice.pick(...APPS)] },
      ],
    },
    dice.pick({}, { matchExpressions: [{ key: 'canary', operator: 'Exists' }] }),
  );
}

function randomPodRules(dice: Dice, percent: number, keys: readonly string[]): JsonObject {
  const namespaceSelector = (): JsonObject =>
    dice.pick<JsonObject>(
      {},
      { matchLabels: { team: 'a' } },
      { matchExpressions: [{ key: 'team', operator: 'NotIn', values: ['a'] }] },
    );
  const term = (): JsonObject => ({
    labelSelector: randomSelector(dice),
    topologyKey: dice.pick(...keys),
    namespaces: dice.maybe(10, () => ['other']),
    namespaceSelector: dice.maybe(25, namespaceSelector),
  });
  return {
    [REQUIRED]: dice.maybe(percent, () => dice.several(2, term)),
    [PREFERRED]: dice.maybe(2 * percent, () =>
      dice.several(2, () => ({ weight: dice.between(1, 100), podAffinityTerm: term() })),
    ),
  };
}

function randomWishes(dice: Dice): { nodeAffinity: JsonObject; topologySpreadConstraints: unknown } {
  const nodeTerm = (): JsonObject =>
    dice.pick(
      make.nodeTerm(ZONE, dice.pick('In', 'NotIn'), dice.pick(...ZONES)),
      make.nodeTerm('cores', dice.pick('Gt', 'Lt'), '10'),
      make.nodeTerm('rack', 'Exists'),
      { matchFields: [{ key: 'metadata.name', operator: 'In', values: [`node-${dice.between(0, 9)}`] }] },
    );
  const constraint = (topologyKey: string): JsonObject => {
    const hard = dice.pick(true, false);
    return make.spread('', topologyKey, hard ? 'DoNotSchedule' : 'ScheduleAnyway', {
      labelSelector: randomSelector(dice),
      maxSkew: dice.between(1, 3),
      minDomains: hard ? dice.maybe(20, () => 4) : undefined,
      nodeAffinityPolicy: dice.maybe(30, () => 'Ignore'),
      nodeTaintsPolicy: dice.maybe(30, () => 'Honor'),
    });
  };
  return {
    nodeAffinity: {
      [REQUIRED]: dice.maybe(20, () => ({ nodeSelectorTerms: dice.several(2, nodeTerm) })),
      [PREFERRED]: dice.maybe(30, () =>
        dice.several(3, () => ({ weight: dice.between(1, 100), preference: nodeTerm() })),
      ),
    },
    topologySpreadConstraints: [ZONE, HOST, 'rack'].flatMap((key) => dice.maybe(15, () => constraint(key)) ?? []),
  };
}

function randomContainer(dice: Dice, name: string, large: boolean): JsonObject {
  const requests = {
    cpu: dice.maybe(80, () => dice.pick('0', '100m', '0.3', large ? '2500m' : '250m')),
    memory: dice.maybe(80, () => dice.pick('0', '200M', '0.5Gi', large ? '6Gi' : '64Mi')),
    'ephemeral-storage': dice.maybe(10, () => '20Gi'),
  };
  const ports =
    name === 'main' || name === 'init-0'
      ? dice.maybe(name === 'main' ? 15 : 40, () => [
          {
            containerPort: 80,
            hostPort: name === 'main' ? dice.pick(80, 80, 81) : 81,
            hostIP: dice.pick('', '127.0.0.1', '127.0.0.2'),
          },
        ])
      : undefined;
  return {
    name,
    image: dice.pick('models', 'unseen:2', ...Object.keys(IMAGES)),
    ports,
    resources: { requests, limits: { [GPU]: dice.maybe(5, () => '1') } },
  };
}

/** A pod whose kubelet has not caught up with a change of its requests. */
function resizing(dice: Dice): Manifest['status'] {
  const amounts = (): JsonObject => ({ cpu: dice.pick('50m', '1', '3'), memory: dice.pick('32Mi', '2Gi') });
  const status = {
    name: 'main',
    image: 'x',
    imageID: '',
    ready: true,
    restartCount: 0,
    allocatedResources: amounts(),
    resources: { requests: amounts() },
  };
  const pending = { type: 'PodResizePending', status: 'True', reason: dice.pick('Infeasible', 'Deferred') };
  return { phase: 'Running', containerStatuses: [status], conditions: [pending] };
}

export function randomPod(dice: Dice, name: string, nodeName?: string): Manifest {
  const isProbe = nodeName === undefined;
  const [namespace, app] = [dice.pick('default', 'default', 'default', 'other'), dice.pick(...APPS)];
  const { nodeAffinity, topologySpreadConstraints } = randomWishes(dice);
  const ephemeral = {
    name: 'scratch',
    ephemeral: { volumeClaimTemplate: { spec: claimSpec(dice.pick(...CLASSES), '8Gi') } },
  };
  const podLevel = {
    resources: { requests: dice.pick({ cpu: '1500m' }, { cpu: '1', memory: '1Gi' }) },
    containers: [{ name: 'main', image: 'tiny:1' }],
    initContainers: undefined,
  };
  return make.pod(name, {
    namespace,
    nodeName,
    labels: { app, canary: dice.maybe(20, () => 'yes') },
    owner: dice.maybe(50, () => app),
    containers: dice.several(2, (index) => randomContainer(dice, index ? 'helper' : 'main', isProbe)),
    initContainers: dice.maybe(25, () =>
      dice.several(3, (index) => ({
        ...randomContainer(dice, `init-${index}`, isProbe),
        restartPolicy: dice.maybe(50, () => 'Always'),
      })),
    ),
    ...dice.maybe(8, () => podLevel),
    volumes:
      namespace === 'default'
        ? [...randomVolumes(dice, isProbe), ...(dice.maybe(isProbe ? 12 : 0, () => [ephemeral]) ?? [])]
        : [],
    tolerations: dice.maybe(50, () => [
      dice.pick({ operator: 'Exists' }, { key: 'spot', operator: 'Exists' }, { key: 'team', value: 'x' }),
    ]),
    topologySpreadConstraints,
    affinity: {
      nodeAffinity,
      podAffinity: randomPodRules(dice, isProbe ? 12 : 5, [ZONE, 'rack', HOST]),
      podAntiAffinity: randomPodRules(dice, isProbe ? 15 : 4, [HOST, HOST, 'rack']),
    },
    status: isProbe
      ? undefined
      : (dice.maybe(20, () => resizing(dice)) ?? { phase: dice.maybe(5, () => 'Succeeded') ?? 'Running' }),
  });
}

/** What the random pods refer to, and what outlasts a test. */
export const FIXTURES: readonly Manifest[] = [
  make.object('v1', 'Namespace', 'other', { metadata: { labels: { team: 'a' } } }),
  ...[-5, 0, 5].map((value) => make.priorityClass(`patient${value}`, value, { preemptionPolicy: 'Never' })),
  make.service('web'),
];

export function randomCluster(seed: number, probeCount: number): { objects: Manifest[]; probes: Manifest[] } {
  const dice = new Dice(seed);
  const names = times(dice.between(10, 18), (index) => `node-${index}`);
  const nominee = (index: number): Manifest => {
    const { spec, ...rest } = randomPod(dice, `nominee-${index}`);
    const priorityClassName = `patient${dice.pick(-5, 0, 5)}`;
    return {
      ...rest,
      spec: { ...spec, volumes: [], priorityClassName },
      status: { nominatedNodeName: dice.pick(...names) },
    };
  };
  return {
    objects: [
      ...names.map((name) => randomNode(dice, name)),
      ...APPS.map((app) => make.workload('ReplicaSet', app, 1)),
      ...randomStorage(dice, names),
      ...times(3 * names.length, (index) => randomPod(dice, `placed-${index}`, dice.pick(...names))),
      ...times(6, nominee),
    ],
    probes: times(probeCount, (index) => randomPod(dice, `probe-${index}`)),
  };
}

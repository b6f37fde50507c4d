// Seeded devices, and claims that use every feature that berth judges.
import type { JsonObject } from '../../src/util/field.ts';
import * as make from './device-objects.ts';
import { GPU_DRIVER } from './device-objects.ts';
import type { Dice } from './dice.ts';
import { type Manifest, ZONE, nodeTerm, times } from './objects.ts';

export const CLAIMS = times(40, (index) => `devices-${index}`);
export const HELD = times(5, (index) => `held-${index}`);
const SLICED_DRIVER = 'sliced.example.com';
const OWN = `device.attributes['${GPU_DRIVER}']`;
const MEMORY = `device.capacity['${GPU_DRIVER}'].memory`;

const SELECTORS = [
  `${MEMORY}.compareTo(quantity('40Gi')) >= 0`,
  `${MEMORY}.sub(quantity('1Gi')).isLessThan(quantity('20Gi'))`,
  `${MEMORY} == quantity('40960Mi')`,
  `${OWN}.model in ['small', 'huge']`,
  `${OWN}.model.matches('^l.rge$')`,
  `${OWN}.firmware.isGreaterThan(semver('1.2.3-rc.1')) && ${OWN}.firmware.major() < 2`,
  `${OWN}.firmware == semver('v2', true)`,
  `cel.bind(own, ${OWN}, has(own.fast) && own.fast)`,
  `!has(${OWN}.fast)`,
  `${OWN}.?fast.orValue(true)`,
  `${OWN}.fast || device.driver != ''`,
  "!('root' in device.attributes['none.example.com']) && device.attributes['bus.example.com'].root > 0",
];

function randomDevice(dice: Dice): JsonObject {
  const attributes = {
    model: { string: dice.pick('small', 'large', 'huge') },
    firmware: { version: dice.pick('1.2.3-beta', '1.2.3', '1.10.0', '2.0.0') },
    fast: dice.maybe(50, () => ({ bool: dice.pick(true, false) })),
    'bus.example.com/root': { int: dice.between(0, 2) },
  };
  return { attributes, capacity: { memory: { value: dice.pick('16Gi', '40Gi', '80Gi') } } };
}

function randomClaim(dice: Dice, name: string): Manifest {
  const constraints = dice.maybe(25, () => [
    { matchAttribute: dice.pick('bus.example.com/root', `${GPU_DRIVER}/fast`) },
  ]);
  const wish = (rank = 0): JsonObject => ({
    deviceClassName: dice.maybe(2, () => 'absent') ?? dice.pick('gpu', 'gpu', 'gpu', 'gpu', 'large'),
    ...(dice.maybe(constraints || rank > 0 ? 0 : 15, () => ({ allocationMode: 'All' })) ?? {
      count: dice.pick(1, 1, 1, 2, 3),
    }),
    ...dice.maybe(60, () => make.selectors(dice.maybe(4, () => `${OWN}.absent`) ?? dice.pick(...SELECTORS))),
  });
  const request = (index: number): JsonObject => ({
    name: `r${index}`,
    ...(dice.maybe(30, () => ({ firstAvailable: dice.several(3, (each) => ({ name: `a${each}`, ...wish(each) })) })) ??
      dice.maybe(constraints ? 0 : 10, () => ({ exactly: { deviceClassName: 'nic' } })) ?? { exactly: wish() }),
  });
  return make.deviceClaim(name, { requests: dice.several(2, request), constraints });
}

/** 1.34 runs shares, partitions and taints only behind these. */
export const SLICING_GATES = 'DRAConsumableCapacity=true,DRAPartitionableDevices=true,DRADeviceTaints=true';

const memory = (value: string): JsonObject => ({ memory: { value } });

/** A shared device or the partitions of one card, some tainted. 1.34 tries no device after one that lacks a share. */
function slicedDevices(dice: Dice, nodeName: string, isShared: boolean): Manifest {
  const taints = (): unknown => dice.maybe(30, () => [{ key: dice.pick('hot', 'broken'), effect: 'NoSchedule' }]);
  const requestPolicy = dice.pick(
    undefined,
    { default: '8Gi', validValues: ['8Gi', '24Gi'] },
    { default: '4Gi', validRange: { min: '4Gi', step: '4Gi', max: '32Gi' } },
  );
  const shared = {
    allowMultipleAllocations: true,
    capacity: { memory: { value: '40Gi', requestPolicy } },
    attributes: { shared: { bool: true } },
    taints: taints(),
  };
  const parts = dice.several(4, (index) => ({
    consumesCounters: [{ counterSet: 'card', counters: memory(dice.pick('10Gi', '20Gi', '40Gi')) }],
    attributes: { shared: { bool: false }, lane: { int: index % 2 } },
    taints: taints(),
  }));
  const spec = { driver: SLICED_DRIVER, sharedCounters: [{ name: 'card', counters: memory('40Gi') }] };
  return make.slice(nodeName, isShared ? [shared] : parts, spec, `sliced-${nodeName}`);
}

function slicedClaim(dice: Dice, name: string): Manifest {
  const tolerations = (): unknown =>
    dice.maybe(40, () => [dice.pick({ key: 'hot', operator: 'Exists' }, { operator: 'Exists' })]);
  const share = (): JsonObject => ({
    deviceClassName: 'share',
    capacity: dice.maybe(80, () => ({ requests: { memory: dice.pick('6Gi', '18Gi', '30Gi', '36Gi') } })),
  });
  const isShare = dice.pick(true, false);
  const requests = dice.several(2, (index) =>
    make.exactly(`r${index}`, { ...(isShare ? share() : { deviceClassName: 'part' }), tolerations: tolerations() }),
  );
  return make.deviceClaim(name, {
    requests,
    constraints: dice.maybe(isShare ? 0 : 40, () => [{ distinctAttribute: `${SLICED_DRIVER}/lane` }]),
  });
}

/** The same claims as `randomDevices` has, for shares and partitions. */
export function randomSlicedDevices(dice: Dice, nodeNames: readonly string[]): Manifest[] {
  const ofClass = (isShared: boolean): JsonObject =>
    make.selectors(`device.attributes['${SLICED_DRIVER}'].shared == ${isShared}`);
  const held = HELD.map((name, index) => {
    const taken =
      index % 2 === 0
        ? { device: 'd0' }
        : {
            device: 'd0',
            shareID: `00000000-0000-0000-0000-00000000000${index}`,
            consumedCapacity: { memory: '24Gi' },
          };
    const results = [{ request: 'r', driver: SLICED_DRIVER, pool: `sliced-${nodeNames[index]}`, ...taken }];
    return make.deviceClaim(name, { requests: [make.exactly('r')] }, { allocation: { devices: { results } } });
  });
  return [
    make.deviceClass('share', ofClass(true)),
    make.deviceClass('part', ofClass(false)),
    ...nodeNames.map((name, index) => slicedDevices(dice, name, index % 2 === 1)),
    ...held,
    ...CLAIMS.map((name) => slicedClaim(dice, name)),
  ];
}

export function randomDevices(dice: Dice, nodeNames: readonly string[]): Manifest[] {
  const equipped = nodeNames.filter((_, index) => index < HELD.length || dice.maybe(70, () => true));
  const nics = {
    driver: 'nic.example.com',
    nodeName: undefined,
    nodeSelector: { nodeSelectorTerms: [nodeTerm(ZONE, 'In', 'a', 'b')] },
  };
  const ofDriver = `device.driver == '${GPU_DRIVER}'`;
  return [
    make.deviceClass('gpu', { ...make.selectors(ofDriver), extendedResourceName: 'example.com/gpu' }),
    make.deviceClass('large', make.selectors(ofDriver, `${MEMORY}.isGreaterThan(quantity('16Gi'))`)),
    make.deviceClass('nic', make.selectors("device.driver == 'nic.example.com'")),
    ...equipped.map((name) =>
      make.slice(
        name,
        dice.several(6, () => randomDevice(dice)),
      ),
    ),
    make.slice('', [{}], nics, 'nics'),
    ...HELD.map((name, index) => make.allocatedClaim(name, nodeNames[index] ?? '', ['d0'])),
    ...CLAIMS.map((name) => randomClaim(dice, name)),
  ];
}

/** The pod with one or two of those claims, sometimes. */
export function withRandomClaims(dice: Dice, pod: Manifest): Manifest {
  const names = (): string[] => [
    ...new Set(dice.several(2, () => dice.maybe(8, () => dice.pick(...HELD)) ?? dice.pick(...CLAIMS))),
  ];
  const claims = dice.maybe(pod.metadata.namespace === 'default' ? 45 : 0, () => make.claiming(...names()));
  return { ...pod, spec: { ...pod.spec, ...claims } };
}

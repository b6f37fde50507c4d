// Seeded devices, and claims that use every feature that berth judges.
import type { JsonObject } from '../../src/util/field.ts';
import * as make from './device-objects.ts';
import { GPU_DRIVER } from './device-objects.ts';
import type { Dice } from './dice.ts';
import { type Manifest, ZONE, nodeTerm, times } from './objects.ts';

export const CLAIMS = times(40, (index) => `devices-${index}`);
export const HELD = times(5, (index) => `held-${index}`);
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

// Seeded storage: every way in which a claim can be bound, waiting or broken.
import { BETA_ZONE_LABEL } from '../../src/cluster/model/meta.ts';
import { EBS_DRIVER, GCE_PD_DRIVER } from '../../src/cluster/model/storage/disks.ts';
import type { JsonObject } from '../../src/util/field.ts';
import type { Dice } from './dice.ts';
import { HOST, type Manifest, ZONE, times } from './objects.ts';
import * as make from './storage-objects.ts';

export const ZONES = ['a', 'b', 'c'];
const BOUND = times(14, (index) => `bound-${index}`);
const WAITING = times(14, (index) => `waiting-${index}`);
export const CLASSES = ['any', 'zonal', 'tracked', 'tracked', 'local', 'local', 'ebs'];

function boundClaims(dice: Dice): Manifest[] {
  return BOUND.flatMap((name) => {
    const spec = {
      ...dice.maybe(15, () => ({ accessModes: ['ReadWriteOncePod'] })),
      ...dice.maybe(30, () =>
        make.reachableFrom(dice.pick(ZONE, ZONE, BETA_ZONE_LABEL), dice.pick(...ZONES), dice.pick(...ZONES)),
      ),
      ...dice.maybe(25, () => ({
        csi: undefined,
        awsElasticBlockStore: { volumeID: `aws://a/vol-${dice.between(1, 4)}` },
      })),
    };
    const key = dice.pick(ZONE, BETA_ZONE_LABEL);
    return make.boundClaim(name, spec, { labels: dice.maybe(25, () => ({ [key]: dice.pick('a', 'b__c', 'a__c') })) });
  });
}

function waitingClaims(dice: Dice, nodeNames: readonly string[]): Manifest[] {
  return WAITING.map((name) => {
    const selector = dice.maybe(10, () => ({ matchLabels: { tier: 'fast' } }));
    const spec = make.claimSpec(dice.pick(...CLASSES, 'immediate'), dice.pick('1Gi', '8Gi', '30Gi'), { selector });
    const annotations = dice.maybe(15, () => ({ 'volume.kubernetes.io/selected-node': dice.pick(...nodeNames) }));
    return make.claim(name, spec, { annotations });
  });
}

export function randomStorage(dice: Dice, nodeNames: readonly string[]): Manifest[] {
  const localVolume = (index: number): Manifest =>
    make.volume(
      `local-${index}`,
      {
        storageClassName: 'local',
        capacity: { storage: dice.pick('5Gi', '50Gi') },
        claimRef: dice.maybe(15, () => ({ namespace: 'default', name: WAITING[index] })),
        volumeMode: dice.maybe(10, () => 'Block'),
        ...make.reachableFrom(HOST, dice.pick(...nodeNames)),
      },
      { labels: dice.maybe(40, () => ({ tier: 'fast' })) },
    );
  const limits = (): Record<string, number> => ({
    [make.DRIVER]: dice.between(1, 3),
    'tracked.example.com': dice.between(1, 3),
    [EBS_DRIVER]: dice.between(0, 2),
    [GCE_PD_DRIVER]: dice.between(0, 2),
  });
  return [
    make.storageClass('any'),
    make.storageClass('immediate', { volumeBindingMode: 'Immediate' }),
    make.storageClass('zonal', { allowedTopologies: [{ matchLabelExpressions: [{ key: ZONE, values: ['a', 'c'] }] }] }),
    make.storageClass('tracked', { provisioner: 'tracked.example.com' }),
    make.storageClass('local', { provisioner: 'kubernetes.io/no-provisioner' }),
    make.storageClass('ebs', { provisioner: 'kubernetes.io/aws-ebs' }),
    make.csiDriver('tracked.example.com'),
    make.storageCapacity('roomy', 'tracked', { [ZONE]: 'a' }, { capacity: '20Gi' }),
    make.storageCapacity('fragmented', 'tracked', { [ZONE]: 'b' }, { capacity: '1Ti', maximumVolumeSize: '4Gi' }),
    ...nodeNames.flatMap(
      (name) =>
        dice.maybe(85, () =>
          make.csiNode(
            name,
            limits(),
            dice.maybe(60, () => 'kubernetes.io/aws-ebs'),
          ),
        ) ?? [],
    ),
    ...nodeNames.flatMap((name) => dice.maybe(50, () => make.attachment(`pv-${dice.pick(...BOUND)}`, name)) ?? []),
    ...times(8, localVolume),
    ...boundClaims(dice),
    ...make.boundClaim('orphan').slice(0, 1),
    ...waitingClaims(dice, nodeNames),
  ];
}

export function randomVolumes(dice: Dice, isProbe: boolean): JsonObject[] {
  const claimName = (): string =>
    isProbe
      ? (dice.maybe(5, () => dice.pick('orphan', 'absent')) ?? dice.pick(...BOUND, ...WAITING))
      : dice.pick(...BOUND);
  const readOnly = dice.pick(true, false);
  const disk = dice.pick<JsonObject>(
    { gcePersistentDisk: { pdName: `disk-${dice.between(1, 2)}`, readOnly } },
    { awsElasticBlockStore: { volumeID: `vol-${dice.between(1, 4)}` } },
    { rbd: { monitors: [dice.pick('m1', 'm2')], image: 'image', readOnly } },
  );
  return [
    ...(dice.maybe(35, () => make.mounts(...new Set(dice.several(2, claimName)))) ?? []),
    ...(dice.maybe(15, () => [{ name: 'inline', ...disk }]) ?? []),
  ];
}

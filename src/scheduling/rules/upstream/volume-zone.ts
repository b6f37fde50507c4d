import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import { BETA_REGION_LABEL, BETA_ZONE_LABEL, REGION_LABEL, ZONE_LABEL } from '../../../cluster/model/meta.ts';
import { type Filter, type Rule, rejectWhenFound, unresolvable, withoutArgs } from '../rule.ts';
import { addNodeIn } from './volume-fixes.ts';

const WRONG_ZONE = unresolvable('node(s) had no available volume zone');

/** Each label that places a volume, with the node label that stands in for it. */
const PLACING_LABELS = [
  [BETA_ZONE_LABEL, ZONE_LABEL],
  [BETA_REGION_LABEL, REGION_LABEL],
  [ZONE_LABEL, ZONE_LABEL],
  [REGION_LABEL, REGION_LABEL],
] as const;

interface Location {
  readonly volume: string;
  readonly key: string;
  readonly fallbackKey: string;
  readonly values: readonly string[];
}

const filter: Filter = (pod, context) => {
  const { stores } = context.cluster;
  const locations: Location[] = [];
  for (const { key: claimKey, name, ephemeral } of pod.claims) {
    const volumeName = ephemeral ? undefined : stores.PersistentVolumeClaim.get(claimKey)?.volumeName;
    if (!volumeName) continue;
    const volume = stores.PersistentVolume.get(volumeName);
    if (!volume)
      return { refusal: `persistentvolume "${volumeName}" not found`, detail: `claim ${name} is bound to it` };
    for (const [key, fallbackKey] of PLACING_LABELS) {
      const values = volume.labels.get(key)?.split('__');
      if (values && !values.includes('')) locations.push({ volume: volumeName, key, fallbackKey, values });
    }
  }
  if (locations.length === 0) return undefined;
  const missed = ({ object: { labels } }: NodeInfo): Location | undefined =>
    PLACING_LABELS.some(([key]) => labels.has(key))
      ? locations.find(
          ({ key, fallbackKey, values }) => !values.includes(labels.get(key) ?? labels.get(fallbackKey) ?? ''),
        )
      : undefined;
  return {
    ...rejectWhenFound(WRONG_ZONE, missed, ({ volume, values }) => `volume ${volume} is in ${values.join(' and ')}`),
    suggest: (node) =>
      addNodeIn(
        [{ labels: locations.map(({ fallbackKey: key, values }) => ({ key, operator: 'In', values })), fields: [] }],
        node,
        context,
      ),
  };
};

export const volumeZone: Rule = {
  name: 'VolumeZone',
  aliases: ['NoVolumeZoneConflict'],
  description: "Refuses a node outside the zone or region that a volume's labels name.",
  filter: { ...withoutArgs(filter), phases: [] },
};

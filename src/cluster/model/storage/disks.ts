import { NONE } from '../../../util/collections.ts';
import type { Field } from '../../../util/field.ts';
import { BETA_REGION_LABEL, BETA_ZONE_LABEL, REGION_LABEL, ZONE_LABEL } from '../meta.ts';
import type { NodeSelector } from '../nodes/node-selector.ts';
import type { Labels, Selector } from '../selector.ts';

/** A volume as its CSI driver knows it. */
export interface Attachable {
  readonly driver: string;
  readonly handle: string;
  /** The in-tree plugin that declares it, if it is not a CSI volume. */
  readonly plugin: string | undefined;
}

/** An inline disk that two pods on one node cannot both write. */
export interface ExclusiveDisk {
  readonly id: string;
  readonly sharable: boolean;
  /** For RBD, the same image is the same disk only if a monitor is shared. */
  readonly monitors: readonly string[];
}

export const EBS_DRIVER = 'ebs.csi.aws.com';
export const GCE_PD_DRIVER = 'pd.csi.storage.gke.io';
export const AZURE_DISK_DRIVER = 'disk.csi.azure.com';
export const PORTWORX_PLUGIN = 'kubernetes.io/portworx-volume';

/** In-tree volume types that count against the limit of the CSI driver that replaced them. */
const MIGRATED = [
  { source: 'awsElasticBlockStore', id: 'volumeID', plugin: 'kubernetes.io/aws-ebs', driver: EBS_DRIVER },
  { source: 'gcePersistentDisk', id: 'pdName', plugin: 'kubernetes.io/gce-pd', driver: GCE_PD_DRIVER },
  { source: 'azureDisk', id: 'diskURI', plugin: 'kubernetes.io/azure-disk', driver: AZURE_DISK_DRIVER },
  { source: 'cinder', id: 'volumeID', plugin: 'kubernetes.io/cinder', driver: 'cinder.csi.openstack.org' },
  { source: 'portworxVolume', id: 'volumeID', plugin: PORTWORX_PLUGIN, driver: 'pxd.portworx.com' },
] as const;

/** Reads a pod's volume or a PersistentVolume's spec. */
export function readInTreeVolume(field: Field): Attachable | undefined {
  const type = MIGRATED.find(({ source }) => field.at(source).present);
  if (!type) return undefined;
  const id = field.at(type.source).at(type.id).text();
  // An EBS volume may be written as aws://zone/vol-123.
  const handle = type.driver === EBS_DRIVER ? id.slice(id.lastIndexOf('/') + 1) : id;
  return { driver: type.driver, handle, plugin: type.plugin };
}

/** The volume that a provisioner is yet to make for a claim. */
export function futureVolume(provisioner: string, claimKey: string): Attachable {
  const type = MIGRATED.find(({ plugin }) => plugin === provisioner);
  return { driver: type?.driver ?? provisioner, handle: `claim ${claimKey}`, plugin: type?.plugin };
}

export function readExclusiveDisk(volume: Field): ExclusiveDisk | undefined {
  const disk = (source: Field, id: string): ExclusiveDisk => ({
    id,
    sharable: source.at('readOnly').flag(),
    monitors: source.at('monitors').texts(),
  });
  return (
    volume.at('gcePersistentDisk').optional((gce) => disk(gce, `GCE disk ${gce.at('pdName').text()}`)) ??
    volume.at('iscsi').optional((iscsi) => disk(iscsi, `iSCSI target ${iscsi.at('iqn').text()}`)) ??
    volume.at('rbd').optional((rbd) => disk(rbd, `RBD ${rbd.at('pool').text('rbd')}/${rbd.at('image').text()}`)) ??
    volume
      .at('awsElasticBlockStore')
      .optional((ebs) => ({ id: `EBS volume ${ebs.at('volumeID').text()}`, sharable: false, monitors: NONE }))
  );
}

export function disksConflict(a: ExclusiveDisk, b: ExclusiveDisk): boolean {
  if (a.id !== b.id || (a.sharable && b.sharable)) return false;
  return a.monitors.length === 0 || a.monitors.some((monitor) => b.monitors.includes(monitor));
}

/** The plugins whose CSI driver has a zone label of its own. */
const CSI_ZONE_LABELS: Readonly<Record<string, string>> = {
  'kubernetes.io/aws-ebs': 'topology.ebs.csi.aws.com/zone',
  'kubernetes.io/gce-pd': 'topology.gke.io/zone',
  'kubernetes.io/cinder': 'topology.cinder.csi.openstack.org/zone',
};

/** An in-tree volume's node affinity as kube-scheduler reads it for a node that has migrated its plugin. */
export function translateAffinity(
  plugin: string,
  affinity: NodeSelector | undefined,
  labels: Labels,
): NodeSelector | undefined {
  const csiLabel = CSI_ZONE_LABELS[plugin];
  const zoneLabels = [ZONE_LABEL, BETA_ZONE_LABEL];
  const inAffinity = zoneLabels.find((label) => affinity?.some((term) => term.labels.some(({ key }) => key === label)));
  const zoneLabel = inAffinity ?? zoneLabels.find((label) => labels.has(label));
  if (csiLabel === undefined || zoneLabel === undefined) return affinity;
  const renamed = new Map([[zoneLabel, csiLabel]]);
  if (zoneLabel === BETA_ZONE_LABEL) renamed.set(BETA_REGION_LABEL, REGION_LABEL);
  const zones = inAffinity
    ? []
    : (labels.get(zoneLabel) ?? '')
        .split('__')
        .map((zone) => zone.trim())
        .filter(Boolean);
  const added: Selector = zones.length > 0 ? [{ key: csiLabel, operator: 'In', values: zones }] : [];
  return (affinity ?? (added.length > 0 ? [{ labels: NONE, fields: NONE }] : undefined))?.map((term) => ({
    ...term,
    labels: [...term.labels.map((each) => ({ ...each, key: renamed.get(each.key) ?? each.key })), ...added],
  }));
}

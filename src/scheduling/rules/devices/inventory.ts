// Which devices reach a node, what is taken of them, and which requests may have them.
import { Cluster, inPool } from '../../../cluster/cache/cluster.ts';
import { NodeInfo } from '../../../cluster/cache/node-info.ts';
import type { DeviceTaintRule } from '../../../cluster/model/devices/device-taints.ts';
import type { Device, ResourceSlice } from '../../../cluster/model/devices/devices.ts';
import type { Alternative, ResourceClaim } from '../../../cluster/model/devices/resource-claims.ts';
import { matchesNodeSelector } from '../../../cluster/model/nodes/node-selector.ts';
import { type Taint, isTolerated } from '../../../cluster/model/nodes/taints.ts';
import type { Features } from '../../../cluster/model/release.ts';
import { NONE, groupBy, largest } from '../../../util/collections.ts';
import { compareText } from '../../../util/text.ts';
import { DeviceUse } from './device-use.ts';
import { type Selection, select } from './selectors.ts';

export interface Pool {
  readonly id: string;
  /** Those of its newest generation that reach the node. */
  readonly slices: readonly ResourceSlice[];
  readonly devices: readonly Device[];
  /** Some of its slices are missing. */
  readonly incomplete: boolean;
  /** Two of its devices have one name, or one draws on a counter that it lacks. */
  readonly invalid: boolean;
}

export interface NodeDevices {
  /** In the order in which kube-scheduler searches them from 1.36. Before that its order is arbitrary. */
  readonly pools: readonly Pool[];
  /** What the allocated claims have. */
  readonly use: DeviceUse;
}

/** By a node's version, which changes with the node's own slices and the claims on them. */
const known = new WeakMap<object, NodeDevices>();

function newest(slices: readonly ResourceSlice[]): ResourceSlice[] {
  const generation = largest(
    slices.map((slice) => slice.generation),
    -Infinity,
  );
  return slices.filter((slice) => slice.generation === generation);
}

function reaches({ nodeName, nodeSelector }: ResourceSlice | Device, { name, object }: NodeInfo): boolean {
  return [name, ''].includes(nodeName) && matchesNodeSelector(nodeSelector, object);
}

/** `all` are the pool's slices, for any node. */
function poolOf(
  id: string,
  slices: readonly ResourceSlice[],
  all: readonly ResourceSlice[],
  node: NodeInfo,
  features: Features,
): Pool {
  const { generation, sliceCount } = slices[0] ?? {};
  const devices = slices.flatMap((slice) => slice.devices).filter((device) => reaches(device, node));
  const isWholeElsewhere = features.skipsBrokenPools && all.length === sliceCount && all[0]?.generation === generation;
  const incomplete = slices.length !== sliceCount && !isWholeElsewhere;
  const lacksCounter = ({ counters }: Device): boolean =>
    [...counters.keys()].some((key) => !all.some((slice) => slice.counters.has(key)));
  const invalid =
    new Set(devices.map((device) => device.id)).size < devices.length || (!incomplete && devices.some(lacksCounter));
  return { id, slices, devices, invalid, incomplete };
}

function useOf(slices: readonly ResourceSlice[], { stores }: Cluster): DeviceUse {
  const devices = new Map(slices.flatMap((slice) => slice.devices).map((device) => [device.id, device]));
  const claims = new Set(slices.flatMap(({ pool }) => [...stores.ResourceClaim.group(inPool(pool))]));
  const allocations = [...claims]
    .flatMap(({ allocation }) => allocation?.devices ?? [])
    .flatMap(({ id, adminAccess, share }) => {
      const device = adminAccess ? undefined : devices.get(id);
      return device ? { device, share } : [];
    });
  return new DeviceUse(new Map(slices.flatMap(({ counters }) => [...counters]))).with(allocations);
}

export function devicesOn(node: NodeInfo, cluster: Cluster, features: Features): NodeDevices {
  const store = cluster.stores.ResourceSlice;
  const isOwn = (slice: ResourceSlice): boolean => slice.nodeName === node.name;
  const shared = [...store.group('')].filter(
    (slice) =>
      reaches(slice, node) && (slice.devices.length === 0 || slice.devices.some((device) => reaches(device, node))),
  );
  const remembered = shared.length === 0 ? known.get(node.version) : undefined;
  if (remembered) return remembered;

  const reaching = [...store.group(node.name), ...shared].toSorted(
    (a, b) => compareText(a.pool, b.pool) || compareText(a.name, b.name),
  );
  const everywhere: ResourceSlice[] = [];
  const pools = Array.from(
    groupBy(reaching, ({ pool }) => pool),
    ([id, here]) => {
      const all = newest([...store.group(inPool(id))]);
      everywhere.push(...all);
      return poolOf(id, newest(here), all, node, features);
    },
  );
  const found = { pools, use: useOf(everywhere, cluster) };
  if (everywhere.every(isOwn) && pools.every(({ incomplete }) => !incomplete)) known.set(node.version, found);
  return found;
}

export function holdersOf({ id, pool }: Device, { stores }: Cluster): ResourceClaim[] {
  return [...stores.ResourceClaim.group(inPool(pool))].filter(({ allocation }) =>
    allocation?.devices.some((each) => each.id === id && !each.adminAccess),
  );
}

/** Whether the device is of the alternative's class, and passes its selectors. `owner` names those in a failure. */
export function selects(
  { className, selectors, adminAccess }: Alternative,
  owner: string,
  device: Device,
  { stores }: Cluster,
): Selection {
  const ofClass = select(stores.DeviceClass.get(className)?.selectors ?? [], `class ${className}`, device);
  const selected = ofClass === true ? select(selectors, owner, device) : ofClass;
  if (selected !== true) return selected;
  if (adminAccess && (device.isShared || device.counters.size > 0))
    return { unjudged: 'adminAccess to a shared or partitioned device' };
  return device.unjudged === undefined || { unjudged: `devices with ${device.unjudged}` };
}

function isSelectedBy({ selector }: DeviceTaintRule, device: Device, { stores, features }: Cluster): boolean {
  if (!selector) return !features.taintRuleNeedsSelector;
  const { driver, pool, device: name, className, selectors } = selector;
  const ofClass = className === '' ? NONE : stores.DeviceClass.get(className)?.selectors;
  return (
    ['', device.driver].includes(driver) &&
    (pool === '' || device.pool === `${device.driver}/${pool}`) &&
    (name === '' || device.id === `${device.pool}/${name}`) &&
    ofClass !== undefined &&
    select([...ofClass, ...selectors], 'a DeviceTaintRule', device) === true
  );
}

/** A taint of the device that the alternative does not tolerate. */
export function taintAgainst({ tolerations }: Alternative, device: Device, cluster: Cluster): Taint | undefined {
  const keepsOff = (taint: Taint | undefined): boolean => taint !== undefined && !isTolerated(taint, tolerations);
  return (
    device.taints.find(keepsOff) ??
    cluster.deviceTaintRules.find((rule) => keepsOff(rule.taint) && isSelectedBy(rule, device, cluster))?.taint
  );
}

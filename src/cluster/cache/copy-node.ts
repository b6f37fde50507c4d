// A new node like one that exists, for a dry run.
import { NONE, NO_ENTRIES } from '../../util/collections.ts';
import { HOSTNAME_LABEL, type Identity, keyOf } from '../model/meta.ts';
import { type Node, keysNaming } from '../model/nodes/node.ts';
import { isPassing } from '../model/nodes/taints.ts';
import { belongsToNode } from '../model/pods/pod.ts';
import type { MilliList } from '../model/resources/resources.ts';
import type { Selector } from '../model/selector.ts';
import { type PersistentVolume, type StorageCapacity, provisions } from '../model/storage/storage.ts';
import type { Cluster } from './cluster.ts';

type Renamed = Pick<Identity, 'name' | 'key' | 'uid'>;

function renamed({ name, namespace }: Identity, nodeName: string): Renamed {
  const key = keyOf(namespace, `${name}-${nodeName}`);
  return { name: `${name}-${nodeName}`, key, uid: key };
}

/** The storage that only this node reaches: what its drivers report, and the volumes that no provisioner made. */
function localStorage(
  node: Node,
  { stores }: Cluster,
): { capacities: StorageCapacity[]; volumes: PersistentVolume[]; keys: Set<string> } {
  // Besides the hostname, a driver may have a label of its own that names the node.
  const keys = new Set([HOSTNAME_LABEL]);
  const isLocal = (selector: Selector): boolean => {
    const naming = keysNaming(node, selector);
    for (const key of naming) keys.add(key);
    return naming.length > 0;
  };
  const capacities = [...stores.CSIStorageCapacity.values()].filter(({ topology }) => isLocal(topology));
  const volumes = [...stores.PersistentVolume.values()].filter(
    ({ nodeAffinity, className }) =>
      nodeAffinity?.some((term) => isLocal(term.labels)) &&
      !provisions(stores.StorageClass.get(className)?.provisioner ?? ''),
  );
  return { capacities, volumes, keys };
}

/** Returns the copies' names, MODEL-copy-N. Each is well, and has the model's storage, devices, DaemonSet pods and static pods. */
export function copyNode(model: Node, cluster: Cluster, now: number, copies = 1): string[] {
  const { stores, nodes } = cluster;
  const { capacities, volumes, keys } = localStorage(model, cluster);
  const csiNode = stores.CSINode.get(model.name);
  const slices = [...stores.ResourceSlice.group(model.name)];
  const pods = cluster.podsOn([model.name]).filter((pod) => belongsToNode(pod) && !pod.terminating);
  const names: string[] = [];
  for (let number = 1; names.length < copies; number++) {
    const name = `${model.name}-copy-${number}`;
    if (nodes.get(name)) continue;
    names.push(name);
    const identity = { name, key: name, uid: name };
    const labels = new Map([...model.labels, ...Array.from(keys, (key) => [key, name] as const)]);
    const moved = (selector: Selector): Selector =>
      selector.map((each) => (keys.has(each.key) ? { ...each, operator: 'In', values: [name] } : each));
    cluster.set({
      ...model,
      ...identity,
      unschedulable: false,
      taints: model.taints.filter((taint) => !isPassing(taint)),
      conditions: new Map([['Ready', 'True']]),
      labels,
      images: NO_ENTRIES,
      addresses: NONE,
      createdAt: now,
      reservation: undefined,
    });
    if (csiNode) cluster.set({ ...csiNode, ...identity });
    for (const each of capacities) cluster.set({ ...each, ...renamed(each, name), topology: moved(each.topology) });
    for (const each of volumes) {
      const nodeAffinity = each.nodeAffinity?.map((term) => ({ ...term, labels: moved(term.labels) }));
      cluster.set({ ...each, ...renamed(each, name), nodeAffinity, available: true, claim: undefined });
    }
    for (const each of slices) {
      const pool = `${each.pool}-${name}`;
      const inCopy = (key: string): string => pool + key.slice(each.pool.length);
      const counted = (counters: MilliList): MilliList =>
        new Map(Array.from(counters, ([key, amount]) => [inCopy(key), amount]));
      const devices = each.devices.map((device) => ({
        ...device,
        id: inCopy(device.id),
        pool,
        counters: counted(device.counters),
      }));
      cluster.set({ ...each, ...renamed(each, name), nodeName: name, pool, devices, counters: counted(each.counters) });
    }
    for (const each of pods) cluster.set({ ...each, ...renamed(each, name), nodeName: name, scheduledAt: now });
  }
  return names;
}

// What a snapshot lacks for judging a pod. A missing kind must not pass for "there are none".
import type { Cluster } from '../../cluster/cache/cluster.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { missingDeviceKind } from '../../scheduling/rules/devices/claims.ts';
import { NONE, compact } from '../../util/collections.ts';
import type { Warn } from '../../util/errors.ts';

/** A new volume needs room, if its driver reports any. A driver that no node has is not one that does. */
function missingForProvisioning(provisioner: string, { stores, kinds }: Cluster): string | undefined {
  const driver = stores.CSIDriver.get(provisioner);
  if (driver) return driver.tracksCapacity ? 'CSIStorageCapacity' : undefined;
  const mayBeCsi =
    !kinds.has('CSINode') || [...stores.CSINode.values()].some(({ drivers }) => drivers.includes(provisioner));
  return !provisioner.startsWith('kubernetes.io/') && mayBeCsi ? 'CSIDriver' : undefined;
}

function missingStorageKind(pod: Pod, cluster: Cluster): string | undefined {
  const { stores, kinds } = cluster;
  const lacking = pod.claims.map(({ key }) => {
    const claim = stores.PersistentVolumeClaim.get(key);
    if (!claim) return 'PersistentVolumeClaim';
    if (claim.volumeName !== '') return stores.PersistentVolume.get(claim.volumeName) ? undefined : 'PersistentVolume';
    if (claim.bindsInTime) return undefined;
    const storageClass = stores.StorageClass.get(claim.className);
    if (!storageClass) return 'StorageClass';
    return storageClass.waitsForConsumer ? missingForProvisioning(storageClass.provisioner, cluster) : undefined;
  });
  return lacking.find((kind) => kind !== undefined && !kinds.has(kind));
}

/** What cannot be judged of the pod, and the pod without that. */
export function missingKindsFor(pod: Pod, cluster: Cluster): { missingKinds: string[]; rest: Pod } {
  const [storage, devices] = [missingStorageKind(pod, cluster), missingDeviceKind(pod, cluster)];
  const describe = (kind: string | undefined, what: string): string[] =>
    kind
      ? [`berth was given no ${kind} objects, so it cannot judge this pod's ${what}; \`berth snapshot\` includes them.`]
      : [];
  return {
    missingKinds: [...describe(storage, 'volumes'), ...describe(devices, 'device claims')],
    rest: { ...pod, claims: storage ? NONE : pod.claims, deviceClaims: devices ? NONE : pod.deviceClaims },
  };
}

/** What makes an answer about the pod less sure. */
export function caveatsAbout(pod: Pod, { kinds, features }: Cluster): readonly string[] {
  const selectsNamespaces = pod.podTerms.some(({ namespaceSelector }) => namespaceSelector?.length);
  const mayBeBacked = features.DRAExtendedResource && [...pod.requests.other.keys()].some((name) => name.includes('/'));
  return compact([
    selectsNamespaces && !kinds.has('Namespace')
      ? 'berth was given no Namespace objects, so a namespaceSelector sees only their names'
      : undefined,
    mayBeBacked && !kinds.has('DeviceClass')
      ? 'berth was given no DeviceClass objects, so it takes no extended resource to be backed by devices'
      : undefined,
  ]);
}

/** Returns whether they are missing. */
export function warnOfMissingBudgets({ kinds, stores }: Cluster, what: string, warn: Warn): boolean {
  if (kinds.has('PodDisruptionBudget') || stores.PodDisruptionBudget.size > 0) return false;
  warn(`berth was given no PodDisruptionBudget objects, so it cannot tell whether one would block ${what}`);
  return true;
}

// What a snapshot lacks for judging a pod. A missing kind must not pass for "there are none".
import type { Pod } from '../model/pod.ts';
import type { Snapshot } from './snapshot.ts';

function missingStorageKind(pod: Pod, { cluster: { stores }, kinds }: Snapshot): string | undefined {
  const lacking = pod.claims.map(({ key }) => {
    const claim = stores.PersistentVolumeClaim.get(key);
    if (!claim) return 'PersistentVolumeClaim';
    if (claim.volumeName !== '') return stores.PersistentVolume.get(claim.volumeName) ? undefined : 'PersistentVolume';
    return claim.bindsInTime || stores.StorageClass.get(claim.className) ? undefined : 'StorageClass';
  });
  return lacking.find((kind) => kind !== undefined && !kinds.has(kind));
}

/** Why the pod's volumes cannot be judged, if they cannot. */
export function storageGap(pod: Pod, snapshot: Snapshot): string | undefined {
  const kind = missingStorageKind(pod, snapshot);
  return (
    kind &&
    `berth was given no ${kind} objects, so it cannot judge this pod's volumes; \`berth snapshot\` includes them.`
  );
}

export function namespaceGap(pod: Pod, { kinds }: Snapshot): string | undefined {
  const needed = !kinds.has('Namespace') && pod.podTerms.some(({ namespaceSelector }) => namespaceSelector?.length);
  return needed ? 'berth was given no Namespace objects, so a namespaceSelector sees only their names' : undefined;
}

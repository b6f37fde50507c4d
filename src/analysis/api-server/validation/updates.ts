// What the API server lets nobody change of an object that exists. Each function fails the field that would.
import { isDeepStrictEqual } from 'node:util';
import { Cluster } from '../../../cluster/cache/cluster.ts';
import { readIdentity } from '../../../cluster/model/meta.ts';
import { asksTheSame, stricterPart } from '../../../cluster/model/pods/placement-fields.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { formatAmount } from '../../../cluster/model/resources/quantity.ts';
import { readQuota } from '../../../cluster/model/resources/resource-quota.ts';
import { type PersistentVolumeClaim, readClaim, readStorageClass } from '../../../cluster/model/storage/storage.ts';
import type { Snapshot } from '../../../cluster/snapshot/snapshot.ts';
import { immutableDigests } from '../../../cluster/workloads/template-digest.ts';
import type { PodSet } from '../../../cluster/workloads/workload.ts';
import { NONE } from '../../../util/collections.ts';
import { Field } from '../../../util/field.ts';

function validateJobUpdate({ object, digest }: PodSet, live: PodSet): void {
  const mayMove = live.paused && !live.object.at('status').at('startTime').present;
  if (live.digest !== undefined && digest !== live.digest && !mayMove)
    object.at('spec').at('template').fail("a Job's template cannot change; delete the Job first, or rename it");
}

/** `given` is the manifest, and `merged` what applying it would leave. */
export function validateWorkloadUpdate(given: PodSet, merged: PodSet, live: PodSet): void {
  if (!given.type.isBuiltIn) return;
  const spec = given.object.at('spec');
  const known = live.object.at('history').at('immutable');
  const wasApplied = (key: string): boolean => live.object.at('history').at('lastApplied').at('spec').at(key).present;
  if (given.job) validateJobUpdate(merged, live);
  const keepsRolling =
    merged.strategy.type === 'OnDelete' && merged.object.at('spec').at('updateStrategy').at('rollingUpdate').present;
  if (given.type.like.keepsNames && keepsRolling)
    spec.at('updateStrategy').fail('keeps the rollingUpdate that the API server filled in; add rollingUpdate: null');
  for (const [key, digest] of Object.entries(immutableDigests(given.type, spec))) {
    const isRemoved = (!given.job || wasApplied(key)) && !merged.object.at('spec').at(key).present;
    // What a webhook added to a Job's template is not in the manifest, and an indexed Job may grow.
    const isExempt =
      key === 'template'
        ? merged.digest === live.digest
        : key === 'completions' &&
          spec.at('completionMode').value === 'Indexed' &&
          spec.at(key).value === spec.at('parallelism').value;
    if ((spec.at(key).present || isRemoved) && !isExempt && known.at(key).text(digest) !== digest)
      spec.at(key).fail(`is immutable; delete the ${given.kind} first, or rename it`);
  }
}

/** Only its labels, annotations and images can change, and it can gain tolerations. A webhook may have added to it. */
export function validatePodUpdate(spec: Field, made: Pod, running: Pod): void {
  const mutable = { images: running.images, tolerations: NONE };
  const isChanged =
    made.images.length < running.images.length
      ? stricterPart(made, running) !== undefined
      : made.images.length > running.images.length ||
        !asksTheSame({ ...made, ...mutable, schedulerName: running.schedulerName }, running);
  if (isChanged) spec.fail('is immutable but for images and tolerations; delete the Pod first, or rename it');
}

export function validateClaimUpdate(claim: Field, live: PersistentVolumeClaim, { stores }: Cluster): void {
  const [spec, given] = [claim.at('spec'), readClaim(claim)];
  const changes = {
    storageClassName: live.className !== '' && given.className !== live.className,
    accessModes: !isDeepStrictEqual(given.accessModes, live.accessModes),
    selector: !isDeepStrictEqual(given.selector, live.selector),
    volumeMode: given.volumeMode !== live.volumeMode,
    volumeName: live.volumeName !== '' && given.volumeName !== '' && given.volumeName !== live.volumeName,
  };
  for (const [key, isChanged] of Object.entries(changes))
    if (isChanged && (spec.at(key).present || key === 'selector')) spec.at(key).fail('is immutable');

  const size = spec.at('resources').at('requests').at('storage');
  if (given.bytes === live.bytes) return;
  // A request that the volume has not reached may be lowered, as long as it stays above what the volume has.
  if (given.bytes < live.bytes && given.bytes > (live.capacity || live.bytes)) return;
  if (given.bytes < live.bytes) size.fail(`cannot shrink from ${formatAmount('storage', live.bytes)}`);
  if (!live.bound) size.fail('can grow only once the claim is bound');
  if (live.className === '' || stores.StorageClass.get(live.className)?.expands === false)
    size.fail("cannot grow, as the claim's class does not have allowVolumeExpansion");
}

export function validateClassUpdate(kind: string, object: Field, { admission, cluster }: Snapshot): void {
  const name = object.at('metadata').at('name').text();
  const priority = kind === 'PriorityClass' ? admission.priorityClasses.get(name) : undefined;
  const storage = kind === 'StorageClass' ? cluster.stores.StorageClass.get(name) : undefined;
  const quota = kind === 'ResourceQuota' ? admission.quotas.get(readIdentity(object, true).key) : undefined;
  if (quota && !isDeepStrictEqual(quota.namedScopes, readQuota(object).namedScopes))
    object.at('spec').at('scopes').fail('is immutable');
  if (priority && priority.preemptionPolicy !== object.at('preemptionPolicy').text('PreemptLowerPriority'))
    object.at('preemptionPolicy').fail('is immutable');
  if (priority && priority.value !== object.at('value').integer()) object.at('value').fail('is immutable');
  if (storage && storage.provisioner !== object.at('provisioner').text()) object.at('provisioner').fail('is immutable');
  if (storage && storage.waitsForConsumer !== readStorageClass(object).waitsForConsumer)
    object.at('volumeBindingMode').fail('is immutable');
}

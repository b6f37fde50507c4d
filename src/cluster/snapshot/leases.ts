// The Leases by which schedulers elect their leader. They show whether one is running.
import { type FileObject } from '../dumps/documents.ts';
import { collection, type Collection, isKind } from '../model/collection.ts';
import { readIdentity } from '../model/meta.ts';

export const LEASES: Collection = { ...collection('Lease', 'coordination.k8s.io/v1', 'namespaced'), optional: true };

export interface LeaderLease {
  readonly renewedAt: number;
  /** A leader that stops in good order gives its Lease up. */
  readonly isHeld: boolean;
  readonly durationMs: number;
}

/** Returns false for an object of another kind. */
export function addLease(leases: Map<string, LeaderLease>, object: FileObject): boolean {
  if (!isKind(object, LEASES)) return false;
  object.read((field) => {
    const spec = field.at('spec');
    const renewedAt = spec.at('renewTime').time();
    const [isHeld, durationMs] = [
      spec.at('holderIdentity').text() !== '',
      1000 * spec.at('leaseDurationSeconds').integer(),
    ];
    if (renewedAt !== undefined) leases.set(readIdentity(field, true).key, { renewedAt, isHeld, durationMs });
  });
  return true;
}

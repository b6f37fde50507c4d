// Who last wrote a field, as the API server records it in `metadata.managedFields`.
import { type Field, type JsonObject, isObject, valueAt } from '../../util/field.ts';

export interface Write {
  /** By default the start of the client's User-Agent, such as kubectl-taint. */
  readonly manager: string;
  /** When that manager last changed any of its fields. */
  readonly at: number | undefined;
}

export const TAINTS_FIELD = ['f:spec', 'f:taints'] as const;
export const CORDON_FIELD = ['f:spec', 'f:unschedulable'] as const;
export const LABELS_FIELD = ['f:metadata', 'f:labels'] as const;
export const NOMINATION_FIELD = ['f:status', 'f:nominatedNodeName'] as const;

/** berth's User-Agent, and so its name as a manager. */
export const BERTH_MANAGER = 'berth';

/** A write by kubectl is somebody's decision. */
export function isByHand({ manager }: Write): boolean {
  return /^kubectl(?:-|$)/.test(manager);
}

export interface KeysWrite extends Write {
  /** Those of the field's keys that the manager owns. */
  readonly keys: readonly string[];
}

/** The latest first. */
export function writesOf(field: readonly string[], metadata: Field): KeysWrite[] {
  return metadata
    .at('managedFields')
    .items()
    .flatMap((entry) => {
      const owned = valueAt(entry.at('fieldsV1').value, field);
      if (!isObject(owned)) return [];
      const keys = Object.keys(owned).flatMap((key) => (key.startsWith('f:') ? key.slice(2) : []));
      return { manager: entry.at('manager').text(), at: entry.at('time').time(), keys };
    })
    .toSorted((a, b) => (b.at ?? 0) - (a.at ?? 0));
}

/** Undefined if nobody has, or the object comes without the record, as in most dumps. */
export function lastWriteOf(field: readonly string[], metadata: Field): KeysWrite | undefined {
  return writesOf(field, metadata)[0];
}

/** The entry of `managedFields` that is read back as this write. */
export function entryOfWrite([part, field]: readonly [string, string], { manager, at, keys }: KeysWrite): JsonObject {
  const owned = Object.fromEntries(keys.map((key) => [`f:${key}`, {}]));
  return {
    manager,
    time: at === undefined ? undefined : new Date(at).toISOString(),
    fieldsV1: { [part]: { [field]: owned } },
  };
}

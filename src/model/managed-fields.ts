// Who last wrote a field, as the API server records it in `metadata.managedFields`.
import { type Field, valueAt } from '../util/field.ts';

export interface Write {
  /** By default the start of the client's User-Agent, such as kubectl-taint. */
  readonly manager: string;
  /** When that manager last changed any of its fields. */
  readonly at: number | undefined;
}

export const TAINTS_FIELD = ['f:spec', 'f:taints'] as const;
export const NOMINATION_FIELD = ['f:status', 'f:nominatedNodeName'] as const;

/** berth's User-Agent, and so its name as a manager. */
export const BERTH_MANAGER = 'berth';

/** Undefined if nobody has, or the object comes without the record, as in most dumps. */
export function lastWriteOf(field: readonly string[], metadata: Field): Write | undefined {
  return metadata
    .at('managedFields')
    .items()
    .filter((entry) => valueAt(entry.at('fieldsV1').value, field) !== undefined)
    .map((entry) => ({ manager: entry.at('manager').text(), at: entry.at('time').time() }))
    .toSorted((a, b) => (b.at ?? 0) - (a.at ?? 0))[0];
}

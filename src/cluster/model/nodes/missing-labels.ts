// The API server records when a label is set, but not when it is removed. So `rebalance --apply` notes on the node
// when it first missed one.
import { NO_ENTRIES } from '../../../util/collections.ts';
import { Field } from '../../../util/field.ts';
import type { Node } from './node.ts';

export const MISSING_LABELS_ANNOTATION = 'berth/missing-labels';

/** Label key to a time. An annotation that is not berth's counts as none. */
export function missingSince({ annotations }: Node): ReadonlyMap<string, number | undefined> {
  const text = annotations.get(MISSING_LABELS_ANNOTATION);
  try {
    return text === undefined ? NO_ENTRIES : Field.root(JSON.parse(text)).map((since) => since.time());
  } catch {
    return NO_ENTRIES;
  }
}

/** Null, which removes the annotation, if no label is missing. */
export function formatMissing(since: ReadonlyMap<string, number | undefined>): string | null {
  const entries = Array.from(since, ([key, time = 0]) => [key, new Date(time).toISOString()]);
  return entries.length === 0 ? null : JSON.stringify(Object.fromEntries(entries));
}

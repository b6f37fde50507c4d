import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';

const MORE = 200;

interface SomeProps<T> {
  readonly of: readonly T[];
  readonly first: number;
  /** How many there are, if berth sent only some. */
  readonly count?: number;
  readonly children: (shown: readonly T[]) => ComponentChildren;
}

/** The first items of a list. It says how many are left out, and shows them when asked. */
export function Some<T>({ of: items, first, count = items.length, children }: SomeProps<T>): VNode {
  const [limit, setLimit] = useState(first);
  const left = items.length - limit;
  return (
    <>
      {children(items.slice(0, limit))}
      {items.length > first && (
        <button type="button" class="more" onClick={() => setLimit(left > 0 ? limit + MORE : first)}>
          {left > MORE ? `Show ${MORE} more of ${left}` : left > 0 ? `Show ${left} more` : 'Show fewer'}
        </button>
      )}
      {left <= 0 && count > items.length && (
        <p class="soft">And {count - items.length} more. The command lists all with -o json.</p>
      )}
    </>
  );
}

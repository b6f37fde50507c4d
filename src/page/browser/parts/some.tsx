import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { currentEntry } from '../history.ts';

const MORE = 200;

interface SomeProps<T> {
  /** Tells it from the view's other lists, so that it is as long again after Back. */
  readonly id: string;
  readonly of: readonly T[];
  readonly first: number;
  /** How many there are, if berth sent only some. */
  readonly count?: number;
  readonly children: (shown: readonly T[]) => ComponentChildren;
}

/** The first items of a list. It says how many are left out, and shows them when asked. */
export function Some<T>({ id, of: items, first, count = items.length, children }: SomeProps<T>): VNode {
  const [limit, setLimit] = useState(() => currentEntry().limits.get(id) ?? first);
  const show = (most: number): void => {
    currentEntry().limits.set(id, most);
    setLimit(most);
  };
  const left = items.length - limit;
  return (
    <>
      {children(items.slice(0, limit))}
      {items.length > first && (
        <button type="button" class="more" onClick={() => show(left > 0 ? limit + MORE : first)}>
          {left > MORE ? `Show ${MORE} more of ${left}` : left > 0 ? `Show ${left} more` : 'Show fewer'}
        </button>
      )}
      {left <= 0 && count > items.length && (
        <p class="soft">And {count - items.length} more. The command lists all with -o json.</p>
      )}
    </>
  );
}

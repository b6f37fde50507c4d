import type { ComponentChildren, VNode } from 'preact';
import { useAge } from '../use-age.ts';
import type { Answer } from '../use-answer.ts';
import { Warnings } from './warnings.tsx';

/** Older than this, an answer says its age. */
const CURRENT_MS = 8000;

export function Panel({ title, children }: { readonly title: string; readonly children: ComponentChildren }): VNode {
  return (
    <section aria-label={title} tabIndex={-1}>
      <h2>{title}</h2>
      {children}
    </section>
  );
}

/** The counting of seconds redraws only this line. */
function Staleness({ at, error }: Pick<Answer<unknown>, 'at' | 'error'>): VNode | null {
  const age = useAge(at, error === undefined ? CURRENT_MS : 0);
  if (error !== undefined)
    return <p class="bad">{age === undefined ? error : `Not current: ${error}. This is from ${age} ago.`}</p>;
  return age === undefined ? null : <p class="age soft">This is from {age} ago.</p>;
}

interface AnsweredProps<T> {
  readonly answer: Answer<T>;
  readonly children: (data: T) => ComponentChildren;
}

/** Shows an answer, and says so if it is still to come, old, or in doubt. */
export function Answered<T>({ answer: { data, at, error }, children }: AnsweredProps<T>): VNode {
  return (
    <>
      <Staleness at={at} error={error} />
      {data === undefined && error === undefined && (
        <p class="soft" role="status">
          Loading…
        </p>
      )}
      {data !== undefined && (
        <div class={error === undefined ? 'answer' : 'answer stale'}>
          {children(data)}
          <Warnings of={data.warnings} />
        </div>
      )}
    </>
  );
}

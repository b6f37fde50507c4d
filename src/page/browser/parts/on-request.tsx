import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { currentEntry } from '../history.ts';

/** On a cluster with more pods than this, work on all of them is costly. */
export const MOST_PODS_UNASKED = 2000;

interface OnRequestProps {
  readonly label: string;
  readonly isCheap: boolean;
  readonly children: ComponentChildren;
}

/** Costly work starts only when it is asked for. */
export function OnRequest({ label, isCheap, children }: OnRequestProps): VNode {
  const { asked } = currentEntry();
  const [isAsked, setAsked] = useState(asked.has(label));
  const ask = (): void => {
    asked.add(label);
    setAsked(true);
  };
  if (isAsked || isCheap) return <>{children}</>;
  return (
    <button type="button" onClick={ask}>
      {label}
    </button>
  );
}

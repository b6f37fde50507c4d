import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';

/** On a large cluster such work waits its turn behind every call of kube-scheduler's. */
export const LONG_TIMEOUT_MS = 900_000;

interface OnRequestProps {
  readonly label: string;
  readonly isCheap: boolean;
  readonly children: ComponentChildren;
}

/** Costly work starts only when it is asked for. */
export function OnRequest({ label, isCheap, children }: OnRequestProps): VNode {
  const [isAsked, setAsked] = useState(false);
  if (isAsked || isCheap) return <>{children}</>;
  return (
    <button type="button" onClick={() => setAsked(true)}>
      {label}
    </button>
  );
}

// Back and Forward return to a view as it was left. The browser cannot do that itself, as answers come only later.
import { useEffect } from 'preact/hooks';
import { entryOf } from '../../util/collections.ts';

/** After this long a view is as tall as it will get. */
const RESTORE_MS = 10_000;

interface Left {
  scrollY: number;
  /** How many items each list showed. */
  readonly limits: Map<string, number>;
  /** The labels of the costly work that was asked for. */
  readonly asked: Set<string>;
}

const entries = new Map<unknown, Left>();

/** What is known of the current entry of the history. */
export function currentEntry(): Left {
  if (history.state === null) history.replaceState(Math.random(), '');
  return entryOf(entries, history.state, () => ({ scrollY: 0, limits: new Map(), asked: new Set<string>() }));
}

export function useScrollRestoration(): void {
  useEffect(() => {
    history.scrollRestoration = 'manual';
    let goal: { readonly y: number; readonly until: number } | undefined;
    const approach = (): void => {
      if (goal && Date.now() < goal.until) scrollTo(0, goal.y);
    };
    const listening = new AbortController();
    const on = (type: string, listener: () => void): void =>
      addEventListener(type, listener, { signal: listening.signal });
    on('hashchange', () => {
      const { scrollY: y } = currentEntry();
      goal = y > 0 ? { y, until: Date.now() + RESTORE_MS } : undefined;
      scrollTo(0, y);
    });
    on('scroll', () => {
      if (!goal || Date.now() > goal.until) currentEntry().scrollY = scrollY;
    });
    for (const type of ['wheel', 'keydown', 'pointerdown']) on(type, () => (goal = undefined));
    const growth = new ResizeObserver(approach);
    growth.observe(document.body);
    return () => {
      listening.abort();
      growth.disconnect();
    };
  }, []);
}

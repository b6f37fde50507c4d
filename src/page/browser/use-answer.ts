// Asks berth a question, and again for as long as the answer is on the screen.
import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import type { Waiver } from '../../analysis/rebalance/waivers.ts';

const REFRESH_MS = 2000;
/** A connection may die without a word. */
const TIMEOUT_MS = 120_000;

export interface Answer<T> {
  /** The last that berth gave to this very question. */
  readonly data?: T & { readonly warnings?: readonly string[] };
  /** When berth began to work it out, by the browser's clock. */
  readonly at?: number;
  /** Why the latest attempt failed. */
  readonly error?: string;
}

async function ask<T>(url: string, earlier: Answer<T>, signal: AbortSignal): Promise<Answer<T>> {
  try {
    const response = await fetch(url, { signal });
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- the server builds it from the same types
    const data = (await response.json()) as T & { readonly Error?: string; readonly warnings?: readonly string[] };
    if (response.ok) return { data, at: Date.now() - 1000 * Number(response.headers.get('age')) };
    const error = data.Error ?? `status ${response.status}`;
    return response.status === 404 ? { error } : { ...earlier, error };
  } catch {
    return { ...earlier, error: 'berth does not answer' };
  }
}

/** Moving an element, as a new order does, takes the focus from it. If it is gone, its panel gets the focus. */
function useKeptFocus(): void {
  const focused = document.activeElement;
  const panel = focused?.closest('section');
  useLayoutEffect(() => {
    const heir = focused?.isConnected ? focused : panel;
    if (heir instanceof HTMLElement && document.activeElement === document.body) heir.focus({ preventScroll: true });
  });
}

interface AnswerOptions {
  readonly name?: string;
  readonly waivers?: readonly Waiver[];
  readonly timeoutMs?: number;
}

export function useAnswer<T>(
  path: string,
  { name = '', waivers = [], timeoutMs = TIMEOUT_MS }: AnswerOptions = {},
): Answer<T> {
  const query = new URLSearchParams([
    ...(name === '' ? [] : [['name', name]]),
    ...waivers.map((each) => [each, 'true']),
  ]);
  const url = query.size === 0 ? `ui/${path}` : `ui/${path}?${query.toString()}`;
  const [latest, setLatest] = useState<{ readonly url: string; readonly answer: Answer<T> }>();
  useKeptFocus();
  useEffect(() => {
    const left = new AbortController();
    async function keepAsking(): Promise<void> {
      for (let answer: Answer<T> = {}; !left.signal.aborted;) {
        answer = await ask(url, answer, AbortSignal.any([left.signal, AbortSignal.timeout(timeoutMs)]));
        if (!left.signal.aborted) setLatest({ url, answer });
        await new Promise((resolve) => setTimeout(resolve, REFRESH_MS));
        // A tab that nobody sees gets no frames, and so costs berth nothing.
        await new Promise(requestAnimationFrame);
      }
    }
    void keepAsking();
    return () => left.abort();
  }, [url, timeoutMs]);
  return latest?.url === url ? latest.answer : {};
}

/** On a large cluster such work takes minutes. */
const LONG_TIMEOUT_MS = 900_000;
/** By path and waivers, so there are only a few. */
const longAnswers = new Map<string, Answer<unknown>>();

/** The last answer outlives its view, so that Back shows it at once, with its age. */
export function useLongAnswer<T>(path: string, waivers: readonly Waiver[] = []): Answer<T> {
  const key = [path, ...waivers].join();
  const answer = useAnswer<T>(path, { waivers, timeoutMs: LONG_TIMEOUT_MS });
  if (answer.data) longAnswers.set(key, answer);
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- one path always has one type
  return (answer.data ?? answer.error) ? answer : ((longAnswers.get(key) as Answer<T> | undefined) ?? answer);
}

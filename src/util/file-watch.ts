import { messageOf } from './errors.ts';
import { pause } from './timers.ts';

const POLL_MS = 500;
const SETTLE_MS = 200;
/** Between forced reads, so that a burst of them leaves the CPU to other work. */
const REST_MS = 200;

export interface FileWatch {
  /** Reads at once, and reports even what has not changed. Calls that follow closely share one later read. */
  force(): Promise<void>;
}

/**
 * Reports when what `read` gives has changed and then held still, so that a half-written file is not taken.
 * It polls content, because file events miss the symlink swap of a ConfigMap or Secret volume.
 */
export function watchContent(
  initial: string,
  read: () => Promise<string>,
  onChange: (content: string | Error) => void,
  signal: AbortSignal,
): FileWatch {
  const look = (): Promise<string | Error> => read().catch((error: unknown) => new Error(messageOf(error)));
  let reported = initial;
  const report = (content: string | Error): void => {
    reported = String(content);
    onChange(content);
  };

  async function poll(): Promise<void> {
    let previous = initial;
    let unsettled = 0;
    while (!signal.aborted) {
      await pause(previous === reported ? POLL_MS : SETTLE_MS, signal);
      const content = await look();
      unsettled = String(content) === reported ? 0 : unsettled + 1;
      // A file that never holds still is taken as it is, now and then.
      if (unsettled > 0 && (String(content) === previous || unsettled >= 5)) {
        report(content);
        unsettled = 0;
      }
      previous = String(content);
    }
  }
  void poll();

  let rested: Promise<void> = Promise.resolve();
  let due: Promise<void> | undefined;
  const force = (): Promise<void> => {
    if (due) return due;
    due = rested.then(async () => {
      due = undefined;
      report(await look());
    });
    const rest = (): Promise<void> => pause(REST_MS, signal);
    rested = due.then(rest, rest);
    return due;
  };
  return { force };
}

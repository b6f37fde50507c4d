// Runs `check` now and then, for the gauge of violations and the page.
import { type CheckReport, checkInSteps } from '../../analysis/check/check.ts';
import { lastingFilters } from '../../analysis/check/enforcement.ts';
import type { Policy } from '../../scheduling/policy/policy.ts';
import type { Schedulers } from '../../scheduling/policy/schedulers.ts';
import type { Background } from '../../util/background.ts';
import { increment } from '../../util/collections.ts';
import { restAfter } from '../../util/steps.ts';
import type { Handle } from '../handle.ts';

const LOOK_EVERY_MS = 1000;
const LEAST_REST_MS = 10_000;
/** On a large cluster it rests for longer, so that checking takes at most 2% of berth's time. */
const PARTS_OF_TIME = 50;

export class Checker {
  /** Undefined until the first check has ended. */
  latest: { readonly report: CheckReport; readonly at: number } | undefined;
  readonly #handle: Pick<Handle, 'cluster' | 'informers' | 'now' | 'pause'>;
  readonly #schedulers: () => Schedulers;
  readonly #background: Background;

  constructor(
    handle: Pick<Handle, 'cluster' | 'informers' | 'now' | 'pause'>,
    schedulers: () => Schedulers,
    background: Background,
  ) {
    this.#handle = handle;
    this.#schedulers = schedulers;
    this.#background = background;
  }

  /** Rule name to the number of pods that break it. */
  counts(): Map<string, number> {
    if (!this.latest) return new Map();
    const { profiles, fallback } = this.#schedulers().policy;
    const counts = new Map([fallback, ...profiles].flatMap(lastingFilters).map(({ name }) => [name, 0]));
    for (const { rule } of this.latest.report.violations) increment(counts, rule);
    return counts;
  }

  async run(signal: AbortSignal): Promise<void> {
    const { cluster, informers, now, pause } = this.#handle;
    let [checked, restUntil]: [Policy | undefined, number] = [undefined, 0];
    for (; !signal.aborted; await pause(LOOK_EVERY_MS, signal)) {
      const [schedulers, at] = [this.#schedulers(), now()];
      if ((schedulers.policy === checked && at < restUntil) || informers?.problem() !== undefined) continue;
      const steps = checkInSteps(schedulers, undefined, { cluster, now: at });
      const { value: report, busyMs } = await this.#background.run(steps);
      this.latest = { report, at };
      [checked, restUntil] = [schedulers.policy, now() + restAfter(busyMs, LEAST_REST_MS, PARTS_OF_TIME)];
    }
  }
}

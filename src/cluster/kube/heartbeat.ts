// A watch of a quiet cluster may say nothing for a minute, just like one of an API server that hangs. A small request
// every few seconds tells the two apart.
import type { Clock } from '../../util/timers.ts';
import type { ApiClient } from './api-client.ts';
import { ApiError } from './api-error.ts';

const ASK_EVERY_MS = 2000;
const LONGEST_SILENCE_MS = 5000;

export class Heartbeat {
  readonly #api: Pick<ApiClient, 'list'>;
  readonly #clock: Clock;
  #answeredAt = Infinity;

  constructor(api: Pick<ApiClient, 'list'>, clock: Clock) {
    this.#api = api;
    this.#clock = clock;
  }

  /** When the API server last answered, if that is too long ago. */
  get silentSince(): number | undefined {
    return this.#clock.now() - this.#answeredAt > LONGEST_SILENCE_MS ? this.#answeredAt : undefined;
  }

  /** `onReturn` hears of the first answer after a silence, and when that began. */
  async run(signal: AbortSignal, onReturn: (silentSince: number) => void): Promise<void> {
    const { now, pause } = this.#clock;
    for (this.#answeredAt = now(); ;) {
      await pause(ASK_EVERY_MS, signal);
      if (signal.aborted) return;
      const hasAnswered = await this.#api
        .list({ path: '/version', timeoutMs: LONGEST_SILENCE_MS, lane: 'informers', signal })
        .then(
          () => true,
          // A 5xx may be a load balancer's.
          (error: unknown) => error instanceof ApiError && error.status < 500,
        );
      if (!hasAnswered) continue;
      const { silentSince } = this;
      this.#answeredAt = now();
      if (silentSince !== undefined) onReturn(silentSince);
    }
  }
}

import { NO_ENTRIES } from '../../util/collections.ts';
import { messageOf } from '../../util/errors.ts';
import type { Runtime } from '../../util/telemetry/runtime.ts';
import { pause } from '../../util/timers.ts';
import type { Cluster } from '../cache/cluster.ts';
import type { ApiClient } from '../kube/api-client.ts';
import type { LoadSettings } from './load-settings.ts';
import { sampleLoad } from './sample.ts';

const TICK_MS = 100;

/** Polls node load in the background, for as long as the policy uses it. No verb waits for it. */
export class LoadPoller {
  readonly #cluster: Cluster;
  readonly #api: ApiClient | undefined;
  readonly #runtime: Runtime;
  #settings: LoadSettings | undefined;
  /** The time of the newest sample, or of the first poll until there is one. */
  #newest = 0;
  /** What the last poll warned of, which the next does not repeat. */
  #warned: ReadonlySet<string> = new Set();

  constructor(cluster: Cluster, api: ApiClient | undefined, runtime: Runtime) {
    this.#cluster = cluster;
    this.#api = api;
    this.#runtime = runtime;
  }

  /** The source in use, with the age of its newest sample in seconds. */
  ages(now: number): [string, number][] {
    if (!this.#settings) return [];
    return [[this.#settings.prometheus ? 'prometheus' : 'metrics-api', (now - this.#newest) / 1000]];
  }

  async run(wanted: () => LoadSettings | undefined, signal: AbortSignal): Promise<void> {
    const { now } = this.#runtime;
    let due = 0;
    while (!signal.aborted) {
      const settings = wanted();
      if (settings !== this.#settings) due = 0;
      if (!this.#settings) this.#newest = now();
      this.#settings = settings;
      if (!settings) {
        this.#cluster.load = NO_ENTRIES;
      } else if (now() >= due) {
        due = now() + settings.interval;
        await this.#poll(settings);
      }
      await pause(TICK_MS, signal);
    }
  }

  /** After a failure the old samples stay until they expire. */
  async #poll(settings: LoadSettings): Promise<void> {
    const { now, log, metrics } = this.#runtime;
    const warnings = new Set<string>();
    try {
      const samples = await sampleLoad(settings, this.#cluster, this.#api, now(), (each) => warnings.add(each));
      this.#cluster.load = samples;
      this.#newest = [...samples.values()].reduce((newest, { sampledAt }) => Math.max(newest, sampledAt), 0);
      metrics.count('load_polls_total', 'ok');
    } catch (error) {
      warnings.add(`cannot read node load: ${messageOf(error)}`);
      metrics.count('load_polls_total', 'error');
    }
    for (const warning of warnings) if (!this.#warned.has(warning)) log.warn(warning);
    this.#warned = warnings;
  }
}

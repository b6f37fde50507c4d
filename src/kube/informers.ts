import type { Cluster } from '../cache/cluster.ts';
import { KINDS } from '../model/kinds.ts';
import type { Runtime } from '../telemetry/runtime.ts';
import type { ApiClient } from './api-client.ts';
import { Watcher } from './reflector.ts';

/** Keeps every kind that the rules read in step with the API server. */
export class Mirror {
  readonly watchers: readonly Watcher[];

  constructor(api: ApiClient, cluster: Cluster, runtime: Runtime) {
    this.watchers = KINDS.map((info) => new Watcher(info, api, cluster, runtime));
  }

  /** Resolves once every kind is listed and watched. */
  async start(signal: AbortSignal): Promise<void> {
    await Promise.all(
      this.watchers.map(
        (watcher) => new Promise<void>((resolve, reject) => void watcher.run(signal, resolve).then(resolve, reject)),
      ),
    );
  }

  /** Why berth cannot be relied on, if it cannot. */
  problem(now: number): string | undefined {
    for (const watcher of this.watchers) {
      const problem = watcher.problem(now);
      if (problem !== undefined) return problem;
    }
    return undefined;
  }
}

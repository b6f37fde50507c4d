import type { Cluster } from '../cache/cluster.ts';
import { KINDS } from '../model/kinds.ts';
import type { Runtime } from '../telemetry/runtime.ts';
import type { ApiClient } from './api-client.ts';
import { Reflector } from './reflector.ts';

/** Keeps every kind that the rules read in step with the API server. */
export class Informers {
  readonly reflectors: readonly Reflector[];

  constructor(api: ApiClient, cluster: Cluster, runtime: Runtime) {
    this.reflectors = KINDS.map((info) => new Reflector(info, api, cluster, runtime));
  }

  /** Resolves once every kind is listed and watched. */
  async start(signal: AbortSignal): Promise<void> {
    await Promise.all(
      this.reflectors.map(
        (reflector) =>
          new Promise<void>((resolve, reject) => void reflector.run(signal, resolve).then(resolve, reject)),
      ),
    );
  }

  /** Why berth cannot be relied on, if it cannot. */
  problem(now: number): string | undefined {
    for (const reflector of this.reflectors) {
      const problem = reflector.problem(now);
      if (problem !== undefined) return problem;
    }
    return undefined;
  }
}

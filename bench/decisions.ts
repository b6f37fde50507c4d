// Times decisions as kube-scheduler makes them: filter, then prioritize, on a rotating sample of 500 node names.
import { Client } from 'undici';
import { pod, times } from '../test/support/objects.ts';
import { WORKLOADS, nodeName } from './fleet.ts';

const SAMPLE = 500;

export function quantile(samples: readonly number[], share: number): number {
  return samples.toSorted((a, b) => a - b)[Math.floor(samples.length * share)] ?? Number.NaN;
}

export function summary(samples: readonly number[]): string {
  return `p50 ${quantile(samples, 0.5).toFixed(2)} ms, p99 ${quantile(samples, 0.99).toFixed(2)} ms`;
}

/** The pod joins a running application, so that its rules have pods to match. */
export function callFor(workload: string, round: number, nodeCount: number): string {
  const app = `app-${round % 300}`;
  const Pod = pod(`new-${round % 50}`, { labels: { app }, ...WORKLOADS[workload]?.(app) });
  return JSON.stringify({
    Pod,
    Nodes: null,
    NodeNames: times(SAMPLE, (index) => nodeName((round * SAMPLE + index) % nodeCount)),
  });
}

export class Timer {
  readonly #client: Client;

  constructor(url: string) {
    this.#client = new Client(url);
  }

  /** In milliseconds. */
  async decide(body: string): Promise<number> {
    const start = performance.now();
    for (const path of ['/filter', '/prioritize']) {
      const answer = await (await this.#client.request({ method: 'POST', path, body })).body.text();
      if (!answer.includes('compute.internal')) throw new Error(`${path} answered ${answer.slice(0, 200)}`);
    }
    return performance.now() - start;
  }

  /** Decides, one pod after another, until `work` is done. */
  async during(work: Promise<unknown>, nodeCount: number): Promise<number[]> {
    const state = { done: false };
    const samples: number[] = [];
    const finished = work.finally(() => (state.done = true));
    while (!state.done) samples.push(await this.decide(callFor('soft', samples.length, nodeCount)));
    await finished;
    return samples;
  }
}

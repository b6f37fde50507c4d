import { getHeapStatistics } from 'node:v8';
import type { FastifyInstance } from 'fastify';
import type { LivePolicy } from '../config/policy-file.ts';
import type { Handle } from '../extender/handle.ts';
import type { Informers } from '../kube/informers.ts';
import { KINDS } from '../model/kinds.ts';
import type { LoadPoller } from '../node-load/poller.ts';
import type { MetricsRegistry, Readings } from '../telemetry/metrics.ts';

export interface Observed {
  readonly version: string;
  readonly handle: Handle;
  readonly informers: Informers | undefined;
  readonly policy: LivePolicy;
  readonly load: LoadPoller;
}

function readGauges({ version, handle, informers, policy, load }: Observed): Readings {
  const { cluster, live } = handle;
  const now = handle.now();
  const heap = getHeapStatistics();
  const heldBack = live?.waiting.all().filter(({ adopted }) => !adopted) ?? [];
  return {
    build_info: [[version, 1]],
    ready: handle.problem() === undefined ? 1 : 0,
    cache_size: KINDS.map(({ kind }) => [kind, cluster.storeOf(kind).size]),
    cache_staleness_seconds: (informers?.reflectors ?? []).flatMap(({ info, heardAt }) =>
      heardAt === undefined ? [] : [[info.kind, (now - heardAt) / 1000] as const],
    ),
    holds: cluster.placements.held.size,
    bindings_in_doubt: live?.binder.inDoubt ?? 0,
    waiting_pods: heldBack.length,
    longest_wait_seconds: heldBack.reduce((longest, { since }) => Math.max(longest, now - since), 0) / 1000,
    policy_info: [[policy.current.hash, 1]],
    policy_last_reload_successful: policy.problem === undefined ? 1 : 0,
    load_sample_age_seconds: load.ages(now),
    resident_memory_bytes: process.memoryUsage.rss(),
    heap_used_bytes: heap.used_heap_size,
    heap_limit_bytes: heap.heap_size_limit,
  };
}

export function addHealth(app: FastifyInstance, observed: Observed, metrics: MetricsRegistry): void {
  app.get('/healthz', () => 'ok\n');
  app.get('/readyz', (_request, reply) => {
    const problem = observed.handle.problem();
    return reply.code(problem === undefined ? 200 : 503).send(`${problem ?? 'ok'}\n`);
  });
  app.get('/metrics', async (_request, reply) =>
    reply.type(metrics.contentType).send(await metrics.render(readGauges(observed))),
  );
}

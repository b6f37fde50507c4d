import { getHeapStatistics } from 'node:v8';
import type { FastifyPluginCallback, FastifyReply } from 'fastify';
import type { Informers } from '../../../cluster/kube/informers.ts';
import { KINDS } from '../../../cluster/model/kinds.ts';
import { DEFAULT_SCHEDULER, type Pod, isBehindPolicyGate } from '../../../cluster/model/pods/pod.ts';
import type { LoadPoller } from '../../../cluster/node-load/poller.ts';
import type { LivePolicy } from '../../../config/policy-file.ts';
import { startFailures } from '../../../scheduling/rules/extra/failing-node.ts';
import { largest } from '../../../util/collections.ts';
import type { MetricsRegistry, Readings } from '../../../util/telemetry/metrics.ts';
import type { Handle } from '../../handle.ts';
import { pendingPodsOf } from '../../pending-pods.ts';
import { isHeldBack } from '../../requeue/state.ts';
import type { Checker } from '../checker.ts';
import type { WebhookServer } from '../webhook-server.ts';

export interface Observed {
  readonly version: string;
  readonly handle: Handle;
  readonly informers: Informers | undefined;
  readonly policy: LivePolicy;
  readonly load: LoadPoller;
  readonly checker: Checker;
  readonly webhook: Pick<WebhookServer, 'hasCertificate'> | undefined;
  readonly metrics: MetricsRegistry;
}

/** A pod with device claims may wait outside the queue, unmarked, until they exist. */
function untriedPods(handle: Handle): Pod[] {
  const { attempts, schedulers } = handle;
  const knowsSchedulers = schedulers().names.length > 0;
  return pendingPodsOf(handle).filter(
    ({ uid, schedulerName, unschedulable, gates, deviceClaims }) =>
      (knowsSchedulers || schedulerName === DEFAULT_SCHEDULER) &&
      !unschedulable &&
      gates.length + deviceClaims.length === 0 &&
      !attempts?.get(uid),
  );
}

function readGauges({ version, handle, informers, policy, load, checker, webhook }: Observed): Readings {
  const { cluster, binder, unschedulable } = handle;
  const now = handle.now();
  const heap = getHeapStatistics();
  const heldBack = unschedulable?.all().filter(({ state }) => isHeldBack(state)) ?? [];
  const gated = pendingPodsOf(handle).filter(isBehindPolicyGate);
  const waitStarts = [...heldBack.map(({ since }) => since), ...gated.map(({ waitingSince = now }) => waitingSince)];
  const untried = untriedPods(handle).map(({ waitingSince = now }) => waitingSince);
  const longestWait = (starts: readonly number[]): number => largest(starts.map((since) => now - since)) / 1000;
  return {
    build_info: [[version, 1]],
    ready: informers?.problem() === undefined ? 1 : 0,
    cache_size: KINDS.map(({ kind }) => [kind, cluster.storeOf(kind).size]),
    cache_staleness_seconds: (informers?.reflectors ?? []).flatMap(({ info, heardAt }) =>
      heardAt === undefined ? [] : [[info.kind, (now - heardAt) / 1000] as const],
    ),
    holds: cluster.placements.assumed().length,
    bindings_in_doubt: binder?.inDoubt ?? 0,
    waiting_pods: heldBack.length,
    gated_pods: gated.length,
    waiting_groups: handle.groups?.waitingGroups ?? 0,
    partial_groups: handle.groupRounds?.partial.count ?? 0,
    held_nodes: handle.groups?.currentHold?.nodes.size ?? 0,
    longest_wait_seconds: longestWait(waitStarts),
    untried_pods: untried.length,
    untried_wait_seconds: longestWait(untried),
    violations: checker.counts(),
    failing_nodes: startFailures({ cluster, now }).size,
    webhook_ready: (webhook?.hasCertificate() ?? true) ? 1 : 0,
    policy_info: [[policy.current.hash, 1]],
    policy_last_reload_successful: policy.problem === undefined ? 1 : 0,
    load_sample_age_seconds: load.ages(now),
    resident_memory_bytes: process.memoryUsage.rss(),
    heap_used_bytes: heap.used_heap_size,
    heap_limit_bytes: heap.heap_size_limit,
  };
}

function answerProbe(reply: FastifyReply, problem: string | undefined): FastifyReply {
  return reply.code(problem === undefined ? 200 : 503).send(`${problem ?? 'ok'}\n`);
}

export const health: FastifyPluginCallback<Observed> = (app, observed, done) => {
  const { handle, informers, metrics } = observed;
  app.get('/healthz', () => 'ok\n');
  // For the liveness probe of a kube-scheduler in the same pod, whose restart gives up the lease.
  app.get('/healthz/scheduler', (_request, reply) => {
    const problem = informers?.problemOfItsOwn();
    // The kubelet reports only the status code.
    if (problem !== undefined) handle.log.warn(`failing kube-scheduler's liveness probe: ${problem}`);
    return answerProbe(reply, problem);
  });
  app.get('/readyz', async (_request, reply) => answerProbe(reply, await informers?.problemAfterCatchUp()));
  app.get('/metrics', async (_request, reply) =>
    reply.type(metrics.contentType).send(await metrics.render(readGauges(observed))),
  );
  done();
};

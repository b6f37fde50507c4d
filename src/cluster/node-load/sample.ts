import type { Warn } from '../../util/errors.ts';
import { Field } from '../../util/field.ts';
import type { Cluster, NodeUse } from '../cache/cluster.ts';
import type { ApiClient } from '../kube/api-client.ts';
import { readMilliList, roundUp } from '../model/resources/resources.ts';
import type { LoadSettings } from './load-settings.ts';
import { queryPrometheus } from './prometheus.ts';

const METRICS_API = '/apis/metrics.k8s.io/v1beta1/nodes';

type Samples = Map<string, NodeUse>;

function readNodeMetrics(list: unknown, cluster: Cluster, maxAge: number, now: number): Samples {
  const samples: Samples = new Map();
  for (const item of Field.root(list)
    .at('items')
    .list((each) => each, Infinity)) {
    const node = cluster.nodes.get(item.at('metadata').at('name').text());
    if (!node) continue;
    const usage = readMilliList(item.at('usage'));
    const share = (resource: 'cpu' | 'memory'): number | undefined =>
      usage.has(resource) && node.allocatable[resource] > 0
        ? roundUp(usage)[resource] / node.allocatable[resource]
        : undefined;
    const sampledAt = Math.min(now, item.at('timestamp').time() ?? now);
    samples.set(node.name, { cpu: share('cpu'), memory: share('memory'), sampledAt, expiresAt: sampledAt + maxAge });
  }
  return samples;
}

/** One poll. Throws if it yields nothing. */
export async function sampleLoad(
  { prometheus, timeout, maxAge }: LoadSettings,
  cluster: Cluster,
  api: ApiClient | undefined,
  now: number,
  warn: Warn,
): Promise<Samples> {
  const signal = AbortSignal.timeout(timeout);
  let samples: Samples = new Map();
  if (prometheus) {
    const { cpu, memory } = await queryPrometheus(prometheus, cluster, signal, warn);
    for (const name of [...cpu.keys(), ...memory.keys()]) {
      samples.set(name, { cpu: cpu.get(name), memory: memory.get(name), sampledAt: now, expiresAt: now + maxAge });
    }
  } else if (api) {
    samples = readNodeMetrics(await api.list({ path: METRICS_API, signal }), cluster, maxAge, now);
  } else {
    throw new Error('a snapshot has no metrics API');
  }
  if (samples.size > 0) return samples;
  throw new Error(
    `no sample names a node${prometheus ? `; check the queries and nodeLabel (${prometheus.nodeLabel})` : ''}`,
  );
}

import { RE2JS } from 're2js';
import { Agent, request } from 'undici';
import type { Cluster } from '../cache/cluster.ts';
import type { PrometheusSettings } from '../policy/load-settings.ts';
import { Field } from '../util/field.ts';
import { readBytes, readText } from '../util/text-file.ts';

/** Sums that go a little past 0..1 are rounding; more than this is a query in percent or bytes. */
const LARGEST_FRACTION = 1.5;

export interface Fractions {
  readonly cpu: ReadonlyMap<string, number>;
  readonly memory: ReadonlyMap<string, number>;
}

/** Returns a look-up from a label's value to the node that it names, by name or address, with or without a port. */
function nodeFinder(cluster: Cluster, nodePattern: string | undefined): (value: string) => string | undefined {
  const pattern = nodePattern === undefined ? undefined : RE2JS.compile(nodePattern);
  const byAddress = new Map<string, string>();
  for (const { name, object } of cluster.nodes.all())
    for (const address of object.addresses) byAddress.set(address, name);
  const find = (host: string): string | undefined => cluster.nodes.get(host)?.name ?? byAddress.get(host);
  return (value) => {
    const matcher = pattern?.matcher(value);
    const text = matcher ? (matcher.find() ? (matcher.group(1) ?? '') : '') : value;
    return find(text) ?? find(text.replace(/:\d+$/, '').replace(/^\[(.*)\]$/, '$1'));
  };
}

function readVector(status: number, text: string): readonly Field[] {
  if (!text.startsWith('{')) throw new Error(`Prometheus answered ${status}, and not in JSON`);
  const answer = Field.root(JSON.parse(text));
  if (answer.at('status').value !== 'success')
    throw new Error(`Prometheus answered ${status}: ${answer.at('error').text()}`);
  if (answer.at('data').at('resultType').value !== 'vector') throw new Error('the query must give an instant vector');
  return answer
    .at('data')
    .at('result')
    .list((series) => series, Infinity);
}

export async function queryPrometheus(
  settings: PrometheusSettings,
  cluster: Cluster,
  signal: AbortSignal,
): Promise<Fractions> {
  const { url, bearerTokenFile, caFile, nodeLabel, nodePattern, maxResponseBytes } = settings;
  const headers = bearerTokenFile ? { authorization: `Bearer ${(await readText(bearerTokenFile)).trim()}` } : {};
  const dispatcher = new Agent({ connect: caFile ? { ca: await readText(caFile) } : {} });
  const nodeOf = nodeFinder(cluster, nodePattern);

  async function fractions(query: string): Promise<Map<string, number>> {
    const target = new URL(url);
    target.pathname = `${target.pathname.replace(/\/$/, '')}/api/v1/query`;
    target.searchParams.set('query', query);
    const { statusCode, body } = await request(target, { dispatcher, headers, signal });
    const byNode = new Map<string, number>();
    for (const series of readVector(statusCode, (await readBytes(body, maxResponseBytes)).toString())) {
      const node = nodeOf(series.at('metric').at(nodeLabel).text());
      const value = Number(series.at('value').items()[1]?.text());
      if (node === undefined || !Number.isFinite(value)) continue;
      if (value > LARGEST_FRACTION)
        throw new Error(`a query gave ${value} for ${node}; it must give a fraction from 0 to 1`);
      byNode.set(node, Math.max(0, value, byNode.get(node) ?? 0));
    }
    return byNode;
  }

  try {
    const [cpu, memory] = await Promise.all([fractions(settings.cpuQuery), fractions(settings.memoryQuery)]);
    return { cpu, memory };
  } finally {
    await dispatcher.destroy();
  }
}

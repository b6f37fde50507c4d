import { RE2JS } from 're2js';
import type { Warn } from '../../util/errors.ts';
import { Field } from '../../util/field.ts';
import { loadUndici } from '../../util/network.ts';
import { readBytes, readText } from '../../util/text-file.ts';
import { someOf } from '../../util/text.ts';
import type { Cluster } from '../cache/cluster.ts';
import type { PrometheusSettings } from './load-settings.ts';

/** Sums that go a little past 0..1 are rounding. */
const LARGEST_FRACTION = 1.5;
const MOST_REDIRECTS = 10;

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

function readVector(status: number, text: string, warn: Warn): readonly Field[] {
  if (!text.startsWith('{')) throw new Error(`Prometheus answered ${status}, and not in JSON`);
  const answer = Field.root(JSON.parse(text));
  for (const warning of answer.at('warnings').texts()) warn(warning);
  if (answer.at('status').value !== 'success')
    throw new Error(`Prometheus answered ${status}: ${answer.at('error').text()}`);
  if (answer.at('data').at('resultType').value !== 'vector') throw new Error('the query must give an instant vector');
  return answer
    .at('data')
    .at('result')
    .list((series) => series, Infinity);
}

/** If most values are too large the unit is wrong, and the small ones are no fractions either. */
function onlyFractions(values: ReadonlyMap<string, number>, query: string, warn: Warn): Map<string, number> {
  const fractions = new Map([...values].filter(([, value]) => value <= LARGEST_FRACTION));
  const others = [...values.keys()].filter((node) => !fractions.has(node)).toSorted();
  const problem = `${query} gives more than ${LARGEST_FRACTION} for ${someOf(others)}; it must give a fraction from 0 to 1, not a percentage`;
  if (others.length > fractions.size) throw new Error(problem);
  if (others.length > 0) warn(`${problem}, so such a value counts as no sample`);
  return fractions;
}

export async function queryPrometheus(
  settings: PrometheusSettings,
  cluster: Cluster,
  signal: AbortSignal,
  warn: Warn,
): Promise<Fractions> {
  const { url, bearerTokenFile, caFile, nodeLabel, nodePattern, maxResponseBytes } = settings;
  const { Agent, interceptors, request } = await loadUndici();
  const headers = bearerTokenFile ? { authorization: `Bearer ${(await readText(bearerTokenFile)).trim()}` } : {};
  const connect = caFile ? { ca: await readText(caFile), allowPartialTrustChain: true } : {};
  // undici drops the token when a redirect leaves the origin.
  const dispatcher = new Agent({ connect }).compose(interceptors.redirect({ maxRedirections: MOST_REDIRECTS }));
  const nodeOf = nodeFinder(cluster, nodePattern);

  async function fractions(query: 'cpuQuery' | 'memoryQuery'): Promise<Map<string, number>> {
    const target = new URL(url);
    target.pathname = `${target.pathname.replace(/\/$/, '')}/api/v1/query`;
    target.searchParams.set('query', settings[query]);
    const { statusCode, body } = await request(target, { dispatcher, headers, signal });
    const text = (await readBytes(body, maxResponseBytes)).toString();
    const byNode = new Map<string, number>();
    for (const series of readVector(statusCode, text, (warning) => warn(`Prometheus warns of ${query}: ${warning}`))) {
      const node = nodeOf(series.at('metric').at(nodeLabel).text());
      const value = Number(series.at('value').items()[1]?.text());
      if (node === undefined || !Number.isFinite(value)) continue;
      byNode.set(node, Math.max(0, value, byNode.get(node) ?? 0));
    }
    return onlyFractions(byNode, query, warn);
  }

  try {
    const [cpu, memory] = await Promise.all([fractions('cpuQuery'), fractions('memoryQuery')]);
    return { cpu, memory };
  } finally {
    await dispatcher.destroy();
  }
}

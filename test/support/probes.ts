// Questions to a running berth: kube-scheduler's calls made by hand, and waits on what it reports.
import type { Explanation } from '../../src/analysis/diagnosis/explanation.ts';
import type { BerthClient } from './berth-client.ts';
import { type Manifest, pod } from './objects.ts';
import { until } from './processes.ts';

export interface FilterReply {
  readonly NodeNames?: readonly string[] | null;
  readonly Nodes?: { readonly items: readonly Manifest[] } | null;
  readonly FailedNodes?: Readonly<Record<string, string>>;
  readonly FailedAndUnresolvableNodes?: Readonly<Record<string, string>>;
  readonly Error?: string;
}

export function filter(server: BerthClient, Pod: Manifest, ...NodeNames: string[]): Promise<FilterReply> {
  return server.call<FilterReply>('filter', { Pod, NodeNames });
}

/** Resolves with the error, which is empty on success. */
export async function bind(server: BerthClient, { metadata }: Manifest, Node: string): Promise<string> {
  const call = { PodName: metadata.name, PodNamespace: metadata.namespace, PodUID: metadata.uid, Node };
  return (await server.call<{ Error: string }>('bind', call)).Error;
}

/** Whether berth finds this much cpu free on the node; undefined if it knows no such node. It holds nothing. */
export async function hasRoom(server: BerthClient, nodeName: string, cpu: string): Promise<boolean | undefined> {
  const { nodes } = await server.call<Explanation>('explain', { pod: pod('probe', { cpu }) });
  return nodes.find(({ name }) => name === nodeName)?.fits;
}

export async function untilMetric(server: BerthClient, series: string, value: number, seconds = 30): Promise<void> {
  await until(`${series} to be ${value}`, async () => (await server.metric(series)) === value, seconds);
}

export function untilLogged(server: BerthClient, text: string): Promise<string> {
  return until(`berth to log "${text}"`, () => server.lines.find((line) => line.includes(text)));
}

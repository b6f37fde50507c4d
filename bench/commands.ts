// What the commands cost on a large dump, from their start to their end.
import { createWriteStream } from 'node:fs';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { Field } from '../src/util/field.ts';
import { BERTH } from '../test/support/berth.ts';
import {
  type Manifest,
  ZONE,
  list,
  podTerm,
  policy,
  priorityClass,
  required,
  workload,
} from '../test/support/objects.ts';
import { Scratch, run } from '../test/support/processes.ts';
import { compareWithBruteForce } from '../test/support/small-cluster.ts';
import { bulk, nodeName, nodes, placedPod } from './fleet.ts';

const PODS_PER_NODE = 30;
const REPORT_USAGE = `data:text/javascript,process.on('exit', () => console.error(JSON.stringify(process.resourceUsage())))`;

const scratch = new Scratch();

async function writeDump(name: string, nodeCount: number, podAt: (index: number) => Manifest): Promise<string> {
  function* lines(): Generator<string> {
    yield `{"apiVersion":"v1","kind":"List","items":${JSON.stringify(nodes(nodeCount)).slice(0, -1)}`;
    for (let index = 0; index < PODS_PER_NODE * nodeCount; index++) yield `,\n${JSON.stringify(podAt(index))}`;
    yield ']}';
  }
  const path = join(scratch.path, name);
  await pipeline(lines, createWriteStream(path));
  return path;
}

/** `counted` names the list in the JSON whose length shows that the work was done. */
async function measure(title: string, counted: string, ...args: readonly string[]): Promise<void> {
  const { stdout, stderr } = await run(process.execPath, ['--import', REPORT_USAGE, BERTH, ...args, '-o', 'json']);
  if (stdout === '') throw new Error(stderr);
  const usage = Field.root(JSON.parse(stderr.trim().split('\n').at(-1) ?? ''));
  const seconds = (usage.at('userCPUTime').integer() + usage.at('systemCPUTime').integer()) / 1e6;
  const mib = Math.round(usage.at('maxRSS').integer() / 1024);
  const { length } = Field.root(JSON.parse(stdout))
    .at(counted)
    .list((item) => item, Infinity);
  console.log(`${title}: ${seconds.toFixed(1)} s of CPU, ${mib} MiB, ${length} ${counted}`);
}

export async function commands(): Promise<void> {
  const owned = (nodeCount: number) => (index: number) => placedPod(index, nodeCount, (owner) => ({ owner }));
  const small = await writeDump('small.json', 500, owned(500));
  const large = await writeDump('large.json', 5000, owned(5000));
  const simulate = (title: string, dump: string, ...args: readonly string[]): Promise<void> =>
    measure(title, 'placed', 'simulate', '--snapshot', dump, ...args);
  const apply = (title: string, dump: string, ...manifests: readonly Manifest[]): Promise<void> =>
    simulate(title, dump, '-f', scratch.write('manifests.json', list(manifests)));

  await simulate('only reading the dump', large);
  await simulate('drain a zone of 500 nodes', small, '--drain', `${ZONE}=zone-0`);
  await simulate('drain a zone of 5,000 nodes', large, '--drain', `${ZONE}=zone-0`);
  const affinity = { podAntiAffinity: required(podTerm('apart')) };
  await apply('10,000 replicas, one to a node', large, workload('Deployment', 'apart', 10_000, { affinity }));
  const urgent = workload('Deployment', 'urgent', 100, { cpu: '30', priorityClassName: 'urgent' });
  await apply('100 preempting pods', large, priorityClass('urgent', 1000), urgent);
  for (const count of [10_000, 20_000])
    await apply(`${count} replicas on 500 nodes`, small, workload('Deployment', 'many', count));

  const cap = scratch.write(
    'policy.json',
    policy({ filters: { MaxPodsPerDomain: { topologyKey: ZONE, max: 20, groupBy: ['app'] } } }),
  );
  // In each of 250 applications, 24 of the 40 pods are in one zone.
  const lopsided = await writeDump('lopsided.json', 5000, (index) => {
    const [app, replica] = [Math.floor(index / 40), index % 40];
    const zone = replica < 24 ? 0 : 1 + (replica % 2);
    const moved = app < 250 && { nodeName: nodeName(3 * ((index * 127) % 1666) + zone) };
    return placedPod(index, 5000, (owner) => ({ owner, ...moved }));
  });
  await measure('check', 'violations', 'check', '-A', '--snapshot', lopsided, '--policy', cap);
  await measure('a plan', 'moves', 'rebalance', '-A', '--snapshot', lopsided, '--policy', cap);
  await measure('freeing nodes', 'moves', 'rebalance', '-A', '--free-nodes', '--snapshot', large);
  await measure('savings on 500 nodes', 'pools', 'savings', '--snapshot', small);
  console.log('plans beside brute force, on 2,000 small clusters:', compareWithBruteForce(2000));

  await simulate(
    'reading pods of real size',
    await writeDump('bulky.json', 5000, (index) => placedPod(index, 5000, bulk)),
  );
}

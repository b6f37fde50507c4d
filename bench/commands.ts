// What the commands cost on a large dump, from their start to their end.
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
import { compareWithBruteForce } from '../test/support/small-cluster.ts';
import { bulk, nodeName, placedPod } from './fleet.ts';

import { compare, measure, scratch, usageOf, writeDump } from './usage.ts';

const BARE_PARSE = `
  import { createReadStream } from 'node:fs';
  import { parseChunked } from '@discoveryjs/json-ext';
  await parseChunked(createReadStream(process.argv[1]));`;

export async function commands(): Promise<void> {
  const owned = (nodeCount: number) => (index: number) => placedPod(index, nodeCount, (owner) => ({ owner }));
  const small = await writeDump('small.json', 500, owned(500));
  const large = await writeDump('large.json', 5000, owned(5000));
  const simulate = (title: string, dump: string, ...args: readonly string[]): Promise<number> =>
    measure(title, 'placed', 'simulate', '--snapshot', dump, ...args);
  const apply = (title: string, dump: string, ...manifests: readonly Manifest[]): Promise<number> =>
    simulate(title, dump, '-f', scratch.write('manifests.json', list(manifests)));

  const reading = await simulate('only reading the dump', large);
  compare(reading, (await usageOf(['--input-type=module', '-e', BARE_PARSE, large])).seconds, 'a bare streaming parse');
  compare(await simulate('drain a zone', large, '--drain', `${ZONE}=zone-0`), reading, 'reading');
  const affinity = { podAntiAffinity: required(podTerm('apart')) };
  const apart = workload('Deployment', 'apart', 10_000, { affinity });
  compare(await apply('10,000 replicas, one to a node', large, apart), reading, 'reading');
  const urgent = workload('Deployment', 'urgent', 100, { cpu: '30', priorityClassName: 'urgent' });
  compare(await apply('100 preempting pods', large, priorityClass('urgent', 1000), urgent), reading, 'reading');

  const more = scratch.write('more.json', workload('Deployment', 'more', 1, { cpu: '2' }));
  const atBothSizes = async (title: string, counted: string, ...args: readonly string[]): Promise<void> => {
    const few = await measure(`${title}, 500 nodes`, counted, ...args, '--snapshot', small);
    compare(await measure(`${title}, 5,000 nodes`, counted, ...args, '--snapshot', large), few, 'that on 500');
  };
  await atBothSizes('roll a zone', 'placed', 'simulate', '--roll', `${ZONE}=zone-0`);
  await atBothSizes('capacity', 'more', 'capacity', '-f', more);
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

// What the commands cost where most workloads are small and have spread or anti-affinity, beside only reading the dump.
import type { JsonObject } from '../src/util/field.ts';
import {
  HOST,
  type Manifest,
  ZONE,
  list,
  pod,
  podTerm,
  policy,
  preferred,
  required,
  spread,
  times,
  workload,
} from '../test/support/objects.ts';
import { nodeName } from './fleet.ts';
import { compare, measure, scratch, writeDump } from './usage.ts';

const REPLICAS = 6;
const READY = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };

function templateOf(index: number): JsonObject {
  const app = `app-${index}`;
  const rules = [
    {},
    {
      affinity: { podAntiAffinity: required(podTerm(app)) },
      topologySpreadConstraints: [spread(app, ZONE, 'DoNotSchedule')],
    },
    { affinity: { podAntiAffinity: preferred(100, podTerm(app)) } },
    { topologySpreadConstraints: [HOST, ZONE].map((key) => spread(app, key, 'ScheduleAnyway')) },
  ][index % 4];
  return {
    cpu: `${200 + ((index * 37) % 700)}m`,
    memory: `${128 + ((index * 53) % 300)}Mi`,
    labels: { app },
    ...rules,
  };
}

function podAt(index: number, nodeCount: number): Manifest {
  const app = Math.floor(index / REPLICAS);
  const node = 3 * ((app * 7 + (index % REPLICAS) * 11) % Math.floor(nodeCount / 3)) + (index % 3);
  return pod(`app-${app}-${index}`, {
    ...templateOf(app),
    owner: `app-${app}`,
    nodeName: nodeName(node),
    status: READY,
  });
}

export async function crowded(): Promise<void> {
  const rules = scratch.write(
    'crowded.json',
    policy({
      filters: { MaxPodsPerDomain: { topologyKey: HOST, max: 2, groupBy: ['app'] } },
      scores: { NodeResourcesFit: { strategy: 'MostAllocated', weight: 10 }, Fragmentation: { weight: 5 } },
    }),
  );
  for (const nodeCount of [100, 1000]) {
    const dump = await writeDump('crowded-dump.json', nodeCount, (index) => podAt(index, nodeCount));
    const added = times(nodeCount / 2, (index) =>
      workload('Deployment', `app-${1e6 + index}`, REPLICAS, templateOf(1e6 + index)),
    );
    const run = (title: string, counted: string, ...args: readonly string[]): Promise<number> =>
      measure(`${title}, ${nodeCount} nodes`, counted, ...args, '--snapshot', dump, '--policy', rules);
    const reading = await run('only reading', 'placed', 'simulate');
    for (const [title, counted, ...args] of [
      ['check', 'violations', 'check', '-A'],
      ['a release', 'placed', 'simulate', '-f', scratch.write('added.json', list(added))],
      ['drain a zone', 'placed', 'simulate', '--drain', `${ZONE}=zone-0`],
      ['lose a zone', 'placed', 'simulate', '--lose', `${ZONE}=zone-0`],
      ['soft rules', 'moves', 'rebalance', '-A', '--soft'],
      ['free nodes', 'moves', 'rebalance', '-A', '--free-nodes'],
      ['savings', 'pools', 'savings'],
    ] as const)
      compare(await run(title, counted, ...args), reading, 'reading');
  }
}

// How long an unrelated pod takes to get a node while thousands of other pods are held back.
import { setTimeout as sleep } from 'node:timers/promises';
import type { JsonObject } from '../src/util/field.ts';
import { ControlPlane, objectPath } from '../test/support/control-plane.ts';
import { type Manifest, object, pod, policy, priorityClass, times } from '../test/support/objects.ts';
import { until } from '../test/support/processes.ts';
import { verdictOn } from '../test/support/scheduler.ts';
import { quantile } from './decisions.ts';
import { deploy } from './deploy.ts';
import { nodes } from './fleet.ts';

const [NODES, BACKLOG] = [500, 3000];
const PROBES = { most: 20, seconds: 40 };
const POLICY = policy({
  match: { namespaces: ['held'] },
  filters: { Expression: { expression: "node.labels['pool'] == 'none'" } },
});

/** What the backlog's pods have in their spec. */
const CASES: Readonly<Record<string, JsonObject | undefined>> = {
  'no backlog': undefined,
  gated: { schedulingGates: [{ name: 'berth/policy' }] },
  'held by a nodeSelector': { nodeSelector: { pool: 'none' } },
  'held by an expression': {},
  'held by an expression, at a lower priority': { priorityClassName: 'low' },
};

async function millisecondsToPlace(plane: ControlPlane, probe: Manifest): Promise<number> {
  const start = performance.now();
  await plane.create(probe);
  await until('a node', async () => (await plane.api('GET', objectPath(probe))).spec?.nodeName, 300, 2);
  return performance.now() - start;
}

export async function backlog(): Promise<void> {
  const plane = await ControlPlane.start();
  await plane.createAll(object('v1', 'Namespace', 'held'), priorityClass('low', -1), nodes(NODES));
  for (const [name, spec] of Object.entries(CASES)) {
    await plane.createAll(times(spec ? BACKLOG : 0, (index) => pod(`held-${index}`, { namespace: 'held', ...spec })));
    const { server, scheduler } = await deploy(plane, { policy: POLICY });
    await until('a verdict on every held pod', async () => (await plane.pods()).every(verdictOn), 300, 2000);
    const samples: number[] = [];
    for (
      const end = Date.now() + PROBES.seconds * 1000;
      samples.length < PROBES.most && Date.now() < end;
      await sleep(500)
    ) {
      samples.push(await millisecondsToPlace(plane, pod(`probe-${samples.length}`)));
    }
    console.log(
      `${name}: median ${quantile(samples, 0.5).toFixed(0)} ms, worst ${Math.max(...samples).toFixed(0)} ms, of ${samples.length} pods`,
    );
    await Promise.all([scheduler.stop(), server.stop()]);
    for (const namespace of ['held', 'default'])
      await plane.api('DELETE', `/api/v1/namespaces/${namespace}/pods?gracePeriodSeconds=0`);
  }
  await plane.stop();
}

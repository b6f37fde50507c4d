// How long an unrelated pod takes to get a node while thousands of other pods are held back.
import { setTimeout as sleep } from 'node:timers/promises';
import type { JsonObject } from '../src/util/field.ts';
import { ControlPlane, objectPath } from '../test/support/control-plane.ts';
import { GANG, group, inOne } from '../test/support/jobs.ts';
import { type Manifest, object, pod, policy, priorityClass, times } from '../test/support/objects.ts';
import { until } from '../test/support/processes.ts';
import { verdictOn } from '../test/support/scheduler.ts';
import { quantile } from './decisions.ts';
import { deploy } from './deploy.ts';
import { nodes } from './fleet.ts';

const [NODES, BACKLOG] = [500, 3000];
const PROBES = { most: 20, seconds: 40 };
const HELD = policy({
  match: { namespaces: ['held'] },
  filters: { Expression: { expression: "node.labels['pool'] == 'none'" } },
});
const GATED = { namespace: 'held', schedulingGates: [{ name: 'berth/policy' }] };

const held = (spec: JsonObject): Manifest[] =>
  times(BACKLOG, (index) => pod(`held-${index}`, { namespace: 'held', ...spec }));
/** Each needs 6 whole nodes of one rack, where no more than 5 have the label that it asks for. */
const waitingGroup = (index: number): Manifest[] =>
  group(`g${index}`, 6, {
    ...GATED,
    ...inOne('rack', `g${index}`),
    requests: { cpu: '30' },
    limits: {},
    nodeSelector: { fast: 'true' },
  });

const CASES: Readonly<Record<string, readonly [pods: readonly Manifest[], policy: JsonObject]>> = {
  'no backlog': [[], HELD],
  gated: [held(GATED), HELD],
  '500 groups behind the gate': [times(BACKLOG / 6, waitingGroup).flat(), GANG],
  'held by a nodeSelector': [held({ nodeSelector: { pool: 'none' } }), HELD],
  'held by an expression': [held({}), HELD],
  'held by an expression, at a lower priority': [held({ priorityClassName: 'low' }), HELD],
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
  for (const [name, [pods, rules]] of Object.entries(CASES)) {
    await plane.createAll(pods);
    const { server, scheduler } = await deploy(plane, { policy: rules });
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

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { BERTH, ROOT, berth } from '../support/berth.ts';
import { startControllers } from '../support/controllers.ts';
import { Dice } from '../support/dice.ts';
import { ZONE, budget, node, pod, policy, times, workload } from '../support/objects.ts';
import { run as runProgram, until } from '../support/processes.ts';
import { has } from '../support/programs.ts';
import { Scheduler, stockConfig } from '../support/scheduler.ts';
import { useEmbeddedStage } from '../support/stage.ts';
import { addSidecar, startInjector } from '../support/webhook.ts';

describe.skipIf(!has('kubernetes'))('savings, against a real control plane', () => {
  const stage = useEmbeddedStage();
  const run = (...args) => berth([...args, '--kubeconfig', stage.plane.kubeconfig]);
  const answer = async (...args) => JSON.parse((await run(...args, '-o', 'json')).stdout);
  const inUse = (placed) => new Set(Object.values(placed)).size;

  it('foretells the nodes in use once every pod has been placed anew, within 5% or one node', async () => {
    const dice = new Dice(24);
    const shapes = times(12, () => ({
      cpu: `${dice.pick(250, 500, 1000, 2000)}m`,
      memory: dice.pick('512Mi', '2Gi', '6Gi'),
    }));
    const before = times(160, (index) => pod(`p-${index}`, { ...dice.pick(...shapes), nodeName: `n-${index % 40}` }));
    await stage.create(
      times(40, (index) => node(`n-${index}`, { cpu: '8', memory: '32Gi' })),
      before,
    );
    const { now, replaced, bound } = await answer('savings');
    const packing = (await run('savings', '--print-policy')).stdout;

    await stage.plane.api('DELETE', '/api/v1/namespaces/default/pods?gracePeriodSeconds=0');
    await stage.start({ policy: packing });
    await stage.create(before.map((each) => ({ ...each, spec: { ...each.spec, nodeName: undefined } })));
    const real = inUse(await stage.settle(before.length));
    expect(Math.abs(replaced.nodes - real)).toBeLessThanOrEqual(Math.max(1, 0.05 * real));
    expect([now.nodes, bound.nodes <= real, real < 30]).toEqual([40, true, true]);
  });

  it("the manual's steps free what savings said, with a mesh and no berth", async () => {
    const dice = new Dice(7);
    const labelsOf = (index) => ({
      [ZONE]: `z${index % 3}`,
      'karpenter.sh/capacity-type': index < 3 ? 'spot' : 'on-demand',
    });
    const services = times(14, (index) =>
      workload('Deployment', `app${index}`, dice.pick(3, 4, 6), { cpu: `${dice.pick(250, 500, 1000)}m` }),
    );
    const count = services.reduce((sum, { spec }) => sum + spec.replicas, 0);
    stage.keep(startControllers(stage.plane));
    stage.keep(await startInjector(stage.plane, 'mesh', (each) => addSidecar(each, '100m')));
    stage.keep(await Scheduler.start(stage.plane, stockConfig(stage.plane)));
    await stage.create(
      times(15, (index) => node(`n-${index}`, { cpu: '8', labels: labelsOf(index) })),
      services,
      budget('app0'),
    );
    await stage.settle(count);
    await until('ready pods', async () => (await stage.plane.pods()).every(({ status }) => status.phase === 'Running'));

    const { now, withoutBerth } = await answer('savings');
    const [, steps] = /## Take the savings\n[^]*?```sh\n([^]*?)```/.exec(
      readFileSync(join(ROOT, 'docs/cost.md'), 'utf8'),
    );
    const script = `cd "$FOLDER"; berth() { node "$BERTH" "$@"; }\n${steps}`;
    const env = { ...process.env, BERTH, FOLDER: stage.plane.scratch.path, KUBECONFIG: stage.plane.kubeconfig };
    const { stderr } = await runProgram('bash', ['-c', script], { env });

    const placed = await stage.settle(count);
    const cordoned = (await stage.plane.list('v1', 'Node')).filter(({ spec }) => spec.unschedulable);
    const promised = now.nodes - withoutBerth.nodes;
    expect(promised).toBeGreaterThan(3);
    expect(Math.abs(cordoned.length - promised), stderr).toBeLessThanOrEqual(1);
    expect(cordoned.filter(({ metadata }) => Object.values(placed).includes(metadata.name))).toEqual([]);
    expect(
      (await stage.plane.list('v1', 'Event')).filter(({ reason }) => reason === 'Rebalanced')[0].involvedObject.kind,
    ).toBe('Deployment');
  });

  it('frees the nodes that it promised, and --cordon keeps them empty', async () => {
    stage.keep(startControllers(stage.plane));
    const workloads = times(3, (index) => workload('Deployment', `app${index}`, 1, { cpu: '1' }));
    await stage.create(
      times(3, (index) => node(`n-${index}`)),
      workloads,
    );
    await stage.start({ policy: policy() });
    expect(inUse(await stage.settle(3))).toBe(3);
    const policyFlags = ['--policy', stage.writePolicy(policy())];
    const flags = [...policyFlags, '--downtime'];
    expect((await answer('savings', ...policyFlags)).rebalanced).toMatchObject({ nodes: 3, moves: 0 });
    expect((await answer('savings', ...flags)).rebalanced).toMatchObject({ nodes: 1, moves: 2 });

    const { ok, freedNodes } = await answer('rebalance', '--free-nodes', '--apply', '--cordon', ...flags);
    const cordoned = (await stage.plane.list('v1', 'Node')).filter(({ spec }) => spec.unschedulable);
    expect([ok, cordoned.map(({ metadata }) => [metadata.name, metadata.annotations?.['berth/emptying']])]).toEqual([
      true,
      freedNodes.map(({ name }) => [name, undefined]).toSorted(([a], [b]) => a.localeCompare(b)),
    ]);
    await stage.create(pod('late'));
    expect(inUse(await stage.settle(4))).toBe(1);
  });
});

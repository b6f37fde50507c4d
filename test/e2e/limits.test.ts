// The limits that only a live cluster reaches, against a server whose heap is capped.
import { describe, expect, test } from 'vitest';
import { LIMITS } from '../../src/extender/protocol/limits.ts';
import { BerthServer } from '../support/berth.ts';
import { FaultProxy, bindingOf } from '../support/fault-proxy.ts';
import { node, pod, times } from '../support/objects.ts';
import { bind, filter, untilMetric } from '../support/probes.ts';
import { inParallel } from '../support/processes.ts';
import { has } from '../support/programs.ts';
import { useStage } from '../support/stage.ts';

const isNodeFetch = ({ url }: { url: URL }) => url.pathname.includes('/nodes/');
/** It does not exist: berth learns of it from filter. */
const phantom = (name: string) => pod(name, { requests: {}, metadata: { uid: name } });

describe.skipIf(!has('kubernetes'))('past a limit', () => {
  const stage = useStage();

  async function start() {
    await stage.create(node('a', { capacity: { pods: '5000' } }));
    const proxy = await FaultProxy.start(stage.plane);
    const env = { NODE_OPTIONS: '--max-old-space-size=256' };
    const args = ['--kubeconfig', proxy.kubeconfig, '--log-level', 'error'];
    return { proxy, server: stage.keep(await BerthServer.start(args, { env })) };
  }

  test('a call with too many unknown nodes is refused before any is fetched', async () => {
    const { proxy, server } = await start();
    const names = times(LIMITS.fetchedNodes + 1, (index) => `unknown-${index}`);
    expect((await filter(server, phantom('p'), 'a', ...names)).Error).toBe(
      'berth has not yet seen 501 of the nodes, and fetches at most 500',
    );
    expect(proxy.seen(isNodeFetch)).toEqual([]);

    proxy.on(isNodeFetch, (call) => call.refuse(404, 'not found'));
    expect(await filter(server, phantom('p'), 'a', ...names.slice(1))).toMatchObject({ NodeNames: ['a'], Error: '' });
    expect(proxy.seen(isNodeFetch)).toHaveLength(LIMITS.fetchedNodes);
  });

  test('one bind more is refused and sends nothing, and binds go on once the others are settled', async () => {
    const { proxy, server } = await start();
    const real = await stage.plane.create(pod('real'));
    const stalled = proxy.on(bindingOf(), () => undefined);
    const binds: Promise<string>[] = [];
    const phantoms = times(LIMITS.concurrentBinds, (index) => phantom(`p${index}`));
    await inParallel(phantoms, 4, async (each) => {
      await filter(server, each, 'a');
      binds.push(bind(server, each, 'a'));
    });
    const answers = await Promise.all(binds);
    const inDoubt = answers.filter((answer) => answer.includes('has not confirmed')).length;
    expect(answers.filter((answer) => answer.includes('could not be sent in time'))).toHaveLength(
      binds.length - inDoubt,
    );
    expect(await bind(server, real, 'a')).toBe(`${LIMITS.concurrentBinds} binds are under way already`);
    expect(await server.metric('berth_holds')).toBe(inDoubt);

    // The API server would say the same, far more slowly.
    proxy.on(
      ({ url }) => /\/pods\/p\d/.test(url.pathname),
      (call) => call.refuse(404, 'not found'),
    );
    stalled.lift();
    proxy.cut(bindingOf());
    await untilMetric(server, 'berth_holds', 0, 60);
    expect(proxy.seen(bindingOf('real'))).toEqual([]);
    expect(await bind(server, real, 'a')).toBe('');
    expect(await stage.plane.placed()).toEqual({ real: 'a' });
  });
});

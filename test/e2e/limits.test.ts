// The limits that only a live cluster reaches, against a server whose heap is capped.
import { describe, expect, test } from 'vitest';
import { LIMITS } from '../../src/extender/protocol/limits.ts';
import { BerthServer } from '../support/berth.ts';
import { FaultProxy } from '../support/fault-proxy.ts';
import { node, pod, times } from '../support/objects.ts';
import { filter } from '../support/probes.ts';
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
    const few = names.slice(0, 20);
    expect(await filter(server, phantom('p'), 'a', ...few)).toMatchObject({ NodeNames: ['a'], Error: '' });
    expect(proxy.seen(isNodeFetch)).toHaveLength(few.length);
  });
});

import { BerthServer } from '../test/support/berth.ts';
import { ControlPlane, objectPath } from '../test/support/control-plane.ts';
import { type Manifest, times } from '../test/support/objects.ts';
import { inParallel, until } from '../test/support/processes.ts';
import { bulk, nodes, placedPod } from './fleet.ts';

const [NODES, PODS, CHURN, ROUND] = [5000, 150_000, 100_000, 10_000];

const podAt = (index: number): Manifest => placedPod(index, NODES, bulk);

export async function memory(): Promise<void> {
  const plane = await ControlPlane.start();
  await plane.createAll(nodes(NODES));
  await inParallel(
    times(PODS, (index) => index),
    32,
    (index) => plane.create(podAt(index)),
  );
  const size = JSON.stringify(await plane.api('GET', objectPath(podAt(2)))).length;

  const start = performance.now();
  const server = await BerthServer.start(['--kubeconfig', plane.kubeconfig, '--mode', 'decide']);
  const report = async (when: string): Promise<void> => {
    await until('berth to catch up', async () => (await server.metric('berth_cache_size{kind="Pod"}')) === PODS);
    const heap = Math.round(((await server.metric('berth_heap_used_bytes')) ?? 0) / 2 ** 20);
    console.log(
      `${when}: ${server.memoryMiB()} MiB resident, ${server.memoryMiB('peak')} at the peak, ${heap} of heap`,
    );
  };
  await report(`${PODS} pods of ${size} bytes listed in ${((performance.now() - start) / 1000).toFixed(0)} s`);

  // The oldest applications go and new ones come, so that names and labels never repeat.
  for (let done = 0; done < CHURN; done += ROUND) {
    const replace = (index: number): Promise<unknown> =>
      plane.remove(podAt(index)).then(() => plane.create(podAt(PODS + index)));
    await inParallel(
      times(ROUND, (index) => done + index),
      32,
      replace,
    );
    await report(`after ${done + ROUND} deletions and creations`);
  }
  await Promise.all([server.stop(), plane.stop()]);
}

import { randomUUID } from 'node:crypto';
import { BerthServer } from '../test/support/berth.ts';
import { ControlPlane, collectionPath } from '../test/support/control-plane.ts';
import { type Manifest, times } from '../test/support/objects.ts';
import { until } from '../test/support/processes.ts';
import { bulk, nodes, placedPod } from './fleet.ts';

const [NODES, PODS, CHURN] = [5000, 150_000, 100_000];
const [BATCH, BETWEEN_WAITS, BETWEEN_REPORTS] = [50, 1000, 10_000];

const podAt = (index: number): Manifest => placedPod(index, NODES, bulk);
const base64 = (text: string): string => Buffer.from(text).toString('base64');
const keyOf = (index: number): string => base64(`/registry/pods/default/${podAt(index).metadata.name}`);

/** Pods go straight into etcd, which takes minutes instead of most of an hour. berth still gets them from the API server. */
async function write(
  plane: ControlPlane,
  model: Manifest,
  add: readonly number[],
  remove: readonly number[],
): Promise<void> {
  const stored = (pod: Manifest): string => {
    const { creationTimestamp, managedFields } = model.metadata;
    const metadata = { ...pod.metadata, uid: randomUUID(), creationTimestamp, managedFields };
    return base64(
      JSON.stringify({
        ...pod,
        metadata,
        spec: { tolerations: model.spec?.tolerations, ...pod.spec },
        status: model.status,
      }),
    );
  };
  const success = [
    ...remove.map((index) => ({ requestDeleteRange: { key: keyOf(index) } })),
    ...add.map((index) => ({ requestPut: { key: keyOf(index), value: stored(podAt(index)) } })),
  ];
  const response = await fetch(`${plane.etcdUrl}/v3/kv/txn`, { method: 'POST', body: JSON.stringify({ success }) });
  const answer = await response.text();
  if (!response.ok) throw new Error(`etcd answered ${answer}`);
}

export async function memory(): Promise<void> {
  const plane = await ControlPlane.start();
  await plane.createAll(nodes(NODES));
  const model = await plane.api('POST', `${collectionPath(podAt(2))}?dryRun=All`, podAt(2));
  const batch = (first: number): number[] => times(BATCH, (index) => first + index);
  for (let first = 0; first < PODS; first += BATCH) await write(plane, model, batch(first), []);

  const start = performance.now();
  const server = await BerthServer.start(['--kubeconfig', plane.kubeconfig, '--mode', 'decide']);
  const report = async (when: string): Promise<void> => {
    const heap = Math.round(((await server.metric('berth_heap_used_bytes')) ?? 0) / 2 ** 20);
    const pods = await server.metric('berth_cache_size{kind="Pod"}');
    console.log(
      `${when}: ${pods} pods, ${server.child.memoryMiB()} MiB resident, ${server.child.memoryMiB('peak')} at the peak, ${heap} of heap`,
    );
  };
  await report(
    `pods of ${JSON.stringify(model).length} bytes, listed in ${((performance.now() - start) / 1000).toFixed(0)} s`,
  );

  // The oldest applications go and new ones come, so that names and labels never repeat.
  for (let done = BATCH; done <= CHURN; done += BATCH) {
    // One change to a revision, as the API server writes: a watch that resumes skips the rest of a revision.
    await Promise.all(batch(done - BATCH).map((index) => write(plane, model, [], [index])));
    await Promise.all(batch(PODS + done - BATCH).map((index) => write(plane, model, [index], [])));
    const newest = `/ui/pod?name=${podAt(PODS + done - 1).metadata.name}`;
    if (done % BETWEEN_WAITS === 0)
      await until('berth to catch up', async () => (await server.send(newest)).status === 200, 600, 100);
    if (done % BETWEEN_REPORTS === 0) await report(`after ${done} deletions and creations`);
  }
  await Promise.all([server.stop(), plane.stop()]);
}

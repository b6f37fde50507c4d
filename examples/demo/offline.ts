// The demo without Kubernetes: it makes kube-scheduler's calls itself, to a berth on the example snapshot.
import type { Explanation } from '../../src/analysis/diagnosis/explanation.ts';
import { readSnapshot } from '../../src/cluster/snapshot/dump.ts';
import type { HostScore } from '../../src/extender/protocol/wire.ts';
import { BerthServer } from '../../test/support/berth.ts';
import { pod } from '../../test/support/objects.ts';
import { Scratch } from '../../test/support/processes.ts';
import { example, heading, podsOf, showCommand, showPod } from './story.ts';

async function showChoices(server: BerthServer, nodeNames: readonly string[]): Promise<void> {
  for (const Pod of await podsOf('workloads.yaml')) {
    const { NodeNames } = await server.call<{ NodeNames: string[] }>('filter', { Pod, NodeNames: nodeNames });
    const [best] = await server.call<HostScore[]>('prioritize', { Pod, NodeNames });
    showPod(Pod, best?.Host, `out of ${NodeNames.join(', ')}`);
  }
}

async function showPreemption(server: BerthServer): Promise<void> {
  for (const Pod of await podsOf('urgent.yaml')) {
    const { preemption } = await server.call<Explanation>('explain', { pod: Pod });
    if (!preemption?.helps) throw new Error('the urgent pod should be able to preempt');
    // The example's pods have no UID, so their names stand in.
    const victims = preemption.victims.map(({ namespace, name }) => `${namespace}/${name}`);
    const NodeNameToMetaVictims = { [preemption.node]: { Pods: victims.map((UID) => ({ UID })) } };
    const reply = await server.call<{ NodeNameToMetaVictims: object }>('preempt', { Pod, NodeNameToMetaVictims });
    showPod(Pod, Object.keys(reply.NodeNameToMetaVictims)[0], `by evicting ${victims.join(', ')}`);
  }
}

export async function runOffline(keep: boolean): Promise<void> {
  const snapshot = example('snapshot.yaml');
  const server = await BerthServer.start([
    '--snapshot',
    snapshot,
    '--mode',
    'decide',
    '--policy',
    example('policy.yaml'),
  ]);
  heading('filter and prioritize. A snapshot is read-only, so nothing is bound and each pod is judged alone');
  await showChoices(
    server,
    (await readSnapshot(snapshot)).cluster.nodes.all().map(({ name }) => name),
  );
  heading('An urgent pod may preempt');
  await showPreemption(server);
  heading('Why is this pod pending?');
  await showCommand('explain', '-f', example('pending.yaml'), '--server', server.url);

  heading('Jobs of several nodes wait less when they start whole');
  await showCommand(
    'replay',
    example('jobs.csv'),
    '--snapshot',
    example('racks.yaml'),
    '--compare',
    example('recipes/train-gpus.yaml'),
  );

  heading('What could this cluster save?');
  await showCommand('savings', '--snapshot', snapshot, '--policy', example('policy.yaml'));

  heading('A node is tainted under a lone pod, and berth rebalance --downtime plans its move');
  const cart = new Scratch().write('cart.json', pod('cart-0', { owner: 'cart', nodeName: 'c-gpu' }));
  await showCommand(
    'rebalance',
    '--downtime',
    '--snapshot',
    snapshot,
    '--snapshot',
    cart,
    '--policy',
    example('policy.yaml'),
  );
  if (keep) heading(`Still running at ${server.url}/ui; Ctrl-C stops it`);
  await (keep ? server.child.ended : server.stop());
}

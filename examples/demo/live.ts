// The demo behind a real kube-scheduler.
import { describePlacement } from '../../src/analysis/diagnosis/placement-text.ts';
import { readObjects } from '../../src/cluster/dumps/documents.ts';
import { readPlacementRecord } from '../../src/cluster/model/pods/placement-record.ts';
import { readPod } from '../../src/cluster/model/pods/read-pod.ts';
import { Field } from '../../src/util/field.ts';
import { BerthServer } from '../../test/support/berth.ts';
import { ControlPlane, objectPath } from '../../test/support/control-plane.ts';
import { startControllers } from '../../test/support/controllers.ts';
import { group, rack } from '../../test/support/jobs.ts';
import { type Manifest, object, workload } from '../../test/support/objects.ts';
import { until } from '../../test/support/processes.ts';
import { findProgram } from '../../test/support/programs.ts';
import { Scheduler, configWithBerth, verdictOn } from '../../test/support/scheduler.ts';
import { example, heading, podsOf, showCommand, showPod } from './story.ts';

async function createCluster(plane: ControlPlane): Promise<void> {
  for (const document of await readObjects(example('snapshot.yaml'), 'manifest')) {
    const { value, apiVersion, kind } = document;
    const metadata = document.read((field) => ({
      ...field.at('metadata').object(),
      name: field.at('metadata').at('name').text(),
    }));
    await plane.create({ ...value, apiVersion, kind, metadata });
  }
}

function whyThere(bound: Manifest): string {
  const record = readPlacementRecord(readPod(Field.root(bound)));
  return record ? describePlacement(record).join(' ') : '';
}

async function schedule(plane: ControlPlane, file: string): Promise<void> {
  const pods = await podsOf(file);
  for (const pod of pods) await plane.create(pod);
  for (const pod of pods) {
    const bound = await until(`a node for ${pod.metadata.name}`, async () => {
      const current = await plane.api('GET', objectPath(pod));
      return current.spec?.nodeName && current;
    });
    showPod(bound, bound.spec?.nodeName, whyThere(bound));
  }
}

async function showPreemption(plane: ControlPlane): Promise<void> {
  const before = await plane.pods();
  await schedule(plane, 'urgent.yaml');
  const after = new Set((await plane.pods()).map(({ metadata }) => metadata.uid));
  const isEvicted = ({ metadata }: Manifest): boolean => !after.has(metadata.uid);
  for (const victim of before.filter(isEvicted)) showPod(victim, victim.spec?.nodeName, 'evicted to make room');
}

async function showRebalance(plane: ControlPlane): Promise<void> {
  await plane.create(object('v1', 'Namespace', 'shop'));
  await plane.create(workload('Deployment', 'cart', 1, { namespace: 'shop' }));
  const nodeName = await until('a node for the cart', async () => {
    const pods = await plane.pods();
    return pods.find(({ metadata }) => metadata.namespace === 'shop')?.spec?.nodeName;
  });
  // A taint from kubectl counts at once, and a controller's only after an hour.
  await plane.api('PATCH', `/api/v1/nodes/${nodeName}?fieldManager=kubectl-taint`, {
    spec: { taints: [{ key: 'retired', effect: 'NoSchedule' }] },
  });
  const flags = ['-n', 'shop', '--kubeconfig', plane.kubeconfig, '--policy', example('policy.yaml')];
  await showCommand('rebalance', '--apply', '--downtime', ...flags);
}

/** The pods of two jobs come in turns, so that each job would get three of the six nodes. */
async function showGang(plane: ControlPlane): Promise<void> {
  const added = rack('gpu', 6);
  await plane.createAll(added);
  const jobs = ['one', 'two'].map((name) => group(name, 4, { nodeSelector: { rack: 'gpu' } }));
  for (let index = 0; index < 4; index++) for (const pods of jobs) await plane.createAll(pods.slice(index, index + 1));
  const pods = await until('one job to be whole', async () => {
    const members = (await plane.pods()).filter(({ spec }) => Field.root(spec).at('nodeSelector').at('rack').present);
    return members.filter(({ spec }) => spec?.nodeName).length === 4 && members;
  });
  for (const pod of pods)
    showPod(pod, pod.spec?.nodeName, pod.spec?.nodeName ? 'starts with its job' : 'waits, and holds nothing');
  for (const each of [...pods.toSorted((a, b) => Number(!!a.spec?.nodeName) - Number(!!b.spec?.nodeName)), ...added])
    await plane.remove(each);
}

export async function runLive(keep: boolean): Promise<void> {
  heading('Starting etcd, kube-apiserver, berth and kube-scheduler on loopback');
  const plane = await ControlPlane.start();
  await createCluster(plane);
  const flags = ['--mode', 'decide', '--policy', example('policy.yaml')];
  const server = await BerthServer.start(['--kubeconfig', plane.kubeconfig, ...flags]);
  const scheduler = await Scheduler.start(plane, configWithBerth(plane, { url: server.url, mode: 'decide' }));
  console.log(
    `Kubernetes ${(await plane.api<{ gitVersion: string }>('GET', '/version')).gitVersion}, with the nodes of examples/snapshot.yaml`,
  );

  heading('kube-scheduler binds through berth: two web replicas to a zone, and batch work packed on a spot node');
  await schedule(plane, 'workloads.yaml');
  heading('An urgent pod preempts');
  await showPreemption(plane);

  heading('Two jobs of four nodes would deadlock on six. With Gang, one starts whole');
  await showGang(plane);

  heading('Why is this pod pending?');
  for (const pod of await podsOf('pending.yaml')) {
    await plane.create(pod);
    await until("kube-scheduler's verdict", async () => verdictOn(await plane.api('GET', objectPath(pod))));
    await showCommand('explain', pod.metadata.name, '--server', server.url);
  }

  heading('What could this cluster save?');
  await showCommand('savings', '--kubeconfig', plane.kubeconfig, '--policy', example('policy.yaml'));

  heading('A node is tainted under a lone pod, and berth rebalance --downtime moves that pod');
  const controllers = startControllers(plane);
  await showRebalance(plane);

  if (keep) {
    heading('Still running; Ctrl-C stops it and cleans up');
    console.log(
      `export KUBECONFIG=${plane.kubeconfig}\n${findProgram('kubectl') ?? 'kubectl'} get pods -A -o wide\n${server.url}/ui`,
    );
    await Promise.race([scheduler.ended, server.child.ended]);
  }
  await Promise.all([controllers.stop(), scheduler.stop(), server.stop(), plane.stop()]);
}

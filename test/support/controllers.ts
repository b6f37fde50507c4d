// The real kube-controller-manager, with a stand-in for the kubelets that reports pods as ready and ends deleted ones.
import { setTimeout as sleep } from 'node:timers/promises';
import { type ControlPlane, objectPath } from './control-plane.ts';
import type { Manifest } from './objects.ts';
import { Child } from './processes.ts';
import { program } from './programs.ts';

const CONTROLLERS = 'deployment,replicaset,daemonset,statefulset,job,disruption,resourcequota';

function tend(plane: ControlPlane, pod: Manifest): Promise<unknown> | undefined {
  const { metadata, spec, status } = pod;
  if (metadata.deletionTimestamp) return plane.remove(pod);
  if (!spec?.nodeName || status?.phase !== 'Pending') return undefined;
  const ready = { type: 'Ready', status: 'True', lastTransitionTime: new Date().toISOString() };
  return plane.api('PATCH', `${objectPath(pod)}/status`, {
    metadata: { uid: metadata.uid },
    status: { phase: 'Running', conditions: [...(status.conditions ?? []), ready] },
  });
}

async function actAsKubelets(plane: ControlPlane, manager: Child): Promise<void> {
  while (manager.alive) {
    const pods = await plane.pods().catch(() => []);
    await Promise.allSettled(pods.map(async (pod) => tend(plane, pod)));
    await sleep(100);
  }
}

export function startControllers(plane: ControlPlane): Child {
  const manager = new Child(program('kube-controller-manager'), [
    `--kubeconfig=${plane.kubeconfig}`,
    '--leader-elect=false',
    '--secure-port=0',
    '--kube-api-qps=500',
    '--kube-api-burst=500',
    `--controllers=${CONTROLLERS}`,
  ]);
  void actAsKubelets(plane, manager);
  return manager;
}

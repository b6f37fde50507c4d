// The real kube-controller-manager, with a stand-in for the kubelets that reports pods as ready and ends deleted ones.
import { setTimeout as sleep } from 'node:timers/promises';
import type { JsonObject } from '../../src/util/field.ts';
import { type ControlPlane, objectPath } from './control-plane.ts';
import type { Manifest } from './objects.ts';
import { Child } from './processes.ts';
import { program } from './programs.ts';

const CONTROLLERS = 'deployment,replicaset,daemonset,statefulset,job,disruption,resourcequota';

export interface ControllerOptions {
  readonly more?: readonly string[];
  /** Whether the kubelet leaves the pod as it is for now. */
  readonly ignores?: (pod: Manifest) => boolean;
  /** Whether a pod that runs has done its work. */
  readonly finishes?: (pod: Manifest) => boolean;
}

function tend(
  plane: ControlPlane,
  pod: Manifest,
  { ignores, finishes }: ControllerOptions,
): Promise<unknown> | undefined {
  const { metadata, spec, status } = pod;
  const report = (news: JsonObject): Promise<unknown> =>
    plane.api('PATCH', `${objectPath(pod)}/status`, { metadata: { uid: metadata.uid }, status: news });
  if (ignores?.(pod)) return undefined;
  if (metadata.deletionTimestamp) return plane.remove(pod);
  if (status?.phase === 'Running' && finishes?.(pod)) return report({ phase: 'Succeeded' });
  if (!spec?.nodeName || status?.phase !== 'Pending') return undefined;
  const ready = { type: 'Ready', status: 'True', lastTransitionTime: new Date().toISOString() };
  return report({ phase: 'Running', conditions: [...(status.conditions ?? []), ready] });
}

async function actAsKubelets(plane: ControlPlane, manager: Child, options: ControllerOptions): Promise<void> {
  while (manager.alive) {
    const pods = await plane.pods().catch(() => []);
    await Promise.allSettled(pods.map(async (pod) => tend(plane, pod, options)));
    await sleep(100 + pods.length);
  }
}

export function startControllers(plane: ControlPlane, options: ControllerOptions = {}): Child {
  const manager = new Child(program('kube-controller-manager'), [
    `--kubeconfig=${plane.kubeconfig}`,
    '--leader-elect=false',
    '--secure-port=0',
    '--kube-api-qps=500',
    '--kube-api-burst=500',
    `--controllers=${[CONTROLLERS, ...(options.more ?? [])].join(',')}`,
  ]);
  void actAsKubelets(plane, manager, options);
  return manager;
}

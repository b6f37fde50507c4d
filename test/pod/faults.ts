// Ways to slow or break berth while its kube-scheduler stays well. Each returns what ends it.
import { setTimeout as sleep } from 'node:timers/promises';
import { Field } from '../../src/util/field.ts';
import { type Call, type Match, listOf, watchOf } from '../support/fault-proxy.ts';
import { pod } from '../support/objects.ts';
import { until } from '../support/processes.ts';
import { type Cluster, NODE } from './cluster.ts';
import { PAUSE_IMAGE } from './images.ts';

export type Undo = () => void | Promise<void>;

/** A projected token names its pod. */
function callsOf(replica: string): Match {
  return ({ token }) => {
    const claims = Buffer.from(token?.split('.')[1] ?? '', 'base64url').toString() || '{}';
    return Field.root(JSON.parse(claims)).at('kubernetes.io').at('pod').at('name').text() === replica;
  };
}

function onEveryCall({ proxy }: Cluster, replica: string, act: (call: Call) => void): Undo {
  const fault = proxy.on(callsOf(replica), act);
  proxy.cut(callsOf(replica));
  return () => fault.lift();
}

export function refuseCredentials(cluster: Cluster, replica: string): Undo {
  return onEveryCall(cluster, replica, (call) => call.refuse(401, 'Unauthorized'));
}

/** To berth this looks like an outage of the API server. */
export function dropConnections(cluster: Cluster, replica: string): Undo {
  return onEveryCall(cluster, replica, (call) => call.cut());
}

/** Expires the watch of pods, and then serves their list at one pod a page, like a large cluster's many pages. */
export function slowRelist({ proxy }: Cluster, replica: string, pageMs: number): Undo {
  const own =
    (match: Match): Match =>
    (call) =>
      match(call) && callsOf(replica)(call);
  const pages = proxy.on(own(listOf('pods')), async (call) => {
    call.url.searchParams.set('limit', '1');
    await sleep(pageMs);
    await call.pass();
  });
  const isExpired: Match = (call) => pages.calls.length === 0 && watchOf('pods')(call);
  proxy.on(own(isExpired), (call) => call.refuse(410, 'too old resource version'));
  proxy.cut(own(watchOf('pods')));
  return () => pages.lift();
}

/** From a pod in the guest's process namespace: a container's first process ignores SIGSTOP from inside. */
async function signalBerth({ plane }: Cluster, replica: string, signal: 'STOP' | 'CONT'): Promise<void> {
  const script = `for process in /proc/[0-9]*; do
    grep -q dist/cli/main.js $process/cmdline && grep -q HOSTNAME=${replica} $process/environ || continue
    kill -${signal} \${process#/proc/} && exit 0
  done; exit 1`;
  // Reading the environment of another user's process takes this capability.
  const securityContext = { runAsUser: 0, capabilities: { add: ['SYS_PTRACE'] } };
  const container = { image: PAUSE_IMAGE, command: ['busybox', 'sh', '-c', script], securityContext };
  const name = `${signal.toLowerCase()}-${replica}`;
  await plane.create(pod(name, { nodeName: NODE, hostPID: true, restartPolicy: 'Never', container }));
  const phase = async (): Promise<unknown> =>
    (await plane.api('GET', `/api/v1/namespaces/default/pods/${name}`)).status?.phase;
  await until(`SIG${signal} to be sent`, async () => (await phase()) === 'Succeeded', 180, 500);
}

export async function freeze(cluster: Cluster, replica: string): Promise<Undo> {
  await signalBerth(cluster, replica, 'STOP');
  return () => signalBerth(cluster, replica, 'CONT');
}

import type { JsonObject } from '../src/util/field.ts';
import { BerthServer } from '../test/support/berth.ts';
import type { ControlPlane } from '../test/support/control-plane.ts';
import { freePort } from '../test/support/processes.ts';
import { Scheduler, configWithBerth } from '../test/support/scheduler.ts';

export interface Setup {
  readonly policy?: JsonObject;
  readonly delegateFilters?: boolean;
}

/** berth and kube-scheduler as the chart runs them: in decide mode, on loopback, with one configuration file. */
export async function deploy(
  plane: ControlPlane,
  { policy, delegateFilters }: Setup,
): Promise<{ server: BerthServer; scheduler: Scheduler }> {
  const port = await freePort();
  const config = configWithBerth(plane, { url: `http://127.0.0.1:${port}`, mode: 'decide', delegateFilters });
  const args = [
    `--kubeconfig=${plane.kubeconfig}`,
    '--mode=decide',
    `--scheduler-config=${plane.scratch.write('scheduler.yaml', config)}`,
    ...(policy ? [`--policy=${plane.scratch.write('policy.json', policy)}`] : []),
  ];
  const server = await BerthServer.start(args, { port });
  return { server, scheduler: await Scheduler.start(plane, config) };
}

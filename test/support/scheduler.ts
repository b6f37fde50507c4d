// A real kube-scheduler.
import { request } from 'undici';
import { type SchedulerSettings, schedulerConfig } from '../../src/config/scheduler-config.ts';
import { Field, type JsonObject } from '../../src/util/field.ts';
import { type ControlPlane, trustingAgent } from './control-plane.ts';
import { Child, type LaunchOptions, freePort } from './processes.ts';
import { KUBE_MINOR, program } from './programs.ts';

export const ALL_OFF = { disabled: [{ name: '*' }] };

/** With kube-scheduler's own filters off, only berth keeps a pod off a node. */
export const NO_FILTERS = {
  preFilter: ALL_OFF,
  filter: ALL_OFF,
  postFilter: ALL_OFF,
  reserve: ALL_OFF,
  preBind: ALL_OFF,
};

/** Without berth, and without the client's rate limit. */
export function stockConfig(plane: ControlPlane, rest: JsonObject = {}): JsonObject {
  return {
    apiVersion: 'kubescheduler.config.k8s.io/v1',
    kind: 'KubeSchedulerConfiguration',
    leaderElection: { leaderElect: false },
    clientConnection: { kubeconfig: plane.kubeconfig, qps: 5000, burst: 5000 },
    ...rest,
  };
}

/** What `berth scheduler-config` prints with these settings, merged into `base`. */
export function configWithBerth(plane: ControlPlane, settings: SchedulerSettings, base: JsonObject = {}): string {
  return String(schedulerConfig(settings, { name: 'base', text: JSON.stringify(stockConfig(plane, base)) }).document);
}

export class Scheduler extends Child {
  readonly #port: number;

  private constructor(args: readonly string[], port: number, options: LaunchOptions) {
    const serving = [
      '--bind-address=127.0.0.1',
      `--secure-port=${port}`,
      '--authorization-always-allow-paths=/readyz,/healthz,/metrics',
    ];
    super(program('kube-scheduler'), [...serving, ...args], options);
    this.#port = port;
  }

  /** Resolves once its caches are filled. */
  static async start(
    plane: ControlPlane,
    config: string | JsonObject,
    { args = [], ...options }: LaunchOptions & { readonly args?: readonly string[] } = {},
  ): Promise<Scheduler> {
    const port = await freePort();
    const scheduler = new Scheduler(
      [
        `--config=${plane.scratch.write(`scheduler-${port}.yaml`, config)}`,
        `--tls-cert-file=${plane.caFile}`,
        `--tls-private-key-file=${plane.caFile.replace(/crt$/, 'key')}`,
        ...args,
      ],
      port,
      options,
    );
    await scheduler.untilUp('kube-scheduler', () => scheduler.get(KUBE_MINOR > 30 ? '/readyz' : '/healthz'));
    return scheduler;
  }

  /** The body, or undefined for any status but 200. */
  async get(path: string): Promise<string | undefined> {
    const { statusCode, body } = await request(`https://127.0.0.1:${this.#port}${path}`, { dispatcher: trustingAgent });
    const text = await body.text();
    return statusCode === 200 ? text : undefined;
  }
}

/** kube-scheduler's message on a pod for which it found no node. */
export function verdictOn(pod: unknown): string | undefined {
  const conditions = Field.root(pod).at('status').at('conditions').items();
  const failed = conditions.find(
    (each) => each.at('type').value === 'PodScheduled' && each.at('status').value === 'False',
  );
  return failed?.at('message').text();
}

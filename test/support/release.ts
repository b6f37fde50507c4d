// A release of the chart in a real API server. With no controllers there, this runs its hook and its replicas.
import { delimiter, dirname } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Field, type JsonObject } from '../../src/util/field.ts';
import { ROOT } from './berth.ts';
import { type ControlPlane, objectPath } from './control-plane.ts';
import { CHART, helm, helmEnvironment } from './helm.ts';
import { LocalPod } from './local-pod.ts';
import { type Manifest, object } from './objects.ts';
import { type Finished, run } from './processes.ts';
import { program } from './programs.ts';

export const EXTENDER_PORT = 8888;
export const METRICS_PORT = 8889;
export const WEBHOOK_PORT = 10_250;

const RESTRICTED = {
  'pod-security.kubernetes.io/enforce': 'restricted',
  'pod-security.kubernetes.io/warn': 'restricted',
};

export function templateOf(workload: Manifest): Field {
  return Field.root(workload).at('spec').at('template');
}

export function webhookPath(namespace: string): string {
  return `/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/berth.${namespace}`;
}

/** The API server still checks the certificate against the Service's name. */
export async function routeWebhook(plane: ControlPlane, namespace: string, port: number): Promise<void> {
  const spec = { type: 'ExternalName', externalName: '127.0.0.1', clusterIP: null, clusterIPs: null };
  await plane.api('PATCH', `/api/v1/namespaces/${namespace}/services/berth`, { spec });
  const patch = [{ op: 'replace', path: '/webhooks/0/clientConfig/service/port', value: port }];
  await plane.api('PATCH', webhookPath(namespace), patch);
}

function jobStatus(succeeded: boolean): JsonObject {
  const now = new Date().toISOString();
  const types = succeeded ? ['SuccessCriteriaMet', 'Complete'] : ['FailureTarget', 'Failed'];
  const conditions = types.map((type) => ({ type, status: 'True', lastTransitionTime: now }));
  return { startTime: now, conditions, ...(succeeded ? { succeeded: 1, completionTime: now } : { failed: 1 }) };
}

export class Release {
  readonly #plane: ControlPlane;
  readonly #replicas: LocalPod[] = [];

  private constructor(
    plane: ControlPlane,
    readonly namespace: string,
  ) {
    this.#plane = plane;
  }

  /** Makes a namespace that enforces the `restricted` level, for a release named berth. */
  static async in(plane: ControlPlane, namespace: string): Promise<Release> {
    await plane.create(object('v1', 'Namespace', namespace, { metadata: { labels: RESTRICTED } }));
    return new Release(plane, namespace);
  }

  /** Installs or upgrades. `hookLog` is what the hook's container printed. */
  apply(values: JsonObject = {}, chart = CHART): Promise<Finished & { readonly hookLog: string }> {
    return this.#withHooks(this.#helm(['upgrade', '--install', 'berth', chart], values));
  }

  /** Runs commands of the manual, in the project's folder. */
  shell(script: string): Promise<Finished> {
    const folders = ['helm', 'kubectl'].map((name) => dirname(program(name)));
    const env = { ...helmEnvironment(this.#plane.kubeconfig), PATH: [...folders, process.env.PATH].join(delimiter) };
    return this.#withHooks(run('sh', ['-ec', script], { env, cwd: ROOT }));
  }

  /** No Service leads anywhere here, so the API server is told to call this port on loopback. */
  routeWebhookTo(port: number): Promise<void> {
    return routeWebhook(this.#plane, this.namespace, port);
  }

  async #withHooks(finished: Promise<Finished>): Promise<Finished & { readonly hookLog: string }> {
    let hookLog = '';
    for (;;) {
      const result = await Promise.race([finished, sleep(100)]);
      if (result) return { ...result, hookLog };
      for (const job of await this.#plane.list('batch/v1', 'Job')) {
        if (job.metadata.namespace === this.namespace && !job.status?.conditions) hookLog += await this.#runJob(job);
      }
    }
  }

  rollBack(revision: number): Promise<Finished> {
    return this.#helm(['rollback', 'berth', String(revision)]);
  }

  /** The replicas go on running, as pods do until the kubelet has stopped them. */
  uninstall(): Promise<Finished> {
    return this.#helm(['uninstall', 'berth']);
  }

  deployment(): Promise<Manifest> {
    return this.#plane.api('GET', `/apis/apps/v1/namespaces/${this.namespace}/deployments/berth`);
  }

  async startReplica(): Promise<LocalPod> {
    const replica = await this.#admit(await this.deployment());
    this.#replicas.push(replica);
    return replica.start();
  }

  async stopReplicas(): Promise<void> {
    await Promise.all(this.#replicas.splice(0).map((replica) => replica.stop()));
  }

  #helm(args: readonly string[], values?: JsonObject): Promise<Finished> {
    return helm([...args, '--namespace', this.namespace], values, this.#plane.kubeconfig);
  }

  /** Fails unless the API server would admit the workload's pod: Pod Security judges pods, not templates. */
  async #admit(workload: Manifest): Promise<LocalPod> {
    const { namespace } = this;
    const template = templateOf(workload);
    const pod = object('v1', 'Pod', workload.metadata.name, template.object());
    await this.#plane.api('POST', `/api/v1/namespaces/${namespace}/pods?dryRun=All`, pod);
    return LocalPod.prepare(this.#plane, template.at('spec'), { namespace, ports: [EXTENDER_PORT] });
  }

  async #runJob(job: Manifest): Promise<string> {
    const child = (await this.#admit(job)).launch('validate');
    await this.#plane.api('PATCH', `${objectPath(job)}/status`, { status: jobStatus((await child.ended) === 0) });
    return child.lines.join('\n');
  }
}

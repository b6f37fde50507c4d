// The chart's release in that cluster, and the state of its replicas.
import { Field, type JsonObject } from '../../src/util/field.ts';
import { CHART, helm } from '../support/helm.ts';
import { type Manifest, object } from '../support/objects.ts';
import { Child, freePort, until } from '../support/processes.ts';
import { program } from '../support/programs.ts';
import { WEBHOOK_PORT, routeWebhook, webhookPath } from '../support/release.ts';
import type { Cluster } from './cluster.ts';
import { BERTH_IMAGE } from './images.ts';

const NAMESPACE = 'berth';
const PODS = `/api/v1/namespaces/${NAMESPACE}/pods`;

/** Under emulation a healthy container can miss the default timeouts. Periods and thresholds are the chart's. */
const PATIENT_PROBES = {
  startupProbe: { timeoutSeconds: 60 },
  readinessProbe: { timeoutSeconds: 60 },
  livenessProbe: { timeoutSeconds: 60 },
  scheduler: { livenessProbe: { timeoutSeconds: 30 } },
};

export interface ContainerState {
  readonly ready: boolean;
  readonly restarts: number;
  /** Of the run before this one. */
  readonly lastExitCode: number | undefined;
}

export interface Replica {
  readonly name: string;
  readonly berth: ContainerState;
  readonly scheduler: ContainerState;
}

function containerState(statuses: Field): ContainerState {
  const [status = Field.root({})] = statuses.items();
  const exitCode = status.at('lastState').at('terminated').at('exitCode');
  return {
    ready: status.at('ready').value === true,
    restarts: status.at('restartCount').integer(),
    lastExitCode: exitCode.present ? exitCode.integer() : undefined,
  };
}

function replicaOf({ metadata, status = {} }: Manifest): Replica {
  return {
    name: metadata.name,
    berth: containerState(Field.root(status).at('initContainerStatuses')),
    scheduler: containerState(Field.root(status).at('containerStatuses')),
  };
}

export class Installation {
  constructor(private readonly cluster: Cluster) {}

  /** With one replica: two that start together take far longer than two in turn. */
  async install(values: JsonObject): Promise<void> {
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await this.cluster.plane.create(object('v1', 'Namespace', NAMESPACE, { metadata: { labels } }));
    // Only berth goes through the proxy, so a fault there leaves kube-scheduler alone.
    const extraEnv = [{ name: 'KUBERNETES_SERVICE_PORT', value: String(this.cluster.proxyPort) }];
    const all = { ...PATIENT_PROBES, image: BERTH_IMAGE, replicaCount: 1, extraEnv, ...values };
    await this.#helm(['install', 'berth', CHART], all);
  }

  upgrade(values: JsonObject): Promise<void> {
    return this.#helm(['upgrade', 'berth', CHART, '--reuse-values'], values);
  }

  /** No Service leads into the guest, so the API server calls through a port-forward. Returns a way to undo that. */
  async routeWebhook(): Promise<() => Promise<void>> {
    const { plane } = this.cluster;
    const [port, pod] = [await freePort(), `pod/${await this.leader()}`];
    const flags = [`--kubeconfig=${plane.kubeconfig}`, `--namespace=${NAMESPACE}`, '--address=127.0.0.1'];
    const forward = new Child(program('kubectl'), ['port-forward', ...flags, pod, `${port}:${WEBHOOK_PORT}`]);
    await forward.untilUp('the port-forward', () => Promise.resolve(forward.lines.join().includes('Forwarding')));
    await routeWebhook(plane, NAMESPACE, port);
    return async () => {
      await forward.stop();
      // Helm would not upgrade fields that another has changed.
      await plane.api('DELETE', `/api/v1/namespaces/${NAMESPACE}/services/berth`);
      await plane.api('DELETE', webhookPath(NAMESPACE));
    };
  }

  uninstall(): Promise<void> {
    return this.#helm(['uninstall', 'berth']);
  }

  async replicas(): Promise<Replica[]> {
    const path = `${PODS}?labelSelector=app.kubernetes.io/component=extender`;
    return (await this.cluster.plane.api<{ items: Manifest[] }>('GET', path)).items.map(replicaOf);
  }

  async leases(): Promise<Manifest[]> {
    const path = `/apis/coordination.k8s.io/v1/namespaces/${NAMESPACE}/leases`;
    return (await this.cluster.plane.api<{ items: Manifest[] }>('GET', path)).items;
  }

  /** The pod whose kube-scheduler holds the lease, or an empty name. */
  async leader(): Promise<string> {
    const [lease] = await this.leases();
    const holder = lease?.spec?.holderIdentity;
    return typeof holder === 'string' ? holder.replace(/_.*/, '') : '';
  }

  /** Waits until this many replicas are ready, and one of them leads. */
  untilReady(count: number): Promise<Replica[]> {
    const ready = async (): Promise<Replica[] | false> => {
      const [replicas, leader] = [await this.replicas(), await this.leader()];
      const allReady = replicas.every(({ berth, scheduler }) => berth.ready && scheduler.ready);
      return allReady && replicas.length === count && replicas.some(({ name }) => name === leader) && replicas;
    };
    return until(`${count} ready replicas`, ready, 600, 1000);
  }

  log(pod: string, container: string, { previous = false } = {}): Promise<string> {
    // JSON lines would be taken for one object, if nothing came before them.
    const query = `container=${container}&previous=${previous}&timestamps=true`;
    return this.cluster.plane.api<string>('GET', `${PODS}/${pod}/log?${query}`);
  }

  /** For reading after a failure. */
  async describe(): Promise<string> {
    const replicas = await this.replicas();
    const { failedLiveness, qemu } = this.cluster.guest;
    const parts = [JSON.stringify(replicas), 'probes:', ...failedLiveness, 'console:', ...qemu.lines.slice(-30)];
    for (const { name } of replicas) {
      // berth logs each change once for every kind that it watches.
      for (const [container, lines] of Object.entries({ berth: 150, 'kube-scheduler': 20 })) {
        const log = await this.log(name, container).catch(String);
        parts.push(`${name}/${container}:`, ...log.split('\n').slice(-lines));
      }
    }
    return parts.join('\n');
  }

  async #helm(args: readonly string[], values?: JsonObject): Promise<void> {
    const flags = [`--namespace=${NAMESPACE}`, '--timeout=10m'];
    const { code, stderr } = await helm([...args, ...flags], values, this.cluster.plane.kubeconfig);
    if (code !== 0) throw new Error(`helm ${args[0]}: ${stderr}`);
  }
}

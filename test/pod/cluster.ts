// A cluster of one node: the control plane on this host's loopback, and the kubelet in the guest.
import { Authority } from '../support/certificates.ts';
import { ControlPlane } from '../support/control-plane.ts';
import { FaultProxy } from '../support/fault-proxy.ts';
import { Child, freePort } from '../support/processes.ts';
import { program } from '../support/programs.ts';
import { Scheduler, stockConfig } from '../support/scheduler.ts';
import { buildDisk } from './disk.ts';
import { Guest } from './guest.ts';

/** The API server reaches the kubelet by this name, through the forwarded port. */
export const NODE = 'localhost';

function portOf(url: string): number {
  return Number(new URL(url).port);
}

function apiServerArgs(authority: Authority): string[] {
  const toKubelet = authority.client('kube-apiserver/O=system:masters');
  return [
    '--authorization-mode=Node',
    `--client-ca-file=${authority.root.certFile}`,
    `--requestheader-client-ca-file=${authority.root.certFile}`,
    '--requestheader-allowed-names=front-proxy',
    `--kubelet-client-certificate=${toKubelet.certFile}`,
    `--kubelet-client-key=${toKubelet.keyFile}`,
    '--kubelet-preferred-address-types=Hostname',
  ];
}

function startControllers(plane: ControlPlane): Child {
  return new Child(program('kube-controller-manager'), [
    `--kubeconfig=${plane.kubeconfig}`,
    `--root-ca-file=${plane.caFile}`,
    '--secure-port=0',
    '--leader-elect=false',
    // A busy guest is late with its heartbeats.
    '--node-monitor-grace-period=5m',
  ]);
}

export class Cluster {
  private constructor(
    readonly plane: ControlPlane,
    /** A second way from a pod to the API server, at `proxyPort` of its Service address. */
    readonly proxy: FaultProxy,
    readonly guest: Guest,
    private readonly components: readonly Child[],
  ) {}

  /** Resolves once the node takes pods. */
  static async start(): Promise<Cluster> {
    const authority = new Authority('cluster');
    const plane = await ControlPlane.start(apiServerArgs(authority), { hasControllers: true });
    const proxy = await FaultProxy.open(plane);
    const components = [startControllers(plane), await Scheduler.start(plane, stockConfig(plane))];
    const ports = { api: portOf(plane.url), proxy: portOf(proxy.url), kubelet: await freePort() };
    const disk = await buildDisk({
      apiPort: ports.api,
      apiCaFile: plane.caFile,
      identity: authority.client(`system:node:${NODE}/O=system:nodes`),
      port: ports.kubelet,
      clientCa: authority.root.cert,
    });
    const guest = new Guest(disk, ports);
    const takesPods = async (): Promise<boolean> => !(await plane.api('GET', `/api/v1/nodes/${NODE}`)).spec?.taints;
    await guest.qemu.untilUp('the node', takesPods, 900);
    return new Cluster(plane, proxy, guest, components);
  }

  get proxyPort(): number {
    return portOf(this.proxy.url);
  }

  /** Both ways to it refuse connections. */
  async stopApiServer(): Promise<void> {
    this.proxy.close();
    await this.plane.stopApiServer();
  }

  /** Resolves once it is ready. Clients reach it while it starts, as they would without the proxy. */
  async startApiServer(): Promise<void> {
    await Promise.all([this.plane.startApiServer(), this.proxy.listen()]);
  }

  async stop(): Promise<void> {
    this.proxy.close();
    await Promise.all([this.guest.qemu, ...this.components].map((child) => child.stop()));
    await this.plane.stop();
  }
}

// Stands in for the kubelet: runs a pod's containers as local processes, with its volumes and its account's token.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { request } from 'undici';
import { parse } from 'yaml';
import { Field } from '../../src/util/field.ts';
import { BERTH } from './berth.ts';
import { type ControlPlane, trustingAgent } from './control-plane.ts';
import { Child, Scratch, freePort } from './processes.ts';
import { program } from './programs.ts';

type Probe = 'startupProbe' | 'readinessProbe' | 'livenessProbe';

export interface LocalPodOptions {
  readonly namespace: string;
  /** Ports to move, besides those that the containers declare. */
  readonly ports?: readonly number[];
}

export class LocalPod {
  readonly #scratch = new Scratch();
  readonly #plane: ControlPlane;
  readonly #spec: Field;
  readonly #namespace: string;
  readonly #containers: readonly Field[];
  readonly #ports = new Map<number, number>();
  readonly #children = new Map<string, Child>();
  #kubeconfig: string | undefined;

  private constructor(plane: ControlPlane, spec: Field, namespace: string) {
    this.#plane = plane;
    this.#spec = spec;
    this.#namespace = namespace;
    this.#containers = [...spec.at('initContainers').items(), ...spec.at('containers').items()];
  }

  /** Gives the pod its ports, token and volumes, and starts nothing. */
  static async prepare(
    plane: ControlPlane,
    spec: Field,
    { namespace, ports = [] }: LocalPodOptions,
  ): Promise<LocalPod> {
    const pod = new LocalPod(plane, spec, namespace);
    const declared = pod.#containers.flatMap((each) => each.at('ports').list((at) => at.at('containerPort').integer()));
    for (const port of [...declared, ...ports]) pod.#ports.set(port, await freePort());
    const account = spec.at('serviceAccountName').text();
    if (account !== '') {
      const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${account}/token`;
      const { status } = await plane.api<{ status: { token: string } }>('POST', path, { spec: {} });
      pod.#kubeconfig = plane.kubeconfigFor({ token: status.token });
    }
    await pod.syncVolumes();
    return pod;
  }

  /** Starts each container when the one before has passed its probe. */
  async start(): Promise<this> {
    for (const container of this.#containers) {
      const name = container.at('name').text();
      const probe = container.at('startupProbe').present ? 'startupProbe' : 'readinessProbe';
      await this.launch(name).untilUp(name, () => this.passes(name, probe));
    }
    return this;
  }

  launch(name: string): Child {
    const container = this.#container(name);
    const args = container.at('args').list((arg) => this.#localArg(arg.text(), container));
    const env = Object.fromEntries(
      container.at('env').list((each) => [each.at('name').text(), each.at('value').text()] as const),
    );
    // In a cluster, both programs find the token at a fixed path instead.
    const delegation = ['authentication', 'authorization'].map((what) => `--${what}-kubeconfig=${this.#kubeconfig}`);
    const [command] = container.at('command').list((each) => each.text());
    const child =
      command === undefined
        ? new Child(process.execPath, [BERTH, ...args], { env: { ...env, KUBECONFIG: this.#kubeconfig } })
        : new Child(program(command), [...args, ...delegation], { env });
    this.#children.set(name, child);
    return child;
  }

  process(name: string): Child {
    const child = this.#children.get(name);
    if (!child) throw new Error(`${name} was never started`);
    return child;
  }

  /** The local port that stands for one of the pod's. */
  port(inPod: number): number {
    const port = this.#ports.get(inPod);
    if (port === undefined) throw new Error(`the pod has no port ${inPod}`);
    return port;
  }

  async get(inPod: number, path: string, scheme = 'http'): Promise<{ status: number; text: string }> {
    const response = await request(`${scheme}://127.0.0.1:${this.port(inPod)}${path}`, { dispatcher: trustingAgent });
    return { status: response.statusCode, text: await response.body.text() };
  }

  passes(name: string, probe: Probe): Promise<boolean> {
    const target = this.#container(name).at(probe).at('httpGet').required();
    return this.get(target.at('port').integer(), target.at('path').text(), target.at('scheme').text('http')).then(
      ({ status }) => status === 200,
      () => false,
    );
  }

  /** Copies the ConfigMaps and Secrets as they are now. */
  async syncVolumes(): Promise<void> {
    for (const volume of this.#spec.at('volumes').items()) {
      const [folder, secret] = [volume.at('name').text(), volume.at('secret').at('secretName').text()];
      const source = secret ? `secrets/${secret}` : `configmaps/${volume.at('configMap').at('name').text()}`;
      const path = `/api/v1/namespaces/${this.#namespace}/${source}`;
      const { data } = await this.#plane.api<{ data: Record<string, string> }>('GET', path);
      mkdirSync(join(this.#scratch.path, folder), { recursive: true });
      for (const [key, content] of Object.entries(data))
        this.#scratch.write(join(folder, key), secret ? Buffer.from(content, 'base64') : this.#localFile(content));
    }
  }

  async stop(): Promise<void> {
    await Promise.all([...this.#children.values()].map((child) => child.stop()));
  }

  #container(name: string): Field {
    const container = this.#containers.find((each) => each.at('name').text() === name);
    if (!container) throw new Error(`the pod has no container ${name}`);
    return container;
  }

  /** All pods share this host's loopback. */
  #localAddresses(text: string): string {
    return text
      .replaceAll('0.0.0.0', '127.0.0.1')
      .replaceAll(/(?<=[=:])\d{4,5}\b/g, (port) => String(this.#ports.get(Number(port)) ?? port));
  }

  #localArg(arg: string, container: Field): string {
    const mounts = container.at('volumeMounts').items();
    return mounts.reduce(
      (text, mount) => text.replace(mount.at('mountPath').text(), join(this.#scratch.path, mount.at('name').text())),
      this.#localAddresses(arg),
    );
  }

  #localFile(content: string): unknown {
    if (!content.includes('kind: KubeSchedulerConfiguration')) return content;
    const config = Field.root(parse(this.#localAddresses(content)));
    config.at('clientConnection').object().kubeconfig = this.#kubeconfig;
    return config.value;
  }
}

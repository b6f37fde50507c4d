// A real etcd and kube-apiserver on loopback. There is no kubelet: nodes are objects, which is all that scheduling needs.
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { Agent, request } from 'undici';
import { collection, pathOf } from '../../src/cluster/model/collection.ts';
import type { Manifest } from './objects.ts';
import { Child, Scratch, freePort, inParallel } from './processes.ts';
import { program } from './programs.ts';

const CLUSTER_SCOPED =
  /^(Node|Namespace|PersistentVolume|\w+Class|CSINode|CSIDriver|VolumeAttachment|ResourceSlice|Cluster\w+|\w+AdmissionPolicy\w*|\w+WebhookConfiguration)$/;

/** These need controllers that make service accounts, lift the not-ready taint and remove finalizers. */
const WITHOUT_CONTROLLERS =
  '--disable-admission-plugins=ServiceAccount,TaintNodesByCondition,StorageObjectInUseProtection';

/** For the servers that this harness starts, whose certificates are their own. */
export const trustingAgent = new Agent({ connect: { rejectUnauthorized: false } });

type Typed = Pick<Manifest, 'apiVersion' | 'kind'> & { readonly metadata?: Partial<Manifest['metadata']> };

export function collectionPath({ apiVersion, kind, metadata }: Typed): string {
  return pathOf(
    collection(kind, apiVersion, 'cluster'),
    CLUSTER_SCOPED.test(kind) ? '' : (metadata?.namespace ?? 'default'),
  );
}

export function objectPath(manifest: Manifest): string {
  return `${collectionPath(manifest)}/${manifest.metadata.name}`;
}

export class ControlPlane {
  readonly scratch: Scratch;
  readonly token = randomUUID();
  readonly caFile: string;
  readonly url: string;
  readonly etcdUrl: string;
  /** For an administrator. */
  readonly kubeconfig: string;
  readonly #etcd: Child;
  readonly #apiServerArgs: readonly string[];
  readonly #isShared: boolean;
  #apiServer: Child | undefined;

  private constructor([port, etcdPort, peerPort]: readonly number[], extraArgs: readonly string[], isShared: boolean) {
    this.scratch = new Scratch({ isShared });
    this.#isShared = isShared;
    const { path } = this.scratch;
    this.caFile = join(path, 'certs', 'apiserver.crt');
    const [etcdUrl, peerUrl] = [`http://127.0.0.1:${etcdPort}`, `http://127.0.0.1:${peerPort}`];
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    const signingKey = this.scratch.write('signing.key', privateKey.export({ type: 'sec1', format: 'pem' }));
    this.etcdUrl = etcdUrl;
    this.url = `https://127.0.0.1:${port}`;
    this.kubeconfig = this.kubeconfigFor({ token: this.token });
    this.#etcd = new Child(
      program('etcd'),
      [
        `--data-dir=${path}/etcd`,
        '--unsafe-no-fsync',
        '--quota-backend-bytes=8000000000',
        `--listen-client-urls=${etcdUrl}`,
        `--advertise-client-urls=${etcdUrl}`,
        `--listen-peer-urls=${peerUrl}`,
        `--initial-advertise-peer-urls=${peerUrl}`,
        `--initial-cluster=default=${peerUrl}`,
      ],
      { isShared },
    );
    this.#apiServerArgs = [
      `--etcd-servers=${etcdUrl}`,
      `--cert-dir=${path}/certs`,
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      `--secure-port=${port}`,
      '--endpoint-reconciler-type=none',
      // These only cost CPU here.
      '--enable-priority-and-fairness=false',
      '--etcd-count-metric-poll-period=0',
      '--service-cluster-ip-range=10.96.0.0/16',
      `--token-auth-file=${this.scratch.write('tokens.csv', `${this.token},admin,admin,system:masters\n`)}`,
      '--authorization-mode=RBAC',
      `--service-account-key-file=${signingKey}`,
      `--service-account-signing-key-file=${signingKey}`,
      '--service-account-issuer=https://127.0.0.1',
      ...extraArgs,
    ];
  }

  static async start(
    apiServerArgs: readonly string[] = [],
    { hasControllers = false, isShared = false } = {},
  ): Promise<ControlPlane> {
    const args = hasControllers ? apiServerArgs : [WITHOUT_CONTROLLERS, ...apiServerArgs];
    const plane = new ControlPlane([await freePort(), await freePort(), await freePort()], args, isShared);
    await plane.startApiServer();
    return plane;
  }

  apiServerTicks(): number {
    return this.#apiServer?.cpuTicks() ?? 0;
  }

  async startApiServer(): Promise<void> {
    this.#apiServer = new Child(program('kube-apiserver'), this.#apiServerArgs, { isShared: this.#isShared });
    const probe = (): Promise<unknown> =>
      this.api('GET', '/readyz').then(() => this.api('GET', '/api/v1/namespaces/default'));
    await this.#apiServer.untilUp('kube-apiserver', probe);
  }

  async stopApiServer(): Promise<void> {
    await this.#apiServer?.stop();
  }

  async stop(): Promise<void> {
    await Promise.all([this.stopApiServer(), this.#etcd.stop()]);
  }

  /** Writes a kubeconfig with these user settings, for this server or a proxy of it. */
  kubeconfigFor(user: Readonly<Record<string, string>>, server = this.url): string {
    return this.scratch.write(`kubeconfig-${randomUUID()}`, {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'local',
      clusters: [{ name: 'local', cluster: { server, 'certificate-authority': this.caFile } }],
      users: [{ name: 'user', user }],
      contexts: [{ name: 'local', context: { cluster: 'local', user: 'user' } }],
    });
  }

  async api<T = Manifest>(method: string, path: string, body?: unknown): Promise<T> {
    const type =
      method === 'PATCH' ? `application/${Array.isArray(body) ? 'json' : 'merge'}-patch+json` : 'application/json';
    const response = await request(this.url + path, {
      method,
      dispatcher: trustingAgent,
      headers: { authorization: `Bearer ${this.token}`, 'content-type': type },
      body: body === undefined ? undefined : JSON.stringify(body),
    });
    const text = await response.body.text();
    if (response.statusCode >= 300) throw new Error(`${method} ${path}: ${response.statusCode} ${text}`);
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- the caller knows what it asked for
    return (text.startsWith('{') ? JSON.parse(text) : text) as T;
  }

  /** Creates an object, and then the status that the API server drops on creation. */
  async create(manifest: Manifest): Promise<Manifest> {
    const created = await this.api('POST', collectionPath(manifest), manifest);
    if (!manifest.status || manifest.kind === 'Node') return created;
    return this.api('PATCH', `${objectPath(manifest)}/status`, { status: manifest.status });
  }

  async createAll(...manifests: readonly (Manifest | readonly Manifest[])[]): Promise<void> {
    for (const batch of manifests) await inParallel([batch].flat(), 16, (manifest) => this.create(manifest));
  }

  async remove(manifest: Manifest): Promise<void> {
    await this.api('DELETE', `${objectPath(manifest)}?gracePeriodSeconds=0`);
  }

  /** In all namespaces. */
  async list(apiVersion: string, kind: string): Promise<Manifest[]> {
    const { items } = await this.api<{ items: Manifest[] }>('GET', pathOf(collection(kind, apiVersion, 'cluster')));
    return items.map((item) => ({ ...item, apiVersion, kind }));
  }

  pods(): Promise<Manifest[]> {
    return this.list('v1', 'Pod');
  }

  /** Pod name to node name, for the pods that have a node. */
  async placed(): Promise<Record<string, string>> {
    const pods = await this.pods();
    return Object.fromEntries(
      pods.flatMap(({ metadata, spec }) => (spec?.nodeName ? [[metadata.name, spec.nodeName]] : [])),
    );
  }

  /** A token for a service account with these cluster-wide rules. */
  async tokenFor(name: string, rules: readonly unknown[]): Promise<string> {
    const rbac = { apiVersion: 'rbac.authorization.k8s.io/v1', metadata: { name } };
    const account = { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name } };
    const subjects = [{ kind: 'ServiceAccount', name, namespace: 'default' }];
    await this.createAll([
      account,
      { ...rbac, kind: 'ClusterRole', rules },
      { ...rbac, kind: 'ClusterRoleBinding', roleRef: { kind: 'ClusterRole', name }, subjects },
    ]);
    return (await this.api<{ status: { token: string } }>('POST', `${objectPath(account)}/token`, { spec: {} })).status
      .token;
  }
}

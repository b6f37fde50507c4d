// A cluster in memory for `rebalance --apply`, with its ReplicaSets, a running berth, and requests that can be failed.
import type { OpenedCluster } from '../../src/analysis/opening/open.ts';
import { type ApplyOptions, type ApplyTarget, applyRebalance } from '../../src/analysis/rebalance/apply/apply.ts';
import type { ApplyApi, CurrentCluster } from '../../src/analysis/rebalance/apply/run-context.ts';
import type { RebalanceReport } from '../../src/analysis/rebalance/report.ts';
import { Cluster } from '../../src/cluster/cache/cluster.ts';
import { ApiError } from '../../src/cluster/kube/api-error.ts';
import { type Acknowledgement, acknowledgementEvent } from '../../src/cluster/model/nodes/acknowledgement.ts';
import { RESERVATION_ANNOTATION, readReservation } from '../../src/cluster/model/nodes/reservation.ts';
import { renamedPod } from '../../src/cluster/model/pods/pod.ts';
import { countWhere } from '../../src/util/collections.ts';
import { Field, type JsonObject } from '../../src/util/field.ts';
import { TestRuntime } from './clock.ts';
import { type Manifest, policy } from './objects.ts';
import { NOW, Scene } from './scene.ts';

/** `act` makes the request take effect, and gives its answer. */
export type Intercept = (request: string, act: () => unknown) => unknown;

export class ApplyCluster implements ApplyTarget {
  readonly runtime = new TestRuntime(NOW);
  readonly scene: Scene;
  /** Such as "PATCH nodes/b", "POST eviction?dryRun=All" and "read". */
  readonly requests: string[] = [];
  /** Each evicted pod, and the node that was then reserved for its replacement. */
  readonly evicted: string[] = [];
  readonly events: JsonObject[] = [];
  /** The most replacements that have been starting at once. */
  mostStarting = 0;
  startMs = 0;
  intercept: Intercept = (_request, act) => act();
  /** That of the running berth, if one runs. */
  berth: Acknowledgement | undefined;
  replacementsGetReady = true;
  leaseHolder: unknown = '';
  #version = 0;

  constructor(objects: readonly Manifest[], rules: unknown = policy()) {
    this.scene = new Scene(objects, rules);
    this.berth = { policyHash: this.scene.policy.hash, names: [] };
  }

  get cluster(): Cluster {
    return this.scene.snapshot.cluster;
  }

  readonly api: ApplyApi = {
    find: () =>
      this.#request('GET lease', () => ({
        metadata: { resourceVersion: '1' },
        spec: { holderIdentity: this.leaseHolder },
      })),
    list: ({ path }) => this.#request('LIST events', () => ({ items: this.#eventsFor(path) })),
    write: async ({ method, path, body }) => {
      const [, name = '', rest = ''] = /(?:nodes|pods)\/([^/]+)\/?(.*)/.exec(path) ?? [];
      if (path.endsWith('/events'))
        await this.#request('POST events', () => this.events.push(Field.root(body).object()));
      else if (name === '') await this.#request(`${method} lease`, () => this.#patchLease(Field.root(body)));
      else if (rest === '')
        await this.#request(`${method} nodes/${name}`, () => this.#patchNode(name, Field.root(body)));
      else await this.#request(`${method} ${rest}`, () => rest === 'eviction' && this.evict(name));
    },
  };

  async open(): Promise<OpenedCluster> {
    await this.#request('read', () => undefined);
    return { ...this.scene.opened, snapshot: { ...this.scene.snapshot, takenAt: this.runtime.time } };
  }

  watch(): CurrentCluster {
    return { cluster: this.cluster, problem: () => undefined, read: () => this.open() };
  }

  /** Runs --apply to its end, with all the time that it asks for. */
  async apply(options: Partial<ApplyOptions> = {}): Promise<RebalanceReport> {
    const defaults = { timeoutMs: 60_000, signal: new AbortController().signal, say: () => undefined };
    const run = applyRebalance(this, { ...defaults, ...options }, this.runtime);
    const hasEnded = run.then(
      () => true,
      () => true,
    );
    while (!(await Promise.race([hasEnded, this.runtime.advance(1000)])));
    return run;
  }

  /** The pod's controller replaces it a moment later, on the node that is reserved for that, or else on the first. */
  evict(name: string): void {
    const { cluster, runtime } = this;
    const pod = cluster.stores.Pod.get(`default/${name}`);
    if (!pod) throw new ApiError(404, 'not found');
    const reserved = (): string | undefined =>
      [...cluster.reservedNodes].find(({ reservation }) => reservation?.holder)?.name;
    this.evicted.push(`${name} to ${reserved()}`);
    cluster.delete('Pod', pod.key);
    void runtime.pause(300).then(() => {
      const nodeName =
        reserved() ??
        cluster.nodes.all().find(({ taints, object }) => taints.length === 0 && !object.unschedulable)?.name ??
        '';
      const ready = this.replacementsGetReady && nodeName !== '';
      const replacement = { ...renamedPod(pod, `${name}-new`), nodeName, createdAt: runtime.time };
      cluster.set({ ...replacement, ready: ready && this.startMs === 0 });
      this.mostStarting = Math.max(
        this.mostStarting,
        countWhere(cluster.stores.Pod.values(), (each) => each.ready === false),
      );
      return this.startMs > 0
        ? runtime.pause(this.startMs).then(() => cluster.set({ ...replacement, ready }))
        : undefined;
    });
  }

  async #request(request: string, act: () => unknown): Promise<unknown> {
    this.requests.push(request);
    await this.runtime.pause(10);
    return this.intercept(request, act);
  }

  #eventsFor(path: string): JsonObject[] {
    return [...this.cluster.reservedNodes].flatMap((node) => {
      const { id } = node.reservation ?? {};
      return this.berth && id !== undefined && path.endsWith(id) ? [acknowledgementEvent(node, id, this.berth, 0)] : [];
    });
  }

  #patchLease(patch: Field): void {
    if (!Array.isArray(patch.value)) return void (this.leaseHolder = patch.at('spec').at('holderIdentity').value);
    const [test, change] = patch.items();
    if (test?.at('value').value !== this.leaseHolder) throw new ApiError(422, 'the test failed');
    if (change?.at('path').value === '/spec/holderIdentity') this.leaseHolder = '';
  }

  #patchNode(name: string, patch: Field): void {
    const node = this.cluster.nodes.get(name)?.object;
    if (!node) throw new ApiError(404, 'not found');
    const isRemoval = Array.isArray(patch.value);
    if (isRemoval && patch.items()[0]?.at('value').value !== node.annotations.get(RESERVATION_ANNOTATION))
      throw new ApiError(422, 'the test failed');
    const written = isRemoval ? { [RESERVATION_ANNOTATION]: null } : patch.at('metadata').at('annotations').object();
    const annotations = new Map(node.annotations);
    for (const [key, value] of Object.entries(written))
      if (typeof value === 'string') annotations.set(key, value);
      else annotations.delete(key);
    const cordon = isRemoval ? undefined : patch.at('spec').at('unschedulable').value;
    this.cluster.set({
      ...node,
      unschedulable: cordon === undefined ? node.unschedulable : cordon === true,
      annotations,
      reservation: readReservation(annotations),
      resourceVersion: String(++this.#version),
    });
  }
}

import type { Pod } from '../model/pod.ts';
import type { Cluster } from './cluster.ts';

const RESERVATION_MS = 10_000;
/** kube-scheduler waits up to ten minutes for volumes before it binds. */
const PROVISIONING_MS = 660_000;

/**
 * Pods that count on a node before the watch shows them there. Until its Binding is sent, such a pod is only reserved,
 * and its reservation expires. The cache itself drops an assumed pod when it sees the pod bound or deleted.
 */
export class AssumedPods {
  readonly #cluster: Cluster;
  readonly #reserved = new Map<string, { readonly since: number; readonly provisioning: boolean }>();

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  has(uid: string): boolean {
    return this.#cluster.placements.of(uid)?.assumed ?? false;
  }

  reservedPods(): Pod[] {
    return [...this.#reserved.keys()].flatMap((uid) => (this.has(uid) && this.#cluster.placements.of(uid)?.pod) || []);
  }

  /** Does nothing for a pod that is bound, or whose Binding was sent. */
  reserve(pod: Pod, nodeName: string, now: number): void {
    const { placements, stores } = this.#cluster;
    if (placements.of(pod.uid) && !(this.has(pod.uid) && this.#reserved.has(pod.uid))) return;
    const provisioning = pod.claims.some(({ key }) => !stores.PersistentVolumeClaim.get(key)?.bound);
    placements.place(pod, nodeName, now, true);
    this.#reserved.set(pod.uid, { since: now, provisioning });
  }

  /** For a pod whose Binding is being sent. It stays until `forget`. */
  assume(pod: Pod, nodeName: string, now: number): void {
    const current = this.#cluster.placements.of(pod.uid);
    if (current?.pod !== pod || current.node.name !== nodeName)
      this.#cluster.placements.place(pod, nodeName, now, true);
    this.#reserved.delete(pod.uid);
  }

  unreserve(uid: string): void {
    if (this.#reserved.has(uid)) this.forget(uid);
  }

  forget(uid: string): void {
    if (this.has(uid)) this.#cluster.placements.remove(uid);
    this.#reserved.delete(uid);
  }

  /** Returns how many reservations ran out. */
  expire(now: number): number {
    let expired = 0;
    for (const [uid, { since, provisioning }] of this.#reserved) {
      const isAssumed = this.has(uid);
      if (isAssumed && now - since < (provisioning && this.#isPending(uid) ? PROVISIONING_MS : RESERVATION_MS))
        continue;
      if (isAssumed) expired++;
      this.forget(uid);
    }
    return expired;
  }

  /** A call can arrive after the pod's deletion, and then no event is left to end its reservation. */
  #isPending(uid: string): boolean {
    const { placements, stores } = this.#cluster;
    const current = stores.Pod.get(placements.of(uid)?.pod.key ?? '');
    return current?.uid === uid && !current.terminating;
  }
}

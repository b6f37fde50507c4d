import type { Pod } from '../model/pod.ts';
import type { Cluster } from './cluster.ts';

const HOLD_MS = 10_000;
/** kube-scheduler waits up to ten minutes for volumes before it binds. */
const PROVISIONING_HOLD_MS = 660_000;

/**
 * Places taken ahead of the watch. A hold is tentative until its Binding is sent, and firm from then on.
 * The cluster itself ends either kind when it sees the pod placed or gone.
 */
export class Holds {
  readonly #cluster: Cluster;
  readonly #tentative = new Map<string, { readonly since: number; readonly provisioning: boolean }>();

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  isHeld(uid: string): boolean {
    return this.#cluster.placements.of(uid)?.held ?? false;
  }

  tentativePods(): Pod[] {
    return [...this.#cluster.placements.held].map(({ pod }) => pod).filter(({ uid }) => this.#tentative.has(uid));
  }

  takeTentative(pod: Pod, nodeName: string, now: number): void {
    const { placements, stores } = this.#cluster;
    if (placements.of(pod.uid) && !(this.isHeld(pod.uid) && this.#tentative.has(pod.uid))) return;
    const provisioning = pod.claims.some(({ key }) => !stores.PersistentVolumeClaim.get(key)?.bound);
    placements.place(pod, nodeName, now, true);
    this.#tentative.set(pod.uid, { since: now, provisioning });
  }

  takeFirm(pod: Pod, nodeName: string, now: number): void {
    const held = this.#cluster.placements.of(pod.uid);
    if (held?.pod !== pod || held.node.name !== nodeName) this.#cluster.placements.place(pod, nodeName, now, true);
    this.#tentative.delete(pod.uid);
  }

  releaseTentative(uid: string): void {
    if (this.#tentative.has(uid)) this.release(uid);
  }

  release(uid: string): void {
    if (this.isHeld(uid)) this.#cluster.placements.remove(uid);
    this.#tentative.delete(uid);
  }

  /** Returns how many holds ran out. */
  expire(now: number): number {
    let expired = 0;
    for (const [uid, { since, provisioning }] of this.#tentative) {
      const held = this.isHeld(uid);
      if (held && now - since < (provisioning && this.#isPending(uid) ? PROVISIONING_HOLD_MS : HOLD_MS)) continue;
      if (held) expired++;
      this.release(uid);
    }
    return expired;
  }

  /** A call can trail the pod's deletion, and then no event is left to end its hold. */
  #isPending(uid: string): boolean {
    const { placements, stores } = this.#cluster;
    const current = stores.Pod.get(placements.of(uid)?.pod.key ?? '');
    return current?.uid === uid && !current.terminating;
  }
}

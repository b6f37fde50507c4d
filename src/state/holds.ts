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
  /** UID to the end of its tentative hold. */
  readonly #deadlines = new Map<string, number>();

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  isHeld(uid: string): boolean {
    return this.#cluster.placements.of(uid)?.held ?? false;
  }

  tentativePods(): Pod[] {
    return [...this.#cluster.placements.held].map(({ pod }) => pod).filter(({ uid }) => this.#deadlines.has(uid));
  }

  takeTentative(pod: Pod, nodeName: string, now: number): void {
    const { placements, stores } = this.#cluster;
    if (placements.of(pod.uid) && !(this.isHeld(pod.uid) && this.#deadlines.has(pod.uid))) return;
    const provisioning = pod.claims.some(({ key }) => !stores.PersistentVolumeClaim.get(key)?.bound);
    placements.place(pod, nodeName, now, true);
    this.#deadlines.set(pod.uid, now + (provisioning ? PROVISIONING_HOLD_MS : HOLD_MS));
  }

  takeFirm(pod: Pod, nodeName: string, now: number): void {
    const held = this.#cluster.placements.of(pod.uid);
    if (held?.pod !== pod || held.node.name !== nodeName) this.#cluster.placements.place(pod, nodeName, now, true);
    this.#deadlines.delete(pod.uid);
  }

  releaseTentative(uid: string): void {
    if (this.#deadlines.has(uid)) this.release(uid);
  }

  release(uid: string): void {
    if (this.isHeld(uid)) this.#cluster.placements.remove(uid);
    this.#deadlines.delete(uid);
  }

  /** Returns how many holds ran out. */
  expire(now: number): number {
    let expired = 0;
    for (const [uid, deadline] of this.#deadlines) {
      const held = this.isHeld(uid);
      if (held && now < deadline) continue;
      if (held) expired++;
      this.release(uid);
    }
    return expired;
  }
}

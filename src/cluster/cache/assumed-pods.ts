import { DEFAULT_TIMING } from '../../util/telemetry/timing.ts';
import { keyOf } from '../model/meta.ts';
import type { Pod } from '../model/pods/pod.ts';
import type { Cluster } from './cluster.ts';
import type { Placement } from './node-info.ts';

/** A steered pod may have a long way through kube-scheduler's queue. */
export const STEERING_MS = 60_000;
/** kube-scheduler waits up to ten minutes for volumes before it binds. */
const LONG_LIFE_MS = { provisioning: 660_000, steered: 2 * STEERING_MS };

/** kube-scheduler binds a gang of its own as soon as it has tried the last member, or not at all. */
const GANG_LIFE_MS = 1000;

interface Reservation {
  readonly pod: Pod;
  readonly since: number;
  readonly kind: 'chosen' | 'provisioning' | 'steered';
}

/** A member of a group on the node that berth has planned for it. */
interface PlannedPlace {
  readonly pod: Pod;
  readonly nodeName: string;
  /** A pod of higher priority may take it. */
  readonly yields: boolean;
  placement?: Placement;
}

/**
 * Pods that count on a node before the watch shows them there. Until its Binding is sent, such a pod is only reserved,
 * and its reservation expires. The cache itself drops an assumed pod when it sees the pod bound or deleted.
 */
export class AssumedPods {
  readonly #cluster: Cluster;
  readonly #reserved = new Map<string, Reservation>();
  readonly #planned = new Map<string, PlannedPlace>();

  constructor(cluster: Cluster) {
    this.#cluster = cluster;
  }

  has(uid: string): boolean {
    return this.#cluster.placements.of(uid)?.assumed ?? false;
  }

  reservedPods(): Pod[] {
    return [...this.#pods(() => true), ...this.#plannedPods(() => true)];
  }

  /** The pods that berth nominated a node for, of less than this priority. kube-scheduler has not chosen it yet. */
  steeredPods(below = Infinity): Pod[] {
    return [
      ...this.#pods(({ kind, pod }) => kind === 'steered' && pod.priority < below && !this.#planned.has(pod.uid)),
      ...this.#plannedPods(({ pod, yields }) => yields && pod.priority < below),
    ];
  }

  /** Whether the pod's attempt chose this node, so that every later pod has counted it there. */
  wasChosen(uid: string, nodeName: string): boolean {
    const { kind = 'steered' } = this.#reserved.get(uid) ?? {};
    return kind !== 'steered' && this.#cluster.placements.of(uid)?.nodeName === nodeName;
  }

  /** For the winner of an attempt. It does nothing for a pod that is bound, or whose Binding was sent. */
  reserve(pod: Pod, nodeName: string, now: number): void {
    const isProvisioning = pod.claims.some(({ key }) => !this.#cluster.stores.PersistentVolumeClaim.get(key)?.bound);
    this.#reserve({ pod, since: now, kind: isProvisioning ? 'provisioning' : 'chosen' }, nodeName);
  }

  reserveForSteering(pod: Pod, nodeName: string, now: number): void {
    this.#reserve({ pod, since: now, kind: 'steered' }, nodeName);
  }

  /** The pod counts there until `unplan`, also between its attempts and after a bind that fails. */
  plan(pod: Pod, nodeName: string, now: number, yields: boolean): void {
    this.unplan(pod.uid);
    const planned = { pod, nodeName, yields };
    this.#planned.set(pod.uid, planned);
    this.#place(planned, now);
  }

  unplan(uid: string): void {
    const isIdle = this.isOnlyPlanned(uid);
    this.#planned.delete(uid);
    if (isIdle) this.forget(uid);
  }

  /** Whether it counts on its planned node, and no attempt of kube-scheduler's has chosen that yet. */
  isOnlyPlanned(uid: string): boolean {
    const placement = this.#planned.get(uid)?.placement;
    return (
      placement !== undefined &&
      (this.#cluster.placements.of(uid) === placement || this.#reserved.get(uid)?.kind === 'steered')
    );
  }

  /** For a pod whose Binding is being sent. It stays until `forget`. */
  assume(pod: Pod, nodeName: string, now: number): void {
    const current = this.#cluster.placements.of(pod.uid);
    if (current?.pod !== pod || current.nodeName !== nodeName) this.#cluster.placements.place(pod, nodeName, now, true);
    this.#reserved.delete(pod.uid);
  }

  unreserve(uid: string): void {
    if (this.#reserved.has(uid)) this.forget(uid);
  }

  forget(uid: string): void {
    const [placement, planned] = [this.#cluster.placements.of(uid), this.#planned.get(uid)];
    this.#reserved.delete(uid);
    if (!placement?.assumed) return;
    this.#cluster.placements.remove(uid);
    if (planned) this.#place(planned, placement.since);
  }

  /** Ends the reservations whose attempt has failed or is too long ago. Returns how many ran out. */
  expire(now: number, reservationMs = DEFAULT_TIMING.reservationMs): number {
    const gangOf = ({ namespace, podGroupName }: Pod): string => keyOf(namespace, podGroupName);
    const lastTried = new Map<string, number>();
    for (const { pod, since } of this.#reserved.values())
      if (pod.podGroupName !== '') lastTried.set(gangOf(pod), Math.max(since, lastTried.get(gangOf(pod)) ?? since));
    let expired = 0;
    for (const [uid, { pod, since, kind }] of this.#reserved) {
      // kube-scheduler does not write a verdict again, so nothing shows that a waiting gang has failed once more.
      const isGangGivenUp =
        kind === 'chosen' && pod.unschedulable && now - (lastTried.get(gangOf(pod)) ?? now) >= GANG_LIFE_MS;
      const isOver = !this.has(uid) || isGangGivenUp || (kind !== 'steered' && this.#isRefusedSince(pod));
      const lifeMs = kind !== 'chosen' && this.#isPending(uid) ? LONG_LIFE_MS[kind] : reservationMs;
      if (!isOver && now - since < lifeMs) continue;
      if (!isOver) expired++;
      this.forget(uid);
    }
    return expired;
  }

  /** Whether kube-scheduler has marked the pod as unschedulable since it sent this version of it. */
  #isRefusedSince(sent: Pod): boolean {
    const current = this.#cluster.stores.Pod.get(sent.key);
    return (
      current?.uid === sent.uid &&
      Number(current.resourceVersion) > Number(sent.resourceVersion) &&
      current.unschedulable !== undefined &&
      current.unschedulable.message !== sent.unschedulable?.message
    );
  }

  #reserve(reservation: Reservation, nodeName: string): void {
    const { pod, since } = reservation;
    const { placements } = this.#cluster;
    if (placements.of(pod.uid) && !(this.has(pod.uid) && (this.#reserved.has(pod.uid) || this.isOnlyPlanned(pod.uid))))
      return;
    placements.place(pod, nodeName, since, true);
    this.#reserved.set(pod.uid, reservation);
  }

  #place(planned: PlannedPlace, since: number): void {
    const { placements } = this.#cluster;
    if (placements.of(planned.pod.uid)) return;
    placements.place(planned.pod, planned.nodeName, since, true);
    planned.placement = placements.of(planned.pod.uid);
  }

  #plannedPods(test: (planned: PlannedPlace) => boolean): Pod[] {
    return [...this.#planned.values()]
      .filter((each) => test(each) && this.isOnlyPlanned(each.pod.uid))
      .map(({ pod }) => pod);
  }

  #pods(test: (reservation: Reservation) => boolean): Pod[] {
    const pods: Pod[] = [];
    for (const each of this.#reserved.values()) if (test(each) && this.has(each.pod.uid)) pods.push(each.pod);
    return pods;
  }

  /** A call can arrive after the pod's deletion, and then no event is left to end its reservation. */
  #isPending(uid: string): boolean {
    const { placements, stores } = this.#cluster;
    const current = stores.Pod.get(placements.of(uid)?.pod.key ?? '');
    return current?.uid === uid && !current.terminating;
  }
}

// The places that pods hold between leaving the gate berth/policy and getting a node. They only pace the gate: the
// filter verb is what keeps a cap.
import type { Cluster } from '../../cluster/cache/cluster.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { signatureOf } from '../../cluster/model/pods/signature.ts';
import { placeBehindGate } from '../../scheduling/cycle/policy-gate.ts';
import type { Profile } from '../../scheduling/policy/policy.ts';

/** A pod that is still pending after this long counts only in its own namespace, so that it cannot block other tenants. */
const COUNTS_EVERYWHERE_MS = 10_000;

export interface Ungated {
  readonly pod: Pod;
  /** The node on which it counts. */
  readonly nodeName: string | undefined;
  readonly at: number;
}

interface View {
  readonly key: string;
  readonly fork: Cluster;
}

/** Equal for pods that wait for the same thing if they do not fit. */
function demandOf(pod: Pod): string {
  return signatureOf(pod, 'owner', 'size', 'nodes');
}

/**
 * For one round of the gate. A pod that kube-scheduler has refused holds its place only against its like that cannot run
 * either, so that an autoscaler sees no more of them than the policy has places for.
 */
export class Places {
  readonly #cluster: Cluster;
  readonly #ungated: Map<string, Ungated>;
  readonly #refused: ReadonlySet<string>;
  readonly #now: () => number;
  /** The cluster without any refused pod, and with those of one demand. Pods come in runs, so the latest are kept. */
  readonly #views: { without?: View; with?: View } = {};

  /** `ungated` is by UID, and gains the pods that take a place. `refused` are UIDs. */
  constructor(cluster: Cluster, ungated: Map<string, Ungated>, refused: ReadonlySet<string>, now: () => number) {
    this.#cluster = cluster;
    this.#ungated = ungated;
    this.#refused = refused;
    this.#now = now;
  }

  /** Returns whether the policy has a place for the pod. */
  take(pod: Pod, profile: Profile, at: number): boolean {
    const placeIn = (cluster: Cluster): ReturnType<typeof placeBehindGate> =>
      placeBehindGate(pod, profile, { cluster, now: this.#now() });
    const open = placeIn(this.#viewOf('without', pod));
    const place = !open || open.fits || this.#refused.size === 0 ? open : placeIn(this.#viewOf('with', pod));
    if (!place) return false;
    const ungated = { pod, nodeName: place.node?.name, at };
    this.#ungated.set(pod.uid, ungated);
    for (const which of ['without', 'with'] as const) {
      const view = this.#views[which];
      if (view?.key === keyOf(which, pod)) this.#count(ungated, which, pod, view.fork);
      else this.#views[which] = undefined;
    }
    return true;
  }

  #viewOf(which: 'without' | 'with', pod: Pod): Cluster {
    const key = keyOf(which, pod);
    const known = this.#views[which];
    if (known?.key === key) return known.fork;
    const fork = this.#cluster.fork();
    for (const ungated of this.#ungated.values()) this.#count(ungated, which, pod, fork);
    this.#views[which] = { key, fork };
    return fork;
  }

  /** Puts an ungated pod into the view in which `judged` is judged, if it counts there. */
  #count({ pod, nodeName, at }: Ungated, which: 'without' | 'with', judged: Pod, fork: Cluster): void {
    const counts = this.#refused.has(pod.uid)
      ? which === 'with' && demandOf(pod) === demandOf(judged)
      : pod.namespace === judged.namespace || this.#now() - at < COUNTS_EVERYWHERE_MS;
    if (counts && nodeName !== undefined && !fork.placements.of(pod.uid))
      fork.placements.place(pod, nodeName, at, true);
  }
}

function keyOf(which: 'without' | 'with', pod: Pod): string {
  return which === 'with' ? demandOf(pod) : pod.namespace;
}

import { whyImmovable, whyVolumesStay } from '../check/immovable.ts';
import { Quotas } from '../manifests/quota.ts';
import { type Pod, isHealthy } from '../model/pod.ts';
import type { Policy } from '../policy/policy.ts';
import { DisruptionController } from '../simulate/disruption-controller.ts';
import { Replacements } from '../simulate/replacements.ts';
import { gapsOf } from '../snapshot/gaps.ts';
import type { Snapshot } from '../snapshot/snapshot.ts';
import { Templates } from './template.ts';

/**
 * Says why a pod must not be evicted, or would not come back as it is. Moves are made one at a time, and each ends with
 * the replacement as healthy as the pod was. So budgets and quotas are the same before every move.
 */
export class EvictionCheck {
  readonly #snapshot: Snapshot;
  readonly #policy: Policy;
  readonly #namespace: string | undefined;
  readonly #budgets: DisruptionController;
  readonly #quotas: Quotas;
  readonly #replacements: Replacements;
  readonly #templates: Templates;

  /** `namespace` is the only one whose pods may move, if there is one. */
  constructor(
    snapshot: Snapshot,
    podsByOwner: ReadonlyMap<string, readonly Pod[]>,
    policy: Policy,
    namespace: string | undefined,
  ) {
    this.#snapshot = snapshot;
    this.#policy = policy;
    this.#namespace = namespace;
    this.#budgets = new DisruptionController(snapshot, podsByOwner);
    this.#quotas = new Quotas(snapshot);
    this.#replacements = new Replacements(snapshot, () => undefined);
    this.#templates = new Templates(snapshot);
  }

  obstacleTo(pod: Pod): string | undefined {
    if (pod.terminating) return 'it is being deleted';
    if (pod.namespace !== (this.#namespace ?? pod.namespace)) return 'it is in another namespace; -A includes it';
    return (
      whyImmovable(pod, this.#policy) ??
      whyVolumesStay(pod, this.#snapshot.cluster) ??
      this.#budgets.blockerOf(pod) ??
      this.#templates.obstacleTo(pod) ??
      this.#whyNotMadeAgain(pod) ??
      gapsOf(pod, this.#snapshot.cluster).gaps[0]
    );
  }

  #whyNotMadeAgain(pod: Pod): string | undefined {
    const { cluster } = this.#snapshot;
    const isAvailable = (key: string): boolean => {
      const earlier = cluster.stores.Pod.get(key);
      return earlier !== undefined && isHealthy(earlier);
    };
    if (this.#replacements.isHeldBack(pod, isAvailable))
      return 'its StatefulSet would not make it again until the pods before it are ready';
    this.#quotas.charge(pod, -1);
    const refusal = this.#quotas.refusal(pod);
    this.#quotas.charge(pod, 1);
    return refusal && `its replacement would be refused, as ${refusal}`;
  }
}

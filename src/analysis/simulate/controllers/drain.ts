// kubectl drain: it evicts through the Eviction API, and tries again for as long as a budget or a webhook says no.
import { type Pod, belongsToNode } from '../../../cluster/model/pods/pod.ts';
import { groupBy } from '../../../util/collections.ts';
import { hooksOnPod, whyUnanswered } from '../../api-server/admission/webhooks.ts';
import { DisruptionController } from '../../pod-lifecycle/budgets.ts';
import type { Controller } from '../engine/events.ts';
import { Simulation } from '../engine/simulation.ts';

export interface DrainResult {
  /** Each with the Eviction API's refusal. */
  readonly blocked: readonly { readonly pod: Pod; readonly refusal: string }[];
  /** They tolerate the cordon, or name the node. */
  readonly returned: readonly Pod[];
}

export class Drain implements Controller {
  readonly #nodeNames: ReadonlySet<string>;
  readonly #simulation: Simulation;
  readonly #budgets: DisruptionController;
  /** Pods that one answer of the Eviction API holds for, the next one last. */
  readonly #queues: Pod[][];

  constructor(nodeNames: ReadonlySet<string>, simulation: Simulation, budgets: DisruptionController) {
    this.#nodeNames = nodeNames;
    this.#simulation = simulation;
    this.#budgets = budgets;
    const byClass = groupBy(
      this.#workloadPods().filter(({ terminating }) => !terminating),
      (pod) => (simulation.snapshot.admission.hooks.isEmpty ? '' : pod.namespace) + budgets.classOf(pod),
    );
    this.#queues = Array.from(byClass.values(), (pods) => pods.toReversed());
  }

  sync(): boolean {
    let acted = false;
    for (const queue of this.#queues) {
      for (let pod = queue.at(-1); pod; pod = queue.at(-1)) {
        const isThere = this.#simulation.pod(pod.key)?.nodeName === pod.nodeName;
        if (isThere && this.#refusalOf(pod) !== undefined) break;
        if (isThere) this.#evict(pod);
        queue.pop();
        acted = true;
      }
    }
    return acted;
  }

  result(): DrainResult {
    const left = this.#queues.flatMap((queue) => queue.toReversed());
    const keys = new Set(left.map(({ key }) => key));
    return {
      blocked: [
        ...left.map((pod) => ({ pod, refusal: this.#refusalOf(pod) ?? '' })),
        ...[...this.#simulation.neverEnding.values()]
          .filter((pod) => this.#nodeNames.has(pod.nodeName) && !belongsToNode(pod))
          .map((pod) => ({ pod, refusal: 'it stays Terminating until it is deleted by force' })),
      ],
      returned: this.#workloadPods().filter(({ key, terminating }) => !keys.has(key) && !terminating),
    };
  }

  #refusalOf(pod: Pod): string | undefined {
    const { snapshot, cluster } = this.#simulation;
    return whyUnanswered(hooksOnPod(pod, snapshot, 'eviction'), cluster) ?? this.#budgets.refusalOf(pod);
  }

  #evict(pod: Pod): void {
    const simulation = this.#simulation;
    const hooks = simulation.api.trust.untrusted(hooksOnPod(pod, simulation.snapshot, 'eviction'));
    if (hooks.length > 0) simulation.emit({ type: 'unjudged', pod, cause: { code: 'evictionHooks', hooks } });
    simulation.evict(pod, { code: 'drained' });
  }

  #workloadPods(): Pod[] {
    return this.#simulation.cluster.podsOn(this.#nodeNames).filter((pod) => !belongsToNode(pod));
  }
}

// Spread and inter-pod affinity refuse a node over particular pods, so only a change to one of those can open it.
import { anchorOf } from '../../../cluster/cache/selector-index.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import type { Selector } from '../../../cluster/model/selector.ts';
import type { ConfiguredFilter } from '../../../scheduling/policy/policy.ts';
import { interPodAffinity } from '../../../scheduling/rules/upstream/inter-pod-affinity.ts';
import { podTopologySpread } from '../../../scheduling/rules/upstream/pod-topology-spread.ts';
import { entryOf } from '../../../util/collections.ts';

const ANY_POD = '';

/** Labels of which every pod that the selector matches has one. */
function labelsOf(selector: Selector): string[] {
  const anchor = anchorOf(selector);
  return anchor?.values.map((value) => `${anchor.key}=${value}`) ?? [ANY_POD];
}

function ownLabels({ labels }: Pod): string[] {
  return [ANY_POD, ...Array.from(labels, ([key, value]) => `${key}=${value}`)];
}

/** Whether the pod's own fields say which pods the rule counts. A default spread constraint takes them from elsewhere. */
export function isOverPeers({ rule }: ConfiguredFilter, pod: Pod): boolean {
  return rule === interPodAffinity || (rule === podTopologySpread && pod.spread.length > 0);
}

interface Stamp {
  change: number;
}

export class PeerChanges {
  /** By label: the last change to a pod that has it, and to a pod whose terms select it. */
  readonly #having = new Map<string, Stamp>();
  readonly #selecting = new Map<string, Stamp>();
  #changes = 0;

  /** The pod has come to a node, or left one. */
  note(pod: Pod): void {
    this.#changes++;
    for (const stamp of [
      ...this.#stamps(this.#having, ownLabels(pod)),
      ...this.#stamps(
        this.#selecting,
        pod.podTerms.flatMap(({ selector }) => labelsOf(selector)),
      ),
    ])
      stamp.change = this.#changes;
  }

  /** Returns a test of whether a pod that matters to this one has changed since now. */
  watch(pod: Pod): () => boolean {
    const selected = [...pod.spread, ...pod.podTerms].flatMap(({ selector }) => labelsOf(selector));
    const stamps = [...this.#stamps(this.#having, selected), ...this.#stamps(this.#selecting, ownLabels(pod))];
    const seen = this.#changes;
    return () => stamps.some(({ change }) => change > seen);
  }

  #stamps(byLabel: Map<string, Stamp>, labels: readonly string[]): Stamp[] {
    return labels.map((label) => entryOf(byLabel, label, () => ({ change: 0 })));
  }
}

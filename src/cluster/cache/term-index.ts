import { entryOf } from '../../util/collections.ts';
import type { PodTerm } from '../model/pods/affinity.ts';
import { type Labels, matches } from '../model/selector.ts';
import type { Placement } from './node-info.ts';
import { SelectorIndex } from './selector-index.ts';

/** One affinity term and the placed pods that carry it, each with how many times it does. */
interface CarriedTerm {
  readonly term: PodTerm;
  readonly carriers: Map<Placement, number>;
}

/** Of the one term that stands for its equals in an index, which is the one that is asked about most. */
const SIGNATURES = new WeakMap<PodTerm, string>();

/** Equal for equal terms. */
export function keyOfTerm(term: PodTerm): string {
  return SIGNATURES.get(term) ?? JSON.stringify(term);
}

/** The affinity terms of placed pods, to find those that speak of a new pod. */
export class TermIndex {
  readonly #bySignature = new Map<string, CarriedTerm>();
  readonly #bySelector = new SelectorIndex<CarriedTerm>();

  add(placement: Placement): void {
    for (const term of placement.pod.podTerms) {
      const signature = keyOfTerm(term);
      const { carriers } = entryOf(this.#bySignature, signature, () => {
        SIGNATURES.set(term, signature);
        const created: CarriedTerm = { term, carriers: new Map() };
        this.#bySelector.add(term.selector, created);
        return created;
      });
      carriers.set(placement, (carriers.get(placement) ?? 0) + 1);
    }
  }

  delete(placement: Placement): void {
    for (const term of placement.pod.podTerms) {
      const signature = keyOfTerm(term);
      const carried = this.#bySignature.get(signature);
      if (!carried?.carriers.delete(placement) || carried.carriers.size > 0) continue;
      this.#bySignature.delete(signature);
      this.#bySelector.delete(term.selector, carried);
    }
  }

  all(): PodTerm[] {
    return Array.from(this.#bySignature.values(), ({ term }) => term);
  }

  has(term: PodTerm): boolean {
    return this.#bySignature.has(keyOfTerm(term));
  }

  carriersOf(term: PodTerm): Placement[] {
    const found: Placement[] = [];
    for (const [carrier, times] of this.#bySignature.get(keyOfTerm(term))?.carriers ?? [])
      for (let time = 0; time < times; time++) found.push(carrier);
    return found;
  }

  selecting(labels: Labels, namespace: string, namespaceLabels: Labels): PodTerm[] {
    return this.#bySelector
      .candidates(labels)
      .map(({ term }) => term)
      .filter((term) => {
        const { namespaces, namespaceSelector } = term;
        const inScope =
          namespaces.includes(namespace) || (namespaceSelector && matches(namespaceSelector, namespaceLabels));
        return inScope && matches(term.selector, labels);
      });
  }
}

import { MultiMap, entryOf } from '../../util/collections.ts';
import { type Labels, type Selector, matches } from '../model/selector.ts';
import type { Placement } from './node-info.ts';

/** Pods with the very same labels, as replicas have. A selector is tested once for all of them. */
interface Lookalikes {
  readonly labels: Labels;
  readonly placements: Set<Placement>;
}

/** The placed pods of one namespace, by label. */
export class LabelIndex {
  readonly #bySignature = new Map<string, Lookalikes>();
  readonly #byLabel = new Map<string, MultiMap<string, Lookalikes>>();

  get empty(): boolean {
    return this.#bySignature.size === 0;
  }

  add(placement: Placement): void {
    const { labels } = placement.pod;
    const group = entryOf(this.#bySignature, signatureOf(labels), () => {
      const created: Lookalikes = { labels, placements: new Set() };
      for (const [key, value] of labels) entryOf(this.#byLabel, key, () => new MultiMap()).add(value, created);
      return created;
    });
    group.placements.add(placement);
  }

  delete(placement: Placement): void {
    const signature = signatureOf(placement.pod.labels);
    const group = this.#bySignature.get(signature);
    if (!group?.placements.delete(placement) || group.placements.size > 0) return;
    this.#bySignature.delete(signature);
    for (const [key, value] of group.labels) {
      const byValue = this.#byLabel.get(key);
      byValue?.delete(value, group);
      if (byValue?.size === 0) this.#byLabel.delete(key);
    }
  }

  collect(selector: Selector, into: Placement[]): void {
    for (const groups of this.#narrowest(selector)) {
      for (const { labels, placements } of groups) {
        if (matches(selector, labels)) for (const placement of placements) into.push(placement);
      }
    }
  }

  /** The fewest groups that include every match. */
  #narrowest(selector: Selector): Iterable<Lookalikes>[] {
    let best: Iterable<Lookalikes>[] = [this.#bySignature.values()];
    let fewest = this.#bySignature.size;
    for (const { key, operator, values } of selector) {
      if (operator !== 'In' && operator !== 'Exists') continue;
      const byValue = this.#byLabel.get(key);
      if (!byValue) return [];
      if (operator === 'Exists' && byValue.size >= fewest) continue;
      const wanted = operator === 'Exists' ? [...byValue.keys()] : values.length > 1 ? [...new Set(values)] : values;
      const sets = wanted.map((value) => byValue.get(value));
      const size = sets.reduce((total, set) => total + set.size, 0);
      if (size < fewest) [best, fewest] = [sets, size];
    }
    return best;
  }
}

function signatureOf(labels: Labels): string {
  let signature = '';
  for (const [key, value] of labels) signature += `${key}\0${value}\0`;
  return signature;
}

import { MultiMap, entryOf } from '../../util/collections.ts';
import type { Labels, Requirement, Selector } from '../model/selector.ts';

/** Finds the items whose selector may match some labels, without trying them all. Each is filed under one `In`. */
export class SelectorIndex<T> {
  readonly #byLabel = new Map<string, MultiMap<string, T>>();
  readonly #unfiled = new Set<T>();

  add(selector: Selector, item: T): void {
    const anchor = anchorOf(selector);
    if (!anchor) return void this.#unfiled.add(item);
    for (const value of anchor.values) entryOf(this.#byLabel, anchor.key, () => new MultiMap()).add(value, item);
  }

  delete(selector: Selector, item: T): void {
    const anchor = anchorOf(selector);
    if (!anchor) return void this.#unfiled.delete(item);
    const byValue = this.#byLabel.get(anchor.key);
    for (const value of anchor.values) byValue?.delete(value, item);
    if (byValue?.size === 0) this.#byLabel.delete(anchor.key);
  }

  /** Every item that matches, and some that do not. */
  candidates(labels: Labels): T[] {
    const found = [...this.#unfiled];
    for (const [key, value] of labels) for (const item of this.#byLabel.get(key)?.get(value) ?? []) found.push(item);
    return found;
  }
}

/** A requirement that every match meets with one of a few labels. */
export function anchorOf(selector: Selector): Requirement | undefined {
  return selector.findLast(({ operator }) => operator === 'In');
}

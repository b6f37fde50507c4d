import { entryOf, MultiMap } from '../../util/collections.ts';
import { LayeredMap } from '../../util/layered-map.ts';
import type { PodTerm } from '../model/pods/affinity.ts';
import type { Pod } from '../model/pods/pod.ts';
import type { Labels, Selector } from '../model/selector.ts';
import { LabelIndex } from './label-index.ts';
import type { Placement } from './node-info.ts';
import type { NodeTable } from './node-table.ts';
import { PodCounts, type CountsByNode, type PodQuery } from './pod-counts.ts';
import { TermIndex } from './term-index.ts';
import type { Tally } from './topology.ts';

export function ownerKey({ namespace, controller }: Pod): string | undefined {
  return controller && `${namespace}/${controller.kind}.${controller.group ?? ''}/${controller.name}`;
}

/**
 * Which pod is on which node, indexed every way that rules look pods up. A fork indexes only the pods that it has
 * placed, and adds those of its parent that it has not moved or removed.
 */
export class Placements {
  readonly #nodes: NodeTable;
  readonly #parent: Placements | undefined;
  readonly #byUid: LayeredMap<string, Placement>;
  readonly #byNamespace = new Map<string, LabelIndex>();
  readonly #byClaim = new MultiMap<string, Placement>();
  readonly #byOwner = new MultiMap<string, Placement>();
  readonly #terms = new TermIndex();
  readonly #assumed = new Set<Placement>();
  readonly #counts = new PodCounts();
  #changes = 0;
  #lowestPriority = Infinity;
  /** How many changes the parents had seen when the counts were made. */
  #countedAt = 0;

  constructor(nodes: NodeTable, parent?: Placements) {
    this.#nodes = nodes;
    this.#parent = parent;
    this.#byUid = new LayeredMap(parent && parent.#byUid);
  }

  /** How many times a pod has been placed or removed, here and in the parents. */
  get changes(): number {
    return this.#changes + this.#inheritedChanges();
  }

  /** No placed pod has a lower one. It does not rise again when a pod goes. */
  get lowestPriority(): number {
    return Math.min(this.#lowestPriority, this.#parent?.lowestPriority ?? Infinity);
  }

  of(uid: string): Placement | undefined {
    return this.#byUid.get(uid);
  }

  assumed(): Placement[] {
    return this.#withInherited([...this.#assumed], this.#parent?.assumed());
  }

  namespaces(): string[] {
    return [...new Set([...(this.#parent?.namespaces() ?? []), ...this.#byNamespace.keys()])];
  }

  matching(namespaces: readonly string[], selector: Selector): Placement[] {
    const found: Placement[] = [];
    for (const namespace of namespaces) this.#byNamespace.get(namespace)?.collect(selector, found);
    return this.#withInherited(found, this.#parent?.matching(namespaces, selector));
  }

  usingClaim(key: string): Placement[] {
    return this.#withInherited([...this.#byClaim.get(key)], this.#parent?.usingClaim(key));
  }

  /** The placed pods that have the same controller as `pod`. */
  siblingsOf(pod: Pod): Placement[] {
    return this.#withInherited([...this.#byOwner.get(ownerKey(pod) ?? '')], this.#parent?.siblingsOf(pod));
  }

  /** The distinct affinity terms of placed pods that select `pod`. In a fork, some may have no carrier left. */
  termsSelecting(pod: Pod, namespaceLabels: Labels): PodTerm[] {
    const own = this.#terms.selecting(pod.labels, pod.namespace, namespaceLabels);
    const inherited = this.#parent?.termsSelecting(pod, namespaceLabels) ?? [];
    return [...inherited.filter((term) => !this.#terms.has(term)), ...own];
  }

  /** The distinct affinity terms of all placed pods. */
  terms(): PodTerm[] {
    return [...(this.#parent?.terms() ?? []).filter((term) => !this.#terms.has(term)), ...this.#terms.all()];
  }

  /** The placed pods that have the term, each as many times as it does. */
  carriersOf(term: PodTerm): Placement[] {
    return this.#withInherited(this.#terms.carriersOf(term), this.#parent?.carriersOf(term));
  }

  /** The result is good until a pod is placed or removed. */
  countByNode(query: PodQuery): CountsByNode {
    return this.#currentCounts().byNode(query);
  }

  /** The same holds for this one. */
  countByDomain(query: PodQuery, topologyKey: string): Tally {
    return this.#currentCounts().byDomain(query, this.#nodes.topology(topologyKey));
  }

  /** Puts a pod on a node, taking it from wherever it was. */
  place(pod: Pod, nodeName: string, since: number, assumed: boolean): void {
    this.remove(pod.uid);
    const placement: Placement = { pod, nodeName, since, assumed };
    const owner = ownerKey(pod);
    this.#byUid.set(pod.uid, placement);
    this.#lowestPriority = Math.min(pod.priority, this.#lowestPriority);
    this.#nodes.update(nodeName, (node) => node.add(placement));
    entryOf(this.#byNamespace, pod.namespace, () => new LabelIndex()).add(placement);
    this.#terms.add(placement);
    for (const claim of pod.claims) this.#byClaim.add(claim.key, placement);
    if (owner !== undefined) this.#byOwner.add(owner, placement);
    if (assumed) this.#assumed.add(placement);
    this.#count(placement, 1);
  }

  remove(uid: string): void {
    const placement = this.of(uid);
    if (!placement) return;
    const isIndexedHere = this.#byUid.covers(uid);
    this.#byUid.delete(uid);
    this.#nodes.update(placement.nodeName, (node) => node.remove(placement));
    this.#count(placement, -1);
    if (!isIndexedHere) return;
    const { pod } = placement;
    const owner = ownerKey(pod);
    const labels = this.#byNamespace.get(pod.namespace);
    labels?.delete(placement);
    if (labels?.empty) this.#byNamespace.delete(pod.namespace);
    this.#terms.delete(placement);
    for (const claim of pod.claims) this.#byClaim.delete(claim.key, placement);
    if (owner !== undefined) this.#byOwner.delete(owner, placement);
    this.#assumed.delete(placement);
  }

  #count(placement: Placement, sign: 1 | -1): void {
    this.#changes++;
    this.#counts.update(placement, sign);
  }

  #currentCounts(): PodCounts {
    const inherited = this.#inheritedChanges();
    if (inherited !== this.#countedAt) this.#counts.clear();
    this.#countedAt = inherited;
    return this.#counts;
  }

  #inheritedChanges(): number {
    return this.#parent ? this.#parent.#changes + this.#parent.#inheritedChanges() : 0;
  }

  #withInherited(own: Placement[], inherited: Placement[] | undefined): Placement[] {
    if (!inherited?.length) return own;
    if (!this.#byUid.isChanged) return inherited;
    const kept = inherited.filter(({ pod }) => !this.#byUid.covers(pod.uid));
    return own.length === 0 ? kept : kept.concat(own);
  }
}

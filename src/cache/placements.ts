import type { Pod } from '../model/pod.ts';
import type { Selector } from '../model/selector.ts';
import { MultiMap, entryOf } from '../util/collections.ts';
import { LabelIndex } from './label-index.ts';
import type { Placement } from './node-info.ts';
import type { NodeTable } from './node-table.ts';
import { TermIndex } from './term-index.ts';

export function ownerKey({ namespace, controller }: Pod): string | undefined {
  return controller && `${namespace}/${controller.kind}/${controller.name}`;
}

/** Which pod is on which node, indexed every way that rules look pods up. */
export class Placements {
  readonly terms = new TermIndex();
  readonly #nodes: NodeTable;
  readonly #byUid = new Map<string, Placement>();
  readonly #byNamespace = new Map<string, LabelIndex>();
  readonly #byClaim = new MultiMap<string, Placement>();
  readonly #byOwner = new MultiMap<string, Placement>();
  readonly #assumed = new Set<Placement>();

  constructor(nodes: NodeTable) {
    this.#nodes = nodes;
  }

  get assumed(): ReadonlySet<Placement> {
    return this.#assumed;
  }

  of(uid: string): Placement | undefined {
    return this.#byUid.get(uid);
  }

  namespaces(): Iterable<string> {
    return this.#byNamespace.keys();
  }

  matching(namespaces: Iterable<string>, selector: Selector): Placement[] {
    const found: Placement[] = [];
    for (const namespace of namespaces) this.#byNamespace.get(namespace)?.collect(selector, found);
    return found;
  }

  usingClaim(key: string): ReadonlySet<Placement> {
    return this.#byClaim.get(key);
  }

  /** The placed pods that have the same controller as `pod`. */
  siblingsOf(pod: Pod): ReadonlySet<Placement> {
    return this.#byOwner.get(ownerKey(pod) ?? '');
  }

  /** Puts a pod on a node, taking it from wherever it was. */
  place(pod: Pod, nodeName: string, since: number, assumed: boolean): void {
    this.remove(pod.uid);
    const placement: Placement = { pod, node: this.#nodes.open(nodeName), since, assumed };
    const owner = ownerKey(pod);
    this.#byUid.set(pod.uid, placement);
    placement.node.add(placement);
    entryOf(this.#byNamespace, pod.namespace, () => new LabelIndex()).add(placement);
    this.terms.add(placement);
    for (const claim of pod.claims) this.#byClaim.add(claim.key, placement);
    if (owner !== undefined) this.#byOwner.add(owner, placement);
    if (assumed) this.#assumed.add(placement);
  }

  remove(uid: string): void {
    const placement = this.#byUid.get(uid);
    if (!placement) return;
    const { pod, node } = placement;
    const owner = ownerKey(pod);
    const labels = this.#byNamespace.get(pod.namespace);
    this.#byUid.delete(uid);
    node.remove(placement);
    this.#nodes.close(node);
    labels?.delete(placement);
    if (labels?.empty) this.#byNamespace.delete(pod.namespace);
    this.terms.delete(placement);
    for (const claim of pod.claims) this.#byClaim.delete(claim.key, placement);
    if (owner !== undefined) this.#byOwner.delete(owner, placement);
    this.#assumed.delete(placement);
  }
}

// Spares attempts whose result is known: those of identical pods, and retries after changes that cannot help.
import QuickLRU from 'quick-lru';
import { ownerKey } from '../../../cluster/cache/placements.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { type Diagnosis, verdictKey } from '../../../scheduling/cycle/filter.ts';
import { fitTest } from '../../../scheduling/cycle/schedule-pod.ts';
import type { Profile } from '../../../scheduling/policy/policy.ts';
import { backfill } from '../../../scheduling/rules/extra/backfill.ts';
import type { Context } from '../../../scheduling/rules/rule.ts';
import { compact, entryOf } from '../../../util/collections.ts';
import type { SimulationEvent, WaitCause } from './events.ts';
import { isOverPeers, PeerChanges } from './peer-changes.ts';

const MOST_REMEMBERED = 10_000;

export interface FailedAttempt {
  readonly cause: WaitCause;
  /** When the refusal may have ended, if it is one that ends with time. */
  readonly retryAt?: number;
  /** It could preempt by then, as its victims will have had their minRuntime. */
  readonly awaitsVictims?: boolean;
}

interface Known {
  readonly failure: FailedAttempt;
  readonly atChange: number;
  /** The nodes that were refused over the pods of other nodes. Any change may open those. */
  readonly contested: readonly string[];
  /** Set if some nodes were refused over the pod's peers, which only a change to those may open. */
  readonly havePeersChanged?: () => boolean;
  /** Only a node that has lost a pod, and is one of these, can help besides. */
  readonly crowded: ReadonlySet<string>;
  /** How many of the freed nodes it has been tried on, and after which change. */
  tried: number;
  triedAtChange: number;
}

/** The pods that the filters judge alike. Each pod holds on to its own, so that a retry needs no lookup. */
export interface Lookalikes {
  known?: Known;
}

export class FailedAttempts {
  readonly #byKey = new QuickLRU<string, Lookalikes>({ maxSize: MOST_REMEMBERED });
  readonly #timed = new Set<Lookalikes>();
  /** What was known before this change is of other nodes. */
  #nodesChangedAt = 0;
  readonly #freedNodes: string[] = [];
  /** The controllers of the pods that have failed. */
  readonly #owners = new Set<string | undefined>();
  readonly #peers = new PeerChanges();
  #changes = 0;

  onEvent(event: SimulationEvent): void {
    if (!('pod' in event)) {
      if (event.type === 'nodesChanged') this.#nodesChangedAt = ++this.#changes;
      for (const each of this.#timed) each.known = undefined;
      return this.#timed.clear();
    }
    if (event.type === 'bound' || ('was' in event && event.was !== 'wanted')) this.#peers.note(event.pod);
    if (event.type === 'bound' || event.type === 'ready') this.#changes++;
    if (!('was' in event) || event.was === 'wanted') return;
    this.noteFreed(event.was === 'pending' ? event.pod.nominatedNodeName : event.pod.nodeName);
  }

  noteFreed(nodeName: string): void {
    this.#changes++;
    this.#freedNodes.push(nodeName);
  }

  /** False for most pods, which then need no signature. */
  mayKnow(pod: Pod): boolean {
    return this.#owners.has(ownerKey(pod));
  }

  lookalikesOf(pod: Pod, profile: Profile, now: number): Lookalikes {
    return entryOf(this.#byKey, verdictKey(pod, profile, now), () => ({}));
  }

  record(lookalikes: Lookalikes, pod: Pod, { refused }: Diagnosis, failure: FailedAttempt): void {
    this.#owners.add(ownerKey(pod));
    const contested: string[] = [];
    let isRefusedOverPeers = false;
    const crowded = new Set<string>();
    let isTimed = failure.retryAt !== undefined;
    for (const [{ name }, { use, status, isLocal }] of refused) {
      if (status.byName) return;
      // The end of a hold counts as a node that is freed.
      isTimed ||= !use.upstream && use.rule !== backfill;
      if (isOverPeers(use, pod)) isRefusedOverPeers = true;
      else if (!isLocal) contested.push(name);
      else if (status.resolvable || !use.upstream) crowded.add(name);
    }
    const [atChange, tried] = [this.#changes, this.#freedNodes.length];
    const havePeersChanged = isRefusedOverPeers ? this.#peers.watch(pod) : undefined;
    lookalikes.known = { failure, atChange, contested, havePeersChanged, crowded, tried, triedAtChange: atChange };
    if (isTimed) this.#timed.add(lookalikes);
  }

  /** Why the pod would fail again, if it would. Unless `exact`, the numbers in the summary may be out of date. */
  recall(
    { known }: Lookalikes,
    pod: Pod,
    profile: Profile,
    context: Context,
    exact: boolean,
  ): FailedAttempt | undefined {
    if (!known || known.atChange < this.#nodesChangedAt) return undefined;
    if ((exact ? known.atChange : known.triedAtChange) === this.#changes) return known.failure;
    // A whole attempt is less work than going over so many changes.
    if (exact || this.#freedNodes.length - known.tried > 4 * context.cluster.nodes.size) return undefined;
    if (known.havePeersChanged?.() || this.#fitsNow(known, pod, profile, context)) return undefined;
    known.tried = this.#freedNodes.length;
    known.triedAtChange = this.#changes;
    return known.failure;
  }

  #fitsNow({ tried, crowded, contested }: Known, pod: Pod, profile: Profile, context: Context): boolean {
    const freed: string[] = [];
    for (let index = tried; index < this.#freedNodes.length; index++) {
      const name = this.#freedNodes[index] ?? '';
      if (crowded.has(name)) freed.push(name);
    }
    if (freed.length + contested.length === 0) return false;
    const fits = fitTest(pod, profile, context);
    return compact([...new Set(freed), ...contested].map((name) => context.cluster.nodes.get(name))).some(fits);
  }
}

import type { Pod } from '../../model/pod.ts';
import type { Proposal } from '../protocol/wire.ts';

/** How long preemption is put off for a refusal that should pass. Longer than a tentative hold. */
const PATIENCE_MS = 15_000;
const PATIENCE_RETURNS_MS = 60_000;
/** preempt follows filter at once. An older refusal belongs to an earlier attempt. */
const SAME_ATTEMPT_MS = 5000;
/** How long kube-scheduler may take to delete its victims and see that they are going. */
const EVICTING_MS = 5000;
/** kube-scheduler offers every node that it passes, up to at least this many. */
const SMALLEST_SAMPLE = 100;
/** Samples fall at random, so a node stays out of this many rounds' worth once in 20,000 times. */
const SAMPLE_ROUNDS = 10;
/** Pods that are woken in step would each be offered the same part of the rotation every time. */
const SAMPLE_JITTER_MS = 800;
/** Longer than kube-scheduler's longest back-off. */
const RETRY_EXPECTED_MS = 12_000;
const LONGEST_PAUSE_MS = 15_000;
const WRITE_OFF_MS = 300_000;

export interface Vetoed {
  readonly proposal: Proposal;
  /** The state of the victims' budgets, for which the proposal's count of violations holds. */
  readonly budgets: string;
}

/** A run of wake-ups, to have kube-scheduler offer one of the nodes that fitted when it began. */
interface Search {
  unoffered: readonly string[];
  readonly nodeCount: number;
  misses: number;
}

/** A pod that berth turned away, and what has been tried for it since. */
export class Waiter {
  /** Found pending at start-up, so it may not be berth that holds it back. */
  adopted = false;
  /** When berth last refused every node that it was offered. Unset if it only vetoed preemption. */
  refusedAt: number | undefined;
  vetoed: readonly Vetoed[] = [];
  /** berth could not answer its preempt call, or may have vetoed one before a restart. */
  owedPreemption = false;
  /** A wake-up that kube-scheduler has not answered yet, and the node that it was for. */
  woken: { readonly at: number; readonly nodeName: string | undefined } | undefined;
  /** Whether filter had refused the pod in the attempt that berth vetoed, so that any change to it wakes it. */
  vetoFollowedRefusal = false;
  #refusedSincePreempt = false;
  #preemptedAt = -Infinity;
  #offered = 0;
  #patientUntil = -Infinity;
  #notBefore = 0;
  #search: Search | undefined;
  /** Wake-ups that came to nothing, other than by the luck of the sample. */
  #races = 0;
  #writtenOff = { names: new Set<string>(), until: 0 };

  constructor(
    public pod: Pod,
    readonly since: number,
  ) {}

  adopt(): void {
    this.adopted = true;
    this.refusedAt = 0;
  }

  noteRefusal(offered: readonly string[], passing: boolean, now: number): void {
    const target = this.woken?.nodeName;
    this.#offered = offered.length;
    if (now > this.#writtenOff.until) this.#writtenOff.names.clear();
    if (this.#writtenOff.names.size > 0) for (const name of offered) this.#writtenOff.names.delete(name);
    if (this.#search) {
      const names = new Set(offered);
      this.#search.unoffered = this.#search.unoffered.filter((name) => !names.has(name));
    }
    if (target !== undefined && !offered.includes(target)) {
      this.#miss(now);
      this.#notBefore = now + Math.random() * SAMPLE_JITTER_MS;
    } else if (this.woken) {
      this.#search = undefined;
      this.postpone(now);
    }
    if (passing && now > this.#patientUntil + PATIENCE_RETURNS_MS) this.#patientUntil = now + PATIENCE_MS;
    this.woken = undefined;
    this.vetoed = [];
    this.owedPreemption = false;
    this.refusedAt = now;
    this.#refusedSincePreempt = true;
    this.adopted = false;
  }

  noteVeto(vetoed: readonly Vetoed[], now: number): void {
    if (this.woken) this.#unanswered(now);
    this.vetoed = vetoed;
    this.vetoFollowedRefusal = this.#refusedSincePreempt && this.wasJustRefused(now);
    this.#refusedSincePreempt = false;
    this.owedPreemption = false;
    this.adopted = false;
  }

  noteAllowedPreemption(now: number): void {
    this.noteVeto([], now);
    this.#preemptedAt = now;
  }

  noteFailedPreemption(now: number): void {
    this.noteVeto([], now);
    this.owedPreemption = true;
  }

  get isSearching(): boolean {
    return this.#search !== undefined;
  }

  beginSearch(open: readonly string[], nodeCount: number): void {
    this.#search = { unoffered: open, nodeCount, misses: 0 };
  }

  noteWake(nodeName: string | undefined, now: number): void {
    this.woken = { at: now, nodeName };
  }

  /** Each wake-up that comes to nothing doubles the pause before the next. */
  postpone(now: number): void {
    this.woken = undefined;
    this.#notBefore = now + Math.min(LONGEST_PAUSE_MS, 250 * 2 ** this.#races++);
  }

  wasJustRefused(now: number): boolean {
    return this.refusedAt !== undefined && now - this.refusedAt <= SAME_ATTEMPT_MS;
  }

  /**
   * After an extender's refusal any event has the pod tried again, even kube-scheduler's own nomination of it.
   * That attempt can come before the victims look deleted, and would choose more.
   */
  isEvicting(now: number): boolean {
    const isRetry = this.#refusedSincePreempt || this.vetoed.length > 0;
    return isRetry && now - this.#preemptedAt < EVICTING_MS;
  }

  isPatient(now: number): boolean {
    return now < this.#patientUntil;
  }

  isDue(now: number): boolean {
    if (this.woken && now - this.woken.at > RETRY_EXPECTED_MS) {
      this.#unanswered(now);
      this.vetoed = [];
    }
    return !this.woken && now >= this.#notBefore;
  }

  isWrittenOff(nodeName: string): boolean {
    return this.#writtenOff.names.has(nodeName);
  }

  /**
   * After enough misses, kube-scheduler must have a reason of its own not to offer the nodes, so they are written off.
   * A node that came to fit during the search has not had its tries, and is not among them.
   */
  #miss(now: number): void {
    const search = this.#search;
    if (!search) return;
    const tries = this.#offered < SMALLEST_SAMPLE ? 1 : SAMPLE_ROUNDS * Math.ceil(search.nodeCount / this.#offered);
    if (++search.misses < tries) return;
    for (const name of search.unoffered) this.#writtenOff.names.add(name);
    this.#writtenOff.until = now + WRITE_OFF_MS;
    this.#search = undefined;
  }

  #unanswered(now: number): void {
    if (this.woken?.nodeName !== undefined) this.#miss(now);
    this.postpone(now);
  }
}

/** The pods that sleep in kube-scheduler's queue on berth's word. */
export class UnschedulablePods {
  readonly #byUid = new Map<string, Waiter>();

  get(uid: string): Waiter | undefined {
    return this.#byUid.get(uid);
  }

  all(): Waiter[] {
    return [...this.#byUid.values()];
  }

  enter(pod: Pod, now: number): Waiter {
    const waiter = this.#byUid.get(pod.uid) ?? new Waiter(pod, now);
    waiter.pod = pod;
    this.#byUid.set(pod.uid, waiter);
    return waiter;
  }

  refused(pod: Pod, offered: readonly string[], passing: boolean, now: number): void {
    this.enter(pod, now).noteRefusal(offered, passing, now);
  }

  leave(uid: string): void {
    this.#byUid.delete(uid);
  }
}

import type { Pod } from '../model/pod.ts';
import type { Proposal } from './wire.ts';

/** How long preemption is put off for a refusal that should pass. Longer than a tentative hold. */
const PATIENCE_MS = 15_000;
const PATIENCE_RETURNS_MS = 60_000;
/** kube-scheduler offers every node that it passes, up to at least this many. */
const SMALLEST_SAMPLE = 100;
const SAMPLE_ROUNDS = 5;
/** Longer than kube-scheduler's longest back-off. */
const RETRY_EXPECTED_MS = 12_000;
const LONGEST_PAUSE_MS = 15_000;
const WRITE_OFF_MS = 300_000;

export interface Vetoed {
  readonly proposal: Proposal;
  /** The state of the victims' budgets, for which the proposal's count of violations holds. */
  readonly budgets: string;
}

/** A pod that berth turned away, and what has been tried for it since. */
export class Waiter {
  /** Found pending at start-up, so it may not be berth that holds it back. */
  adopted = false;
  /** When berth last refused every node that it was offered. Unset if it only vetoed preemption. */
  refusedAt: number | undefined;
  vetoed: readonly Vetoed[] = [];
  /** A wake-up that kube-scheduler has not answered yet, and the node that it was for. */
  woken: { readonly at: number; readonly nodeName: string | undefined } | undefined;
  #offered = 0;
  #patientUntil = -Infinity;
  #notBefore = 0;
  /** Wake-ups after which the node was not offered, and those after which it no longer fitted. */
  #misses = 0;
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
    if (target !== undefined && !offered.includes(target)) this.#misses++;
    else if (this.woken) this.postpone(now);
    if (now > this.#writtenOff.until) this.#writtenOff.names.clear();
    if (this.#writtenOff.names.size > 0) for (const name of offered) this.#writtenOff.names.delete(name);
    if (passing && now > this.#patientUntil + PATIENCE_RETURNS_MS) this.#patientUntil = now + PATIENCE_MS;
    this.woken = undefined;
    this.vetoed = [];
    this.refusedAt = now;
    this.adopted = false;
    this.#offered = offered.length;
  }

  noteVeto(vetoed: readonly Vetoed[], now: number): void {
    if (this.woken) this.#unanswered(now);
    this.vetoed = vetoed;
    this.adopted = false;
  }

  noteWake(nodeName: string | undefined, now: number): void {
    this.woken = { at: now, nodeName };
  }

  /** Each wake-up that comes to nothing doubles the pause before the next. */
  postpone(now: number): void {
    this.woken = undefined;
    this.#notBefore = now + Math.min(LONGEST_PAUSE_MS, 250 * 2 ** this.#races++);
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

  /** Whether enough retries have passed for kube-scheduler to have offered any node that it would. */
  isOutOfTries(nodeCount: number): boolean {
    const sampled = this.#offered >= SMALLEST_SAMPLE;
    return this.#misses >= (sampled ? SAMPLE_ROUNDS * Math.ceil(nodeCount / this.#offered) : 1);
  }

  /** berth would take these nodes, but kube-scheduler has a reason of its own not to, so they are not worth a wake-up. */
  writeOff(names: Iterable<string>, now: number): void {
    for (const name of names) this.#writtenOff.names.add(name);
    this.#writtenOff.until = now + WRITE_OFF_MS;
    this.#misses = 0;
  }

  isWrittenOff(nodeName: string): boolean {
    return this.#writtenOff.names.has(nodeName);
  }

  #unanswered(now: number): void {
    if (this.woken?.nodeName !== undefined) this.#misses++;
    this.postpone(now);
  }
}

/** The pods that sleep in kube-scheduler's queue on berth's word. */
export class WaitingRoom {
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

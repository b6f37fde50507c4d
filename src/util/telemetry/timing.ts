// The deadlines that depend on a cluster's settings, or that a test would otherwise have to wait out.

export interface Timing {
  /** kube-scheduler gives up on a call after this. */
  readonly httpTimeoutMs: number;
  /** How long berth goes on answering from a kind that is not known to be current. */
  readonly staleMs: number;
  /** How long a pod counts on the node that it won, if no bind comes. */
  readonly reservationMs: number;
  /** How long the watch gets to show a bound pod before berth looks for itself. */
  readonly confirmMs: number;
  /** How long a group may have only some of its nodes before berth says so. One that is starting needs far less. */
  readonly partialGroupMs: number;
  /** How long the Lease of a rebalance outlasts its holder. */
  readonly leaseMs: number;
  /** How long a rebalance waits for berth to acknowledge a reservation. */
  readonly acknowledgeMs: number;
  /** How long a certificate lasts that berth makes for its webhook. It is replaced after a third of that. */
  readonly certificateLifeMs: number;
  /** How often berth checks that the API server trusts that certificate. */
  readonly certificateCheckMs: number;
}

export const DEFAULT_TIMING: Timing = {
  httpTimeoutMs: 5000,
  staleMs: 10_000,
  reservationMs: 10_000,
  confirmMs: 10_000,
  partialGroupMs: 30_000,
  leaseMs: 15_000,
  acknowledgeMs: 10_000,
  certificateLifeMs: 30 * 86_400_000,
  certificateCheckMs: 10_000,
};

/** As parts of `httpTimeoutMs`. */
const VERB_DEADLINES = {
  /** A bind's answer, so that its reason reaches the pod's events. */
  answer: 0.9,
  /** Catching up after a stall takes one or two seconds, and must leave a bind some time. */
  catchUp: 0.7,
  /** One request to the API server within a call. */
  request: 0.6,
};

export function deadlineOf(what: keyof typeof VERB_DEADLINES, { httpTimeoutMs }: Timing): number {
  return Math.round(VERB_DEADLINES[what] * httpTimeoutMs);
}

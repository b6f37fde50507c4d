// The state of a pod that berth turned away, and the one function that changes it.
import type { Proposal } from '../protocol/wire.ts';

/** How long preemption is put off after a refusal that should end by itself. Longer than a reservation. */
const GRACE_MS = 15_000;
/** A pod gets that grace at most once in this time, so that it cannot be kept from preempting for good. */
const GRACE_RETURNS_MS = 60_000;
/** preempt follows filter at once. An older refusal belongs to an earlier attempt. */
const SAME_ATTEMPT_MS = 5000;
/** How long kube-scheduler may take to delete its victims and see that they are going. */
const EVICTING_MS = 5000;
const BACKOFF_MS = { first: 250, longest: 15_000 };
/** After this many nominations in a row that kube-scheduler did not take, the other candidates are ruled out too. */
const MOST_MISSES = 4;
const CLEARED_MS = { first: 250, longest: 300_000 };
const RULE_OUT_MS = { first: 15_000, longest: 300_000 };

export interface VetoedCandidate {
  readonly proposal: Proposal;
  /** The versions of the victims' budgets, for which the proposal's count of violations holds. */
  readonly budgets: string;
}

export type RequeuePhase =
  /** Found pending at start-up, so it may not be berth that holds it back. */
  | { readonly kind: 'adopted'; readonly mayPreempt: boolean }
  /** kube-scheduler has not tried it yet, and berth has steered it once. */
  | { readonly kind: 'queued' }
  /** filter refused every node that it was offered. */
  | { readonly kind: 'refused' }
  /** preempt vetoed these candidates. With none, berth could not answer that call. */
  | { readonly kind: 'vetoed'; readonly candidates: readonly VetoedCandidate[]; readonly afterRefusal: boolean }
  /** berth allowed kube-scheduler to evict for it. */
  | { readonly kind: 'preempting' }
  /** berth asked for another attempt, which has not come yet. */
  | { readonly kind: 'woken'; readonly at: number; readonly before: RequeuePhase }
  /** berth reserved a node and nominated it. `version` is that of the pod once the nomination is written. */
  | {
      readonly kind: 'steered';
      readonly at: number;
      readonly before: RequeuePhase;
      readonly node: string;
      readonly candidates: readonly string[];
      readonly version?: number;
    }
  /** filter passed the nominated node. A later step of kube-scheduler's may still refuse it. */
  | { readonly kind: 'passed'; readonly node: string; readonly candidates: readonly string[] };

export interface State {
  readonly phase: RequeuePhase;
  /** When filter last refused every node. Unset if berth has only vetoed preemption. */
  readonly refusedAt?: number;
  /** When berth last allowed an eviction. */
  readonly evictedAt?: number;
  /** Until then nobody is evicted for the pod, because a refusal should end by itself. */
  readonly graceUntil?: number;
  /** The node that berth last nominated, to tell that from a nomination of kube-scheduler's. */
  readonly nominated?: string;
  /** How many of berth's nominations were cleared with no call to berth. */
  readonly clears: number;
  readonly backoff: { readonly failures: number; readonly until: number };
  /** Nodes that berth passes and kube-scheduler does not. `misses` counts the nominations that it did not take. */
  readonly ruledOut: { readonly nodes: ReadonlySet<string>; readonly misses: number; readonly until: number };
}

/** In the events of a verb, `nominated` is the pod's nominated node as that attempt saw it. */
export type Event =
  | {
      readonly type: 'refused';
      readonly offered: readonly string[];
      /** Whether kube-scheduler may have stopped before it had tried every node. */
      readonly sampled: boolean;
      readonly nominated: string;
      readonly deservesGrace: boolean;
    }
  | { readonly type: 'vetoed'; readonly candidates: readonly VetoedCandidate[]; readonly nominated: string }
  | { readonly type: 'passed'; readonly nodes: readonly string[] }
  | { readonly type: 'preempted' }
  /** The pod's group has got a placement, or has lost it. */
  | { readonly type: 'groupChanged' }
  | { readonly type: 'woken' }
  | { readonly type: 'steered'; readonly node: string; readonly candidates: readonly string[] }
  | { readonly type: 'patched'; readonly version: number }
  | { readonly type: 'patchFailed' }
  /** No attempt followed the patch in time, or the nomination was cleared with no call to berth. */
  | { readonly type: 'unanswered' }
  | { readonly type: 'nominationCleared' };

type Nominated = Extract<RequeuePhase, { kind: 'steered' | 'passed' }>;

const REFUSED: RequeuePhase = { kind: 'refused' };

export function initialState(phase: RequeuePhase = { kind: 'preempting' }): State {
  return { phase, clears: 0, backoff: { failures: 0, until: 0 }, ruledOut: { nodes: new Set(), misses: 0, until: 0 } };
}

/** Whether it is known to be berth that the pod waits for. */
export function isHeldBack(state: State): boolean {
  const { phase } = state;
  return (
    !isSteeredAhead(state) &&
    !['adopted', 'queued', 'passed'].includes((phase.kind === 'woken' ? phase.before : phase).kind)
  );
}

/** Whether it is steered, and berth has not refused it yet. */
function isSteeredAhead({ phase, refusedAt }: State): boolean {
  return phase.kind === 'steered' && phase.before.kind === 'queued' && refusedAt === undefined;
}

export function wasJustRefused({ refusedAt = -Infinity }: State, now: number): boolean {
  return now - refusedAt <= SAME_ATTEMPT_MS;
}

export function hasJustEvicted({ evictedAt = -Infinity }: State, now: number): boolean {
  return now - evictedAt < EVICTING_MS;
}

export function isInGrace({ graceUntil = -Infinity }: State, now: number): boolean {
  return now < graceUntil;
}

export function isRuledOut({ ruledOut }: State, nodeName: string, now: number): boolean {
  return now < ruledOut.until && ruledOut.nodes.has(nodeName);
}

function doubled({ first, longest }: typeof BACKOFF_MS, times: number): number {
  return Math.min(longest, first * 2 ** times);
}

/** A patch led to no placement, so the next one waits twice as long. */
function backOff(state: State, phase: RequeuePhase, now: number): State {
  const { failures } = state.backoff;
  return { ...state, phase, backoff: { failures: failures + 1, until: now + doubled(BACKOFF_MS, failures) } };
}

/** kube-scheduler did not take the nominated node. `refused` are the nodes that it is known to have refused. */
function miss(state: State, { candidates }: Nominated, refused: readonly string[], now: number): State {
  const { misses, until } = state.ruledOut;
  const added = misses + 1 >= MOST_MISSES ? candidates : refused;
  const nodes = new Set([...(now < until ? state.ruledOut.nodes : []), ...added]);
  const ruledOut = { nodes, misses: misses + 1, until: now + doubled(RULE_OUT_MS, misses) };
  return backOff({ ...state, ruledOut }, REFUSED, now);
}

function afterRefusal(given: State, event: Extract<Event, { type: 'refused' }>, now: number): State {
  const { phase, graceUntil = -Infinity, ruledOut } = given;
  const { offered, sampled, nominated, deservesGrace } = event;
  const nodes = new Set(ruledOut.nodes);
  if (nodes.size > 0) for (const name of offered) nodes.delete(name);
  const state = {
    ...given,
    refusedAt: now,
    graceUntil: deservesGrace && now > graceUntil + GRACE_RETURNS_MS ? now + GRACE_MS : given.graceUntil,
    ruledOut: { ...ruledOut, nodes },
  };
  if (phase.kind === 'woken') return backOff(state, REFUSED, now);
  if (!('node' in phase)) return { ...state, phase: REFUSED };
  // berth itself refused the node, so another pod has taken it.
  if (offered.includes(phase.node)) return backOff(state, REFUSED, now);
  // This attempt began before the nomination was written.
  if (phase.kind === 'steered' && nominated !== phase.node) return state;
  return miss(state, phase, sampled ? [phase.node] : phase.candidates.filter((name) => !offered.includes(name)), now);
}

function afterVeto(state: State, { candidates, nominated }: Extract<Event, { type: 'vetoed' }>, now: number): State {
  const { phase } = state;
  const vetoed: RequeuePhase = {
    kind: 'vetoed',
    candidates,
    afterRefusal: phase.kind === 'refused' && wasJustRefused(state, now),
  };
  if (phase.kind === 'woken') return backOff(state, vetoed, now);
  if (phase.kind === 'passed') return { ...miss(state, phase, [phase.node], now), phase: vetoed };
  if (phase.kind !== 'steered') return { ...state, phase: vetoed };
  // An attempt that saw the nomination and did not call filter has passed no node at all.
  return nominated === phase.node ? { ...miss(state, phase, phase.candidates, now), phase: vetoed } : state;
}

/** Undefined means that berth has nothing more to do for the pod. */
export function transition(state: State, event: Event, now: number): State | undefined {
  const { phase } = state;
  // Nothing depends on that nomination: the pod is in kube-scheduler's queue all the same.
  if (isSteeredAhead(state) && ['patchFailed', 'nominationCleared', 'unanswered'].includes(event.type))
    return { ...state, phase: { kind: 'queued' } };
  switch (event.type) {
    case 'refused':
      return afterRefusal(state, event, now);
    case 'vetoed':
      return afterVeto(state, event, now);
    case 'passed':
      if (!('node' in phase) || !event.nodes.includes(phase.node)) return undefined;
      return { ...state, phase: { kind: 'passed', node: phase.node, candidates: phase.candidates } };
    case 'preempted':
      return { ...state, phase: { kind: 'preempting' }, evictedAt: now, nominated: undefined };
    case 'groupChanged':
      return {
        ...initialState(REFUSED),
        nominated: state.nominated,
        evictedAt: state.evictedAt,
        refusedAt: state.refusedAt ?? -Infinity,
      };
    case 'woken':
      return { ...state, phase: { kind: 'woken', at: now, before: phase } };
    case 'steered': {
      const { node, candidates } = event;
      return { ...state, nominated: node, phase: { kind: 'steered', at: now, before: phase, node, candidates } };
    }
    case 'patched':
      return phase.kind === 'steered' ? { ...state, phase: { ...phase, version: event.version } } : state;
    case 'patchFailed':
      return backOff(state, 'before' in phase ? (phase.before.kind === 'queued' ? REFUSED : phase.before) : phase, now);
    case 'nominationCleared': {
      // An earlier attempt may have cleared it, so this rules no node out. It only slows the nominations down.
      const backoff = { ...state.backoff, until: now + doubled(CLEARED_MS, 2 * state.clears) };
      return { ...state, phase: REFUSED, clears: state.clears + 1, backoff };
    }
    case 'unanswered':
      if (phase.kind === 'steered') return miss(state, phase, [phase.node], now);
      return state.refusedAt === undefined ? undefined : backOff(state, REFUSED, now);
  }
}

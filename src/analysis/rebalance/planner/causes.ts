// Why a pod should move, and why it does not. Only the report turns these into sentences.
import type { Preference } from '../../check/preferences.ts';
import type { Note } from '../../diagnosis/notes.ts';
import type { EvictionCost } from '../../pod-lifecycle/eviction.ts';
import type { TemplateChange } from '../../pod-lifecycle/next-pod.ts';

export type MoveReason =
  | { readonly code: 'rule'; readonly rule: string; readonly detail: string }
  /** `pod` has the anti-affinity, and cannot move itself. */
  | { readonly code: 'avoided'; readonly pod: string }
  | { readonly code: 'preference'; readonly preference: Preference }
  | { readonly code: 'makeRoom'; readonly pod: string }
  | { readonly code: 'freeNode'; readonly node: string };

/** Wherever there may be room. */
export type EvictionCause =
  | EvictionCost
  | TemplateChange
  | {
      readonly code: 'protected' | 'terminating' | 'otherNamespace' | 'critical' | 'statefulSetOrder' | 'jobRetries';
    }
  | { readonly code: 'budget' | 'createFailure' | 'refused' | 'missingKind'; readonly detail: string }
  | { readonly code: 'unreadySibling' | 'nominated'; readonly pod: string }
  | { readonly code: 'missingReplicas'; readonly count: number };

/** How a move would make its workload easier to lose. The code is that of the waiver which allows it. */
export type HarmCause =
  | { readonly code: 'downtime' | 'toSpot' }
  | { readonly code: 'lessSpread'; readonly harm: 'fewerZones' | 'oneZone' | 'oneNode' };

export type AvailabilityCause =
  | HarmCause
  | { readonly code: 'groupMember'; readonly group: string }
  | { readonly code: 'otherPlatform'; readonly platform: string };

/** About the nodes that it could go to. */
export type DestinationCause =
  | { readonly code: 'notNeeded' | 'noGain' | 'noRemainingNode' }
  | { readonly code: 'nodeGone'; readonly node: string }
  | { readonly code: 'doesNotFit'; readonly node: string; readonly reasons: readonly string[] }
  | { readonly code: 'fitsNowhere'; readonly summary: string }
  | { readonly code: 'notSteered'; readonly scheduler: string; readonly node: string; readonly harm?: StuckCause }
  | { readonly code: 'unsupported'; readonly what: string }
  | { readonly code: 'worsensGroup'; readonly rule: string }
  | { readonly code: 'losesPreference'; readonly preference: Preference }
  | { readonly code: 'competingPod' | 'strandsFollower'; readonly pod: string }
  | { readonly code: 'breaksNeighbour'; readonly pod: string; readonly rule: string };

/** Why no room is made for a pending pod, or a node is kept. */
export type StrategyCause =
  | { readonly code: 'notTried'; readonly note: Note }
  | { readonly code: 'movesWouldNotHelp'; readonly summary: string }
  | { readonly code: 'higherPriority'; readonly pod: string }
  | { readonly code: 'tooManyMoves'; readonly needed: number; readonly limit: number }
  | {
      readonly code: 'mustStay' | 'cannotLeave';
      readonly pod: string;
      readonly node: string;
      readonly cause: StuckCause;
    }
  | { readonly code: 'controlPlane' | 'headroom' | 'justJoined' | 'virtualNode' }
  | { readonly code: 'poolMinimum'; readonly pool: string; readonly min: number }
  | { readonly code: 'staticPool'; readonly pool: string }
  | { readonly code: 'keepAnnotation'; readonly annotation: string }
  | { readonly code: 'localVolume'; readonly volume: string; readonly claim: string }
  | { readonly code: 'podStays'; readonly pod: string; readonly cause: StuckCause };

export type StuckCause =
  | EvictionCause
  | AvailabilityCause
  | DestinationCause
  | StrategyCause
  | { readonly code: 'moveLimit'; readonly limit: number }
  | { readonly code: 'evictionRefused'; readonly detail: string }
  | { readonly code: 'podGone' | 'otherMoveSkipped' | 'movedTooOften' | 'runStopped' | 'evicted' | 'mayBeEvicted' };

/** Statuses lag behind the move before, and new pods take a while to start. */
const PASSING = new Set<StuckCause['code']>([
  'budget',
  'downtime',
  'missingReplicas',
  'refused',
  'statefulSetOrder',
  'unreadySibling',
]);

/** Whether --apply waits for the cause to end, instead of stopping at once. */
export function mayPass({ code }: StuckCause): boolean {
  return PASSING.has(code);
}

// What the controllers of workloads have in common.
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import type { PodSet } from '../../../cluster/workloads/workload.ts';
import type { ManifestNote } from '../../api-server/manifest-note.ts';
import type { Diff } from '../../manifests/diff.ts';
import type { ReplicaMaker } from '../../pod-lifecycle/next-pod.ts';
import type { Controller } from '../engine/events.ts';
import { Simulation } from '../engine/simulation.ts';

/** A workload that a manifest creates or changes. */
export interface PodSetChange extends Diff {
  readonly podSet: PodSet;
  /** These two make a pod of the manifest's template, and one like the outdated pods. */
  readonly make: ReplicaMaker;
  readonly makeOutdated: ReplicaMaker;
  /** Why the ReplicaSet of a new revision cannot be created, if so. */
  readonly ownerRefusal?: string;
  /** A name for a new pod that no other has. */
  readonly nextName: () => string;
}

export type StallCause =
  | { readonly code: 'oldPodsGone' }
  | { readonly code: 'ownerRefused'; readonly detail: string }
  | { readonly code: 'neverEnds'; readonly pod: Pod }
  | { readonly code: 'oldPodsStay'; readonly maxUnavailable: number; readonly count: number }
  | { readonly code: 'daemonLimit'; readonly setting: 'maxSurge' | 'maxUnavailable'; readonly value: number }
  | { readonly code: 'awaitsPod'; readonly pod: string; readonly isOutdated: boolean };

/** How far a controller has come with a manifest. */
export type RolloutStatus =
  | { readonly code: 'unchanged' | 'held' | 'suspended' | 'created' | 'changedInPlace' | 'notReached' }
  | { readonly code: 'refused'; readonly note: ManifestNote }
  | { readonly code: 'started' | 'rolledOut'; readonly count: number }
  | { readonly code: 'scaled'; readonly from: number; readonly to: number }
  | { readonly code: 'daemons'; readonly started: number; readonly removed: number }
  | { readonly code: 'stalled'; readonly updated: number; readonly wanted: number; readonly cause: StallCause }
  | { readonly code: 'notScaledDown'; readonly cause: StallCause };

export interface PodSetController extends Controller {
  status(): RolloutStatus;
}

export type ControllerFor = (change: PodSetChange, simulation: Simulation) => PodSetController;

export function scalingStatus({ from, to, current, outdated }: PodSetChange): RolloutStatus {
  return from === 0 && current.length + outdated.length === 0
    ? { code: 'started', count: to }
    : { code: 'scaled', from, to };
}

export function rolloutStatus(updated: number, wanted: number, cause: StallCause): RolloutStatus {
  return updated >= wanted ? { code: 'rolledOut', count: wanted } : { code: 'stalled', updated, wanted, cause };
}

/** For a workload, the one of these that says the most. */
const LEAST_TO_MOST: readonly RolloutStatus['code'][] = [
  'unchanged',
  'scaled',
  'started',
  'rolledOut',
  'notScaledDown',
  'stalled',
  'refused',
];

/** That of two pod sets together. */
export function combinedStatus(a: RolloutStatus, b: RolloutStatus): RolloutStatus {
  if (a.code === b.code && 'count' in a && 'count' in b) return { ...a, count: a.count + b.count };
  if (a.code === 'scaled' && b.code === 'scaled') return { ...a, from: a.from + b.from, to: a.to + b.to };
  return LEAST_TO_MOST.indexOf(b.code) > LEAST_TO_MOST.indexOf(a.code) ? b : a;
}

import type { Diff } from '../../manifests/diff.ts';
import type { PodFactory } from '../../manifests/pod-factory.ts';
import type { Workload } from '../../model/workload.ts';
import { plural } from '../../util/text.ts';
import type { Actor, Run } from '../run.ts';
import type { Remark } from '../workload-tally.ts';

export const CHANGED = 'a manifest changes it';
export const SCALED_DOWN = 'a manifest scales it down';

/** A workload that a manifest creates or changes. */
export interface Change extends Diff {
  readonly workload: Workload;
  readonly factory: PodFactory;
  /** A name for a new pod that no other has. */
  readonly nextName: () => string;
}

export interface Controller {
  readonly sync: Actor;
  /** How far it has come. */
  outcome(): Remark;
}

export type ControllerFor = (change: Change, run: Run) => Controller;

export function describeScaling({ from, to, current, outdated }: Change): Remark {
  if (from === 0 && current.length + outdated.length === 0)
    return { text: `starts ${plural(to, 'pod')}`, fails: false };
  return { text: from === to ? 'keeps its pods' : `scales from ${from} to ${to}`, fails: false };
}

export function describeRollout(updated: number, wanted: number, whyStuck: string): Remark {
  return updated >= wanted
    ? { text: `rolls out to ${plural(wanted, 'pod')}`, fails: false }
    : { text: `its rollout sticks with ${updated} of ${wanted} updated, as ${whyStuck}`, fails: true };
}

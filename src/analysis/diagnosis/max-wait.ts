import type { Pod } from '../../cluster/model/pods/pod.ts';
import type { Profile } from '../../scheduling/policy/policy.ts';
import { formatDuration } from '../../util/duration.ts';
import type { NodeVerdict } from './explanation.ts';
import type { Note } from './notes.ts';

/** For a pod that fits nowhere: when each filter that refuses it a node lets go, and whether that is enough. */
export function maxWaitNotes(
  { waitingSince }: Pod,
  { filters }: Profile,
  nodes: readonly NodeVerdict[],
  now: number,
): Note[] {
  const lasts = new Map(filters.map(({ name, maxWait = Infinity }) => [name, maxWait]));
  const isFreeAfter = (ms: number): boolean =>
    nodes.some(({ failures }) => failures.every(({ rule }) => (lasts.get(rule) ?? Infinity) <= ms));
  return filters.flatMap(({ name, maxWait }) => {
    const refuses = nodes.some(({ failures }) => failures.some(({ rule }) => rule === name));
    if (maxWait === undefined || waitingSince === undefined || !refuses) return [];
    const left = formatDuration(1000 * Math.ceil((waitingSince + maxWait - now) / 1000));
    const after = isFreeAfter(maxWait) ? 'Then it fits' : 'Other rules would still refuse it';
    return {
      kind: 'maxWait',
      text: `The maxWait of ${name}, ${formatDuration(maxWait)}, ends in ${left}. ${after}.`,
      blocks: false,
    };
  });
}

import type { Tone } from '../../util/text.ts';
import type { Explanation } from '../diagnosis/explanation.ts';
import type { Note } from '../diagnosis/notes.ts';

export const DISAGREES = 'fits for berth, but kube-scheduler disagrees';

export interface Headline {
  readonly tone: Tone;
  /** It follows the pod's name. */
  readonly text: string;
}

export function headlineOf({ pod, nodes, notes, scheduler }: Explanation): Headline {
  const has = (...kinds: readonly Note['kind'][]): boolean => notes.some(({ kind }) => kinds.includes(kind));
  if (has('notStarted'))
    return { tone: notes.some(({ blocks }) => blocks) ? 'bad' : 'unsure', text: 'has not started' };
  if (notes.some(({ blocks }) => blocks)) return { tone: 'bad', text: 'is held up' };
  if (has('terminating')) return { tone: 'unsure', text: 'is being deleted' };
  if (pod.node !== undefined) return { tone: 'good', text: `runs on ${pod.node}` };
  if (!nodes[0]?.fits) return { tone: 'bad', text: 'does not fit' };
  if (has('schedulerDown')) return { tone: 'unsure', text: 'fits, but no scheduler has tried it' };
  if (has('scheduler')) return { tone: 'unsure', text: 'fits for berth, but waits for another scheduler' };
  if (has('gates')) return { tone: 'unsure', text: 'fits, but waits behind a scheduling gate' };
  if (scheduler && has('incomplete'))
    return { tone: 'bad', text: 'is unschedulable, for a cause that berth cannot judge' };
  if (scheduler?.disagrees) return { tone: 'unsure', text: DISAGREES };
  return has('incomplete', 'unjudged') ? { tone: 'unsure', text: 'may fit' } : { tone: 'good', text: 'fits' };
}

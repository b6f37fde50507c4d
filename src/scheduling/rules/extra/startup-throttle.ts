import { z } from 'zod';
import type { Placement } from '../../../cluster/cache/node-info.ts';
import { duration, wholeNumber } from '../../../cluster/model/schemas.ts';
import { countWhere } from '../../../util/collections.ts';
import { someOf } from '../../../util/text.ts';
import { type Filter, type Rule, resolvable, withArgs } from '../rule.ts';

const BUSY = resolvable('node(s) had too many pods starting');

const args = z.strictObject({
  max: wholeNumber(1).describe('The most pods on a node that are placed but not yet ready.'),
  timeout: duration.prefault('5m').describe('How long after it was placed a pod that is not ready stops counting.'),
});

function create({ max, timeout }: z.output<typeof args>): Filter {
  return (_pod, { now }) => {
    const isStarting = ({ pod, since }: Placement): boolean => now - since < timeout && !pod.ready && !pod.terminating;
    return {
      check: (node) => (node.podCount >= max && countWhere(node.placements, isStarting) >= max ? BUSY : undefined),
      detail(node) {
        const starting = [...node.placements].filter(isStarting).map(({ pod }) => pod.key);
        return `${starting.length} of at most ${max} starting: ${someOf(starting)}`;
      },
    };
  };
}

export const startupThrottle: Rule = {
  name: 'StartupThrottle',
  description: 'Caps the pods that start on one node at the same time.',
  filter: { ...withArgs(args, create), phases: ['bind'], endsByItself: true },
};

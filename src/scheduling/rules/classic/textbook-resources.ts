import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { type Rule, type Score, withoutArgs } from '../rule.ts';

interface Use {
  readonly requested: number;
  readonly capacity: number;
}

function useOf(resource: 'cpu' | 'memory', pod: Pod, node: NodeInfo): Use {
  const capacity = node.allocatable[resource];
  return { capacity, requested: Math.min(capacity, node.scored[resource] + pod.scoredWhenPlaced[resource]) };
}

function outOfTen(formula: (cpu: Use, memory: Use) => number): Score {
  return (pod) => ({ score: (node) => Math.trunc(formula(useOf('cpu', pod, node), useOf('memory', pod, node))) * 10 });
}

const tenthsFree = ({ requested, capacity }: Use): number =>
  capacity === 0 ? 0 : Math.trunc(((capacity - requested) * 10) / capacity);

const tenthsUsed = ({ requested, capacity }: Use): number => (capacity === 0 ? 10 : (requested * 10) / capacity);

export const textbookResourceRules: readonly Rule[] = [
  {
    name: 'LeastRequestedPriority',
    description: 'The mean over cpu and memory of (capacity - requested) x 10 / capacity, truncated, times ten.',
    score: { ...withoutArgs(outOfTen((cpu, memory) => (tenthsFree(cpu) + tenthsFree(memory)) / 2)), weight: 1 },
  },
  {
    name: 'BalanceResourceAllocation',
    description: '10 - the gap between the cpu and memory fractions x 10, truncated, times ten.',
    score: {
      ...withoutArgs(outOfTen((cpu, memory) => 10 - Math.abs(tenthsUsed(cpu) - tenthsUsed(memory)))),
      weight: 1,
    },
  },
];

import { overcommitFilter } from '../extra/limit-overcommit.ts';
import { type Rule, withoutArgs } from '../rule.ts';

export const checkNodeMemoryLimits: Rule = {
  name: 'CheckNodeMemoryLimits',
  description: "LimitOvercommit with memory 1: the memory limits on a node stay within the node's memory.",
  filter: { ...withoutArgs(overcommitFilter({ memory: 1 })), phases: ['bind', 'running'] },
};

import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import { type Filter, type Rule, rejectWhenFound, unresolvable, withoutArgs } from '../rule.ts';

const ANNOTATION = 'berth/fsgroups';
const NOT_ALLOWED = unresolvable("node(s) didn't allow the pod's fsGroup");

/** An unreadable part of the list allows nothing. */
function lists(ranges: string, group: number): boolean {
  return ranges.split(',').some((range) => {
    const [, low, high = low] = /^(\d+)(?:\s*-\s*(\d+))?$/.exec(range.trim()) ?? [];
    return Number(low) <= group && group <= Number(high);
  });
}

const filter: Filter = ({ fsGroup }) => {
  if (fsGroup === undefined) return undefined;
  const excludingRanges = (node: NodeInfo): string | undefined => {
    const ranges = node.object.annotations.get(ANNOTATION);
    return ranges === undefined || lists(ranges, fsGroup) ? undefined : ranges;
  };
  return rejectWhenFound(NOT_ALLOWED, excludingRanges, (ranges) => `fsGroup ${fsGroup} is not in "${ranges}"`);
};

export const checkNodeFsGroup: Rule = {
  name: 'CheckNodeFSGroup',
  description: `Requires the pod's fsGroup to lie in the node's annotation ${ANNOTATION} ("1000-1999,3000"), if both are set.`,
  filter: { ...withoutArgs(filter), phases: ['bind', 'running'] },
};

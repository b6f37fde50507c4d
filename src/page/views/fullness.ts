import type { NodeInfo } from '../../cluster/cache/node-info.ts';

export interface Fullness {
  readonly name: string;
  readonly requested: number;
  readonly allocatable: number;
  readonly percent: number;
}

/** Every resource that the node has or its pods request, and last the number of pods. */
export function fullnessOf(node: NodeInfo): Fullness[] {
  const { allocatable, requested } = node;
  const names = new Set(['cpu', 'memory', ...allocatable.other.keys(), ...requested.other.keys()]);
  return [
    ...Array.from(names, (name) => ({
      name,
      requested: node.requestedOf(name),
      allocatable: node.allocatableOf(name),
    })),
    { name: 'pods', requested: node.podCount, allocatable: node.maxPods },
  ]
    .filter((each) => each.requested > 0 || each.allocatable > 0)
    .map((each) => ({
      ...each,
      percent: each.allocatable > 0 ? Math.round((100 * each.requested) / each.allocatable) : 100,
    }));
}

import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import {
  CORDON_TAINT,
  LOST_NODE_TAINTS,
  type Taint,
  formatTaint,
  isTolerated,
} from '../../../cluster/model/nodes/taints.ts';
import { lessIsBetter } from '../normalize.ts';
import { type Filter, type Rule, type Score, unresolvable, withFeatures, withoutArgs } from '../rule.ts';

const UNTOLERATED = unresolvable('node(s) had untolerated taint(s)');

/** Refuses a node that has a taint which `counts` and which the pod does not tolerate. */
export function taintFilter(counts: (taint: Taint) => boolean, namesTaint = false): Filter {
  return ({ tolerations }) => {
    const blocks = (taint: Taint): boolean => counts(taint) && !isTolerated(taint, tolerations);
    return {
      reads: tolerations,
      check(node) {
        const taint = node.taints.length > 0 ? node.taints.find(blocks) : undefined;
        return (
          taint &&
          (namesTaint ? unresolvable(`node(s) had untolerated taint {${taint.key}: ${taint.value}}`) : UNTOLERATED)
        );
      },
      detail: (node) => `does not tolerate ${node.taints.filter(blocks).map(formatTaint).join(', ')}`,
      suggest(node) {
        const taints = node.taints.filter(blocks);
        // A pod would not start on a node that is down.
        if (taints.some(({ key }) => LOST_NODE_TAINTS.includes(key))) return [];
        return [
          taints.map((taint) =>
            isCordon(taint, node) ? { type: 'uncordon', node: node.name } : { type: 'tolerate', taint },
          ),
        ];
      },
    };
  };
}

function isCordon({ key }: Taint, node: NodeInfo): boolean {
  return node.object.unschedulable && key === CORDON_TAINT.key;
}

const score: Score = ({ tolerations }) => ({
  reads: tolerations,
  score(node) {
    let untolerated = 0;
    for (const taint of node.taints) {
      if (taint.effect === 'PreferNoSchedule' && !isTolerated(taint, tolerations)) untolerated++;
    }
    return untolerated;
  },
  normalize: lessIsBetter,
});

export const taintToleration: Rule = {
  name: 'TaintToleration',
  aliases: ['PodToleratesNodeTaints'],
  description: 'Refuses untolerated NoSchedule and NoExecute taints, and prefers fewer PreferNoSchedule ones.',
  filter: {
    ...withFeatures(({ hidesTaintInReason }) =>
      taintFilter(({ effect }) => effect !== 'PreferNoSchedule', !hidesTaintInReason),
    ),
    phases: ['bind', 'running'],
  },
  score: { ...withoutArgs(score), weight: 3 },
};

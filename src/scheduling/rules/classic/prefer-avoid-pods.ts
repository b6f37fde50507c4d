import type { Owner } from '../../../cluster/model/meta.ts';
import { isInReplicaSet } from '../../../cluster/model/pods/pod.ts';
import { Field } from '../../../util/field.ts';
import { TOP_SCORE } from '../normalize.ts';
import { type Rule, type Score, withoutArgs } from '../rule.ts';

const ANNOTATION = 'scheduler.alpha.kubernetes.io/preferAvoidPods';

function avoids(annotation: string, { kind, uid }: Owner): boolean {
  try {
    return Field.root(JSON.parse(annotation))
      .at('preferAvoidPods')
      .list((entry) => entry.at('podSignature').at('podController'))
      .some((avoided) => avoided.at('kind').value === kind && avoided.at('uid').value === uid);
  } catch {
    // kube-scheduler took an unreadable annotation as no objection.
    return false;
  }
}

const score: Score = ({ controller }) => {
  if (!controller || !isInReplicaSet({ controller })) return undefined;
  return {
    score(node) {
      const annotation = node.object.annotations.get(ANNOTATION);
      return annotation !== undefined && avoids(annotation, controller) ? 0 : TOP_SCORE;
    },
  };
};

export const nodePreferAvoidPods: Rule = {
  name: 'NodePreferAvoidPods',
  description: `Avoids a node whose annotation ${ANNOTATION} names the pod's controller.`,
  score: { ...withoutArgs(score), weight: 10_000 },
};

// The score of VolumeBinding: how much of a node's storage the pod's new volumes would take.
import { z } from 'zod';
import { groupBy } from '../../../util/collections.ts';
import { TOP_SCORE } from '../normalize.ts';
import { type Score, type ExtensionPoint, type Use, withArgs } from '../rule.ts';
import { alongShape, shapeArg } from './allocation-score.ts';
import { type VolumePlan, unboundClaims, volumePlanner } from './volume-plan.ts';

const args = z.strictObject({
  shape: shapeArg
    .default([
      { utilization: 0, score: 10 },
      { utilization: 100, score: 0 },
    ])
    .describe('Points `{utilization, score}`, from 0 to 100 and from 0 to 10.'),
});

/** For each class, the percentage that the claims take. If any takes an existing volume, only those count. */
function utilizations({ matched, capacities }: VolumePlan): number[] {
  const sources = matched.size > 0 ? [...matched] : [...capacities];
  return Array.from(
    groupBy<(typeof sources)[number], string>(sources, ([claim]) => claim.className).values(),
    (pairs) => {
      const requested = pairs.reduce((sum, [claim]) => sum + claim.bytes, 0);
      // Claims of one class share the room that its driver reports.
      const size = (matched.size > 0 ? pairs : pairs.slice(-1)).reduce((sum, [, { bytes = 0 }]) => sum + bytes, 0);
      return size === 0 || requested > size ? TOP_SCORE : Math.floor((TOP_SCORE * requested) / size);
    },
  );
}

function create({ shape }: z.output<typeof args>, { features }: Use): Score {
  return (pod, { cluster }) => {
    const claims = features.StorageCapacityScoring ? unboundClaims(pod, cluster) : [];
    if (claims.length === 0) return undefined;
    const plan = volumePlanner(claims, cluster);
    return {
      score(node) {
        const scores = utilizations(plan(node)).map((percent) => alongShape(shape, percent));
        return scores.length === 0 ? 0 : Math.round(scores.reduce((sum, score) => sum + score) / scores.length);
      },
    };
  };
}

export const capacityScore: ExtensionPoint<Score> = withArgs(args, create);

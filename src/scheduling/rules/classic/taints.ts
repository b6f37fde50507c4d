import { z } from 'zod';
import { labelKey } from '../../../cluster/model/schemas.ts';
import { type Rule, withArgs, withoutArgs } from '../rule.ts';
import { taintFilter } from '../upstream/taint-toleration.ts';

export const noExecuteTaints: Rule = {
  name: 'PodToleratesNodeNoExecuteTaints',
  description: 'The taint check for NoExecute taints only.',
  filter: { ...withoutArgs(taintFilter(({ effect }) => effect === 'NoExecute')), phases: ['bind', 'running'] },
};

const outArgs = z.strictObject({
  keys: z
    .array(labelKey)
    .min(1)
    .default(['node.kubernetes.io/out-of-service', 'node.kubernetes.io/out-of-disk'])
    .describe('The taint keys to check.'),
});

export const outTaints: Rule = {
  name: 'PodToleratesNodeOutTaints',
  description: 'The taint check for some keys only.',
  filter: {
    ...withArgs(outArgs, ({ keys }) =>
      taintFilter(({ key, effect }) => effect !== 'PreferNoSchedule' && keys.includes(key)),
    ),
    phases: ['bind', 'running'],
  },
};

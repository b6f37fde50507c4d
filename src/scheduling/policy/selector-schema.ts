import { z } from 'zod';
import { labelKey, labelValue } from '../../cluster/model/schemas.ts';
import { SET_OPERATORS, type Selector, selectorOf } from '../../cluster/model/selector.ts';

const requirement = z
  .strictObject({ key: labelKey, operator: z.enum(SET_OPERATORS), values: z.array(labelValue).default([]) })
  .refine(({ operator, values }) => operator.endsWith('In') === values.length > 0, {
    error: 'In and NotIn need values; Exists and DoesNotExist take none',
    path: ['values'],
  });

export const selector = z
  .strictObject({
    matchLabels: z.record(labelKey, labelValue).default({}),
    matchExpressions: z.array(requirement).default([]),
  })
  .transform(({ matchLabels, matchExpressions }): Selector => [
    ...selectorOf(Object.entries(matchLabels)),
    ...matchExpressions,
  ]);

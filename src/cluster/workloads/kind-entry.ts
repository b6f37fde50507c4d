// The format in which the policy's `workloadKinds` and berth's own table describe a kind.
import { z } from 'zod';
import { messageOf } from '../../util/errors.ts';
import { isObject } from '../../util/field.ts';
import { flag, labelKey, text } from '../model/schemas.ts';
import { BEHAVIOUR_NAMES } from './behaviours.ts';
import { compileExpression } from './expressions.ts';

function refuseBadExpressions(json: unknown, context: z.RefinementCtx, path: readonly PropertyKey[] = []): void {
  try {
    if (typeof json === 'string') compileExpression(json);
  } catch (error) {
    context.addIssue({ code: 'custom', path: [...path], message: messageOf(error).split('\n')[0] ?? '' });
  }
  if (Array.isArray(json) || isObject(json))
    for (const [key, inner] of Object.entries(json))
      refuseBadExpressions(inner, context, [...path, Array.isArray(json) ? Number(key) : key]);
}

const expression = text.superRefine(refuseBadExpressions);
const count = z.union([z.int().min(0).transform(String), expression]);
const intOrPercent = z.union([z.int().min(0), z.templateLiteral([z.int(), '%'])]);
const anyValues = z.record(z.string(), z.unknown());

const podSetEntry = z
  .strictObject({
    each: expression
      .optional()
      .describe('A list or map. There is one pod set for each `item`, whose `key` is known too.'),
    name: expression.optional().describe('Tells it from the other pod sets.'),
    count: count.optional().describe('How many pods it has at once.'),
    template: expression.optional().describe('Its pod template.'),
    pod: z
      .strictObject({ metadata: anyValues.optional(), spec: anyValues.optional() })
      .superRefine(refuseBadExpressions)
      .optional()
      .describe('A pod template in which every string is an expression. It is added to `template`, if there is one.'),
    labels: z.record(labelKey, expression).optional().describe('The labels by which its running pods are known.'),
    claims: z
      .array(z.union([z.string(), anyValues]))
      .superRefine(refuseBadExpressions)
      .optional()
      .describe("Each pod's own claims: name, size, storageClass, accessModes, and a claimName with $(pod) in it."),
    podPrefix: expression.optional().describe("A pod's name without its index. By default the workload's name."),
    firstIndex: count.optional().describe('The index of its first pod. By default 0.'),
  })
  .refine(({ template, pod }) => template ?? pod, 'needs a template or a pod');

export const kindEntry = z
  .strictObject({
    group: z
      .string()
      .regex(/^[a-z0-9-]+(?:\.[a-z0-9-]+)+$/, 'expected an API group such as example.com, without a version'),
    kind: z.string().regex(/^[A-Z][A-Za-z0-9]*$/, 'expected a kind such as ShardSet'),
    shortName: text.optional().describe('As kubectl has it.'),
    like: z
      .enum(BEHAVIOUR_NAMES)
      .optional()
      .describe('The built-in controller that it behaves like. Left out: it makes pods that berth cannot tell.'),
    podSets: z
      .array(podSetEntry)
      .min(1)
      .max(50)
      .optional()
      .describe('Left out: its spec has the fields of the kind that it is like.'),
    together: flag.optional().describe('Its pods only work together, so they are one group.'),
    movable: flag.optional().describe('If false, its pods come back after an eviction, but berth never moves one.'),
    suspended: expression.optional().describe('True while it wants no pods.'),
    finished: expression.optional().describe('True once it has ended. By default its conditions say.'),
    unsupported: z
      .record(text, expression)
      .optional()
      .describe(
        'What the entry cannot follow, each with an expression. If one is true or has a value, it is not judged.',
      ),
    nameLabel: labelKey
      .optional()
      .describe('A label of its pods that has its name, for when their owners do not lead to it.'),
    child: z
      .enum(['ReplicaSet', 'ReplicationController', 'Job'])
      .optional()
      .describe('What it makes for each revision.'),
    revisionLabel: labelKey.optional().describe("The label that tells its pods' revisions apart."),
    strategy: z
      .strictObject({ maxSurge: intOrPercent, maxUnavailable: intOrPercent })
      .optional()
      .describe('How it rolls out if its spec does not say. By default as the kind that it is like.'),
  })
  .superRefine(({ like, podSets }, context) => {
    if (podSets && !like) context.addIssue({ code: 'custom', path: ['podSets'], message: 'needs like' });
    for (const [index, each] of podSets?.entries() ?? [])
      if (each.count === undefined && like !== 'DaemonSet')
        context.addIssue({ code: 'custom', path: ['podSets', index], message: 'needs a count' });
  });

export const kindEntries = z.array(kindEntry).max(200);

export type KindEntry = z.output<typeof kindEntry>;
export type PodSetEntry = z.output<typeof podSetEntry>;

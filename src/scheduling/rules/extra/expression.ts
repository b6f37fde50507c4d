import { z } from 'zod';
import { text } from '../../../cluster/model/schemas.ts';
import { messageOf } from '../../../util/errors.ts';
import { type Program, compile } from '../cel/program.ts';
import { TOP_SCORE, clampScore } from '../normalize.ts';
import { type Filter, type Rule, type Score, type Use, unresolvable, withArgs } from '../rule.ts';

function programOf(types: readonly string[]): z.ZodType<Program> {
  return text.transform((source, context) => {
    try {
      return compile(source, types);
    } catch (error) {
      context.addIssue(messageOf(error));
      return z.NEVER;
    }
  });
}

const filterArgs = z.strictObject({
  expression: programOf(['bool']).describe('CEL that is true for the nodes that may take the pod.'),
  reason: text.max(200).optional().describe("What the pod's event says of a refused node."),
});

function createFilter({ expression, reason }: z.output<typeof filterArgs>, { name }: Use): Filter {
  const refused = {
    ...unresolvable(reason ?? `node(s) didn't satisfy the expression of ${name}`),
    fixed: expression.fixed,
    byName: expression.readsPodName,
  };
  return (pod, { now, onError }) => {
    const { on, reads } = expression.forPod(pod, now);
    return {
      reads,
      check(node) {
        const result = on(node);
        if (!(result instanceof Error)) return result === true ? undefined : refused;
        onError?.(name, result.message);
        return { ...unresolvable(`node(s) made the expression of ${name} fail: ${result.message}`), byName: true };
      },
      detail: () => expression.source,
    };
  };
}

const scoreArgs = z.strictObject({
  expression: programOf(['int', 'uint', 'double', 'bool']).describe(
    'CEL that gives a number, which is cut to 0..100, or a boolean, which counts 100 or 0.',
  ),
});

function createScore({ expression }: z.output<typeof scoreArgs>, { name }: Use): Score {
  return (pod, { now, onError }) => {
    const { on, reads } = expression.forPod(pod, now);
    return {
      reads,
      score(node) {
        const result = on(node);
        if (!(result instanceof Error)) return result === true ? TOP_SCORE : clampScore(Number(result));
        onError?.(name, result.message);
        return undefined;
      },
    };
  };
}

export const expression: Rule = {
  name: 'Expression',
  description: 'A rule of your own, in CEL over `node` and `pod`.',
  filter: { ...withArgs(filterArgs, createFilter), phases: ['bind', 'running'] },
  score: { ...withArgs(scoreArgs, createScore), weight: 1 },
};

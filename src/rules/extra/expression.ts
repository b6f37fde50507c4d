import { z } from 'zod';
import type { NodeInfo } from '../../cache/node-info.ts';
import type { Pod } from '../../model/pods/pod.ts';
import { messageOf } from '../../util/errors.ts';
import { text } from '../args.ts';
import { type Program, compile } from '../cel/program.ts';
import { TOP_SCORE, clampScore } from '../normalize.ts';
import { type Context, type Filter, type Rule, type Score, type Use, unresolvable, withArgs } from '../rule.ts';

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

function evaluator(program: Program, name: string, pod: Pod, { now, onError }: Context): (node: NodeInfo) => unknown {
  const run = program.forPod(pod, now);
  return (node) => {
    const result = run(node);
    if (result instanceof Error) onError?.(name, result.message);
    return result;
  };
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
  return (pod, context) => {
    const evaluate = evaluator(expression, name, pod, context);
    return {
      check(node) {
        const result = evaluate(node);
        if (result instanceof Error)
          return { ...unresolvable(`node(s) made the expression of ${name} fail: ${result.message}`), byName: true };
        return result === true ? undefined : refused;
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
  return (pod, context) => {
    const evaluate = evaluator(expression, name, pod, context);
    return {
      score(node) {
        const result = evaluate(node);
        if (result instanceof Error) return 0;
        return result === true ? TOP_SCORE : clampScore(Number(result));
      },
    };
  };
}

export const expression: Rule = {
  name: 'Expression',
  description: 'A rule of your own, in CEL over `node` and `pod`.',
  filter: { ...withArgs(filterArgs, createFilter), phases: ['bind', 'running'], local: true },
  score: { ...withArgs(scoreArgs, createScore), weight: 1 },
};

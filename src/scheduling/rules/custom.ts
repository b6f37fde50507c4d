// A rule written by a user of the library. It sees a small, stable view of pods and nodes.
import { z } from 'zod';
import type { NodeInfo } from '../../cluster/cache/node-info.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { messageOf } from '../../util/errors.ts';
import { NodeVariable, PodVariable } from './cel/variables.ts';
import { clampScore } from './normalize.ts';
import { type Context, type Filter, type Rule, type Score, type Status, unresolvable, withArgs } from './rule.ts';

interface ObjectView {
  readonly name: string;
  readonly labels: ReadonlyMap<string, string>;
  readonly annotations: ReadonlyMap<string, string>;
}

/** In cores, bytes or units. A resource that is not there counts 0. */
type Amounts = ReadonlyMap<string, number>;

export interface PodView extends ObjectView {
  readonly namespace: string;
  readonly requests: Amounts;
}

export interface NodeView extends ObjectView {
  readonly allocatable: Amounts;
  /** By the pods that are on the node or assumed there. */
  readonly requested: Amounts;
}

export interface CustomRule<Args extends z.ZodObject = z.ZodObject> {
  /** What a policy calls it. */
  readonly name: string;
  readonly description: string;
  /** The arguments that a policy may give it. */
  readonly args?: Args;
  /** The reason to refuse the node, if there is one. kube-scheduler counts equal reasons together, so name no node. */
  filter?(pod: PodView, node: NodeView, args: z.output<Args>): string | undefined;
  /** From 0 to 100. */
  score?(pod: PodView, node: NodeView, args: z.output<Args>): number;
}

/** Returns the rule as it is, with the type of its arguments inferred. */
export function defineRule<Args extends z.ZodObject>(rule: CustomRule<Args>): CustomRule<Args> {
  return rule;
}

/** As with an expression, an error is reported, and refuses the node or scores 0. */
function evaluator<T>(
  name: string,
  pod: Pod,
  { now, onError }: Context,
  judge: (pod: PodView, node: NodeView) => T,
  onFailure: T,
): (node: NodeInfo) => T {
  const podView = new PodVariable(pod);
  return (node) => {
    try {
      return judge(podView, new NodeVariable(node, now));
    } catch (error) {
      onError?.(name, messageOf(error));
      return onFailure;
    }
  };
}

/** @internal */
export function asRule(custom: CustomRule): Rule {
  const { name, description, args: schema = z.strictObject({}) } = custom;
  const filter = withArgs(schema, (args, { name: use }): Filter => (pod, context) => {
    const reasonFor = evaluator(
      use,
      pod,
      context,
      (...views) => custom.filter?.(...views, args),
      `node(s) made the rule ${use} fail`,
    );
    const check = (node: NodeInfo): Status | undefined => {
      const reason = reasonFor(node);
      return reason === undefined ? undefined : { ...unresolvable(reason), byName: true };
    };
    return { check, detail: () => description };
  });
  const score = withArgs(schema, (args, { name: use }): Score => (pod, context) => ({
    score: evaluator(use, pod, context, (...views) => clampScore(custom.score?.(...views, args) ?? 0), 0),
  }));
  return {
    name,
    description,
    filter: custom.filter && { ...filter, phases: ['bind', 'running'] },
    score: custom.score && { ...score, weight: 1 },
  };
}

import { z } from 'zod';
import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import { formatAmount } from '../../../cluster/model/resources/quantity.ts';
import { amountOf } from '../../../cluster/model/resources/resources.ts';
import { number, resourceName } from '../../../cluster/model/schemas.ts';
import type { Suggestion } from '../change.ts';
import { type Filter, type Rule, resolvable, withArgs } from '../rule.ts';

const args = z.strictObject({
  ratios: z
    .record(resourceName, number(z.number().positive()))
    .refine((ratios) => Object.keys(ratios).length > 0, 'needs a ratio for some resource, such as memory: 1.5')
    .describe('For each resource, how many times allocatable the limits may add up to.'),
});

function raiseTo(name: string, ratios: Readonly<Record<string, number>>, resource: string, ratio: number): Suggestion {
  return { type: 'raiseRatio', rule: name, resource, ratio, keeps: (ratios[resource] ?? 0) / ratio };
}

/** `name` is the policy's name for the rule, if the policy sets the ratios. */
export function overcommitFilter(ratios: Readonly<Record<string, number>>, name?: string): Filter {
  return (pod) => {
    const caps = Object.entries(ratios)
      .map(([resource, ratio]) => ({
        resource,
        limit: amountOf(pod.limits, resource),
        reason: `node(s) would overcommit ${resource} limits`,
        // Rounded, because 1.15 x 100 is a hair under 115 in floating point.
        on: (node: NodeInfo): number => Math.round(ratio * node.allocatableOf(resource)),
      }))
      .filter(({ limit }) => limit > 0);
    if (caps.length === 0) return undefined;
    return {
      reads: caps,
      check(node) {
        const broken = caps.filter((cap) => amountOf(node.limits, cap.resource) + cap.limit > cap.on(node));
        return broken.length === 0 ? undefined : resolvable(...broken.map(({ reason }) => reason));
      },
      detail(node, reason) {
        const cap = caps.find((each) => each.reason === reason);
        if (!cap) return '';
        const show = (amount: number): string => formatAmount(cap.resource, amount);
        return `adds ${show(cap.limit)} to limits of ${show(amountOf(node.limits, cap.resource))}, at most ${show(cap.on(node))}`;
      },
      suggest(node, reason) {
        const { resource = '', limit = 0 } = caps.find((each) => each.reason === reason) ?? {};
        const ratio = Math.ceil((100 * (amountOf(node.limits, resource) + limit)) / node.allocatableOf(resource)) / 100;
        return name !== undefined && Number.isFinite(ratio) ? [[raiseTo(name, ratios, resource, ratio)]] : [];
      },
    };
  };
}

export const limitOvercommit: Rule = {
  name: 'LimitOvercommit',
  description:
    "Keeps the sum of limits on a node within a ratio of its allocatable. A pod without a limit isn't capped.",
  filter: {
    ...withArgs(args, ({ ratios }, { name }) => overcommitFilter(ratios, name)),
    phases: ['bind', 'running'],
  },
};

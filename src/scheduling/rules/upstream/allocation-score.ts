// The score of NodeResourcesFit, in its three strategies.
import { z } from 'zod';
import { amountOf, isBasicResource } from '../../../cluster/model/resources/resources.ts';
import { hasNoRepeats, resourceName, wholeNumber } from '../../../cluster/model/schemas.ts';
import { backedUsage } from '../devices/usage.ts';
import { TOP_SCORE } from '../normalize.ts';
import { type Score, type ExtensionPoint, type Use, withArgs } from '../rule.ts';

export const scoredResources = z
  .array(z.strictObject({ name: resourceName, weight: wholeNumber(1, 100).default(1) }))
  .min(1)
  .refine((resources) => hasNoRepeats(resources.map(({ name }) => name)), 'names a resource twice')
  .default([
    { name: 'cpu', weight: 1 },
    { name: 'memory', weight: 1 },
  ]);

export const shapeArg = z
  .array(z.strictObject({ utilization: wholeNumber(0, 100), score: wholeNumber(0, 10) }))
  .min(1)
  .refine(
    (points) => points.every(({ utilization }, index) => utilization > (points[index - 1]?.utilization ?? -1)),
    'utilization must rise from each point to the next',
  );

const args = z
  .strictObject({
    strategy: z
      .enum(['LeastAllocated', 'MostAllocated', 'RequestedToCapacityRatio'])
      .default('LeastAllocated')
      .describe('LeastAllocated spreads, MostAllocated packs, RequestedToCapacityRatio follows `shape`.'),
    resources: scoredResources.describe('The resources that count, each `{name, weight}`.'),
    shape: shapeArg.optional().describe('Points `{utilization, score}`, from 0 to 100 and from 0 to 10.'),
  })
  .refine(({ strategy, shape }) => (strategy === 'RequestedToCapacityRatio') === (shape !== undefined), {
    error: 'the strategy RequestedToCapacityRatio needs a shape, and no other takes one',
    path: ['shape'],
  });

type Shape = z.output<typeof shapeArg>;

function percentUsed(requested: number, allocatable: number): number {
  return Math.floor((Math.min(requested, allocatable) * TOP_SCORE) / allocatable);
}

function percentFree(requested: number, allocatable: number): number {
  return requested > allocatable ? 0 : Math.floor(((allocatable - requested) * TOP_SCORE) / allocatable);
}

export function alongShape(shape: Shape, percent: number): number {
  const right = shape.find(({ utilization }) => percent <= utilization);
  const left = shape.findLast(({ utilization }) => percent > utilization);
  if (!left || !right) return ((right ?? left)?.score ?? 0) * 10;
  const rise = (right.score - left.score) * 10 * (percent - left.utilization);
  return left.score * 10 + Math.trunc(rise / (right.utilization - left.utilization));
}

/** What a node has of devices may depend on more than the node. */
export function readsOf(counted: readonly { readonly devices: unknown }[]): unknown {
  return counted.some(({ devices }) => devices) ? undefined : counted;
}

function create({ strategy, resources, shape }: z.output<typeof args>, { features }: Use): Score {
  const percent = strategy === 'LeastAllocated' ? percentFree : percentUsed;
  return (pod, context) => {
    const counted = resources
      .map(({ name, weight }) => ({ name, weight, amount: amountOf(pod.scoredWhenIncoming, name) }))
      .filter(({ name, amount }) => amount > 0 || isBasicResource(name))
      .map((each) => ({ ...each, devices: backedUsage(each.name, features, context) }));
    return {
      reads: readsOf(counted),
      score(node) {
        let sum = 0;
        let weights = 0;
        for (const { name, weight, amount, devices } of counted) {
          const usage = devices?.(node);
          const allocatable = usage?.total ?? node.allocatableOf(name);
          if (allocatable === 0) continue;
          const raw = percent((usage?.used ?? amountOf(node.scored, name)) + amount, allocatable);
          const score = shape ? alongShape(shape, raw) : raw;
          // As upstream: with a shape, a resource that scores 0 is left out and the mean is rounded.
          if (shape && score === 0) continue;
          sum += score * weight;
          weights += weight;
        }
        if (weights === 0) return 0;
        return shape ? Math.round(sum / weights) : Math.floor(sum / weights);
      },
    };
  };
}

export const allocationScore: ExtensionPoint<Score> = withArgs(args, create);

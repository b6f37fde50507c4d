import { z } from 'zod';
import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import type { Features } from '../../../cluster/model/release.ts';
import { formatAmount, parseMilli } from '../../../cluster/model/resources/quantity.ts';
import {
  amountOf,
  amountsOf,
  isBasicResource,
  isExtendedResource,
} from '../../../cluster/model/resources/resources.ts';
import { text } from '../../../cluster/model/schemas.ts';
import type { Suggestions } from '../change.ts';
import { backingClass } from '../devices/claims.ts';
import {
  type Filter,
  isOffered,
  type NodeFilter,
  resolvable,
  type Rule,
  type Status,
  type Use,
  withArgs,
} from '../rule.ts';
import { allocationScore } from './allocation-score.ts';

const TOO_MANY_PODS = 'Too many pods';
const INSUFFICIENT = 'Insufficient ';

type Needs = readonly (readonly [resource: string, amount: number])[];

const args = z.strictObject({
  ignoredResources: z.array(text).default([]).describe('Extended resources that are not checked.'),
  ignoredResourceGroups: z.array(text).default([]).describe('The same, by the part of the name before the slash.'),
});

function freeOn(node: NodeInfo, resource: string): number {
  return node.allocatableOf(resource) - node.requestedOf(resource);
}

/** The resource that a reason of this rule is about. */
function shortResource(reason: string): string | undefined {
  return reason.startsWith(INSUFFICIENT) ? reason.slice(INSUFFICIENT.length) : undefined;
}

function shortages(node: NodeInfo, needs: Needs, { oversizedIsUnresolvable }: Features): Status | undefined {
  const short = needs.filter(([resource, amount]) => amount > freeOn(node, resource));
  const reasons = short.map(([resource]) => INSUFFICIENT + resource);
  if (node.podCount >= node.maxPods) reasons.unshift(TOO_MANY_PODS);
  if (reasons.length === 0) return undefined;
  return {
    reasons,
    resolvable: !oversizedIsUnresolvable || short.every(([resource, amount]) => amount <= node.allocatableOf(resource)),
  };
}

const [NO_CPU, NO_MEMORY] = [resolvable(`${INSUFFICIENT}cpu`), resolvable(`${INSUFFICIENT}memory`)];
const NEITHER: Status = { reasons: [...NO_CPU.reasons, ...NO_MEMORY.reasons], resolvable: true };

/** The commonest refusals of all, which need no new object. */
function lackOf(cpu: boolean, memory: boolean): Status | undefined {
  if (cpu) return memory ? NEITHER : NO_CPU;
  return memory ? NO_MEMORY : undefined;
}

/** `backed` are the resources that DynamicResources provides on a node that has none of its own. */
function fits(pod: Pod, needs: Needs, backed: readonly string[], features: Features): NodeFilter {
  const need = (resource: string): number => needs.find(([name]) => name === resource)?.[1] ?? 0;
  const cpu = need('cpu');
  const memory = need('memory');
  const basicOnly = needs.every(([resource]) => resource === 'cpu' || resource === 'memory');
  return {
    reads: [needs, backed],
    counted: backed.length === 0 ? needs : needs.filter(([resource]) => !backed.includes(resource)),
    check(node) {
      const roomy = cpu <= freeOn(node, 'cpu') && memory <= freeOn(node, 'memory') && node.podCount < node.maxPods;
      if (roomy && basicOnly) return undefined;
      if (basicOnly && node.podCount < node.maxPods && cpu <= node.allocatable.cpu && memory <= node.allocatable.memory)
        return lackOf(cpu > 0 && cpu > freeOn(node, 'cpu'), memory > 0 && memory > freeOn(node, 'memory'));
      return shortages(
        node,
        needs.filter(([resource]) => !backed.includes(resource) || node.allocatableOf(resource) > 0),
        features,
      );
    },
    detail(node, reason) {
      const resource = shortResource(reason);
      if (resource === undefined) return `runs ${node.podCount} pods of ${node.maxPods}`;
      const show = (amount: number): string => formatAmount(resource, Math.max(0, amount));
      const size = node.allocatableOf(resource);
      return `needs ${show(need(resource))}, ${show(freeOn(node, resource))} of ${show(size)} free`;
    },
    suggest: (node, reason) => suggest(pod, node, reason),
  };
}

function createFilter({ ignoredResources, ignoredResourceGroups }: z.output<typeof args>, { features }: Use): Filter {
  const ignored = (resource: string): boolean =>
    isExtendedResource(resource) &&
    (ignoredResources.includes(resource) || ignoredResourceGroups.includes(resource.split('/')[0] ?? ''));
  return (pod, context) => {
    const { cluster } = context;
    const needs = amountsOf(pod.requests).filter(([resource]) => !ignored(resource));
    // Without the classes, berth cannot tell which resources they back, and takes kube-scheduler's word.
    const mayBeBacked = isOffered(context) && features.DRAExtendedResource && !cluster.kinds.has('DeviceClass');
    const backed = needs
      .map(([resource]) => resource)
      .filter((resource) => resource.includes('/') && (mayBeBacked || backingClass(resource, features, cluster)));
    return fits(pod, needs, backed, features);
  };
}

function suggest(pod: Pod, node: NodeInfo, reason: string): Suggestions {
  const resource = shortResource(reason);
  if (resource === undefined) return [];
  const overhead = amountOf(pod.overhead, resource);
  const room = Math.max(0, freeOn(node, resource) - overhead);
  if (room === 0 && isBasicResource(resource)) return [];
  // The quantity is rounded down for people, and that is the amount to prove.
  const quantity = formatAmount(resource, room);
  const amount = (parseMilli(quantity) ?? 0) / (resource === 'cpu' ? 1 : 1000);
  return [
    [
      {
        type: 'request',
        resource,
        quantity: room === 0 ? '0' : quantity,
        keeps: amount / amountOf(pod.requests, resource),
      },
    ],
  ];
}

export const nodeResourcesFit: Rule = {
  name: 'NodeResourcesFit',
  aliases: ['PodFitsResources'],
  description: "Refuses a node without room for the pod's requests, and scores how full the pod would leave it.",
  filter: { ...withArgs(args, createFilter), phases: ['bind'] },
  score: { ...allocationScore, weight: 1 },
};

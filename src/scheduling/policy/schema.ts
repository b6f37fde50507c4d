// The shape of a policy file. The arguments of each rule are checked by that rule's own schema.
import { z } from 'zod';
import { duration, flag, text, wholeNumber } from '../../cluster/model/schemas.ts';
import { loadSettings } from '../../cluster/node-load/load-settings.ts';
import { kindEntries } from '../../cluster/workloads/kind-entry.ts';
import { poolSchema, priceSchema } from './pool-settings.ts';
import { selector } from './selector-schema.ts';

const namespaceName = z.string().regex(/^[a-z0-9][a-z0-9-]*$/, 'expected the name of a namespace, without wildcards');

export const matchSchema = z.strictObject({
  namespaces: z.array(namespaceName).optional().describe("The pod's namespace is one of these."),
  namespaceSelector: selector.optional().describe("A label selector on the pod's namespace."),
  podSelector: selector.optional().describe('A label selector on the pod.'),
  schedulerNames: z.array(text).optional().describe('spec.schedulerName is one of these.'),
  priorityClassNames: z.array(z.string()).optional().describe('spec.priorityClassName is one of these.'),
});

export const preemptionSchema = z.strictObject({
  respectDisruptionBudgets: flag.optional().describe('Allow no eviction that would break a PodDisruptionBudget.'),
  minRuntime: duration.optional().describe('Allow no victim that started less than this long ago.'),
  protect: selector.optional().describe('A label selector for pods, in any namespace, that are never victims.'),
});

export const filterKeys = z.object({
  audit: flag.default(false).describe('Count, log and explain its rejections, but enforce none.'),
  maxWait: duration
    .optional()
    .describe('A pod that could have been scheduled for this long is no longer held back by it.'),
});

export const scoreKeys = z.object({
  weight: wholeNumber(1).optional().describe('What its score, 0 to 100, is multiplied by.'),
});

const uses = z.record(z.string(), z.unknown()).nullish();

export const profileSchema = z.strictObject({
  name: text.max(63),
  match: matchSchema.default({}).describe('All given parts must hold. Left out: every pod.'),
  defaults: flag.default(true).describe("Start from kube-scheduler's default rules, or from none."),
  filters: uses,
  scores: uses,
  deletionCost: flag
    .default(false)
    .describe('Give each pod a deletion cost, so that scale-down keeps splits and spread.'),
  preemption: preemptionSchema.default({}).describe("Laid over the policy's own settings."),
});

export const trustSchema = z.strictObject({
  webhooks: z
    .array(text)
    .max(500)
    .default([])
    .describe('Webhook configurations, webhooks and admission policies that refuse nothing and change no placement.'),
  kinds: z
    .array(z.string().regex(/^[A-Z]\w*(?:\.[a-z0-9-]+)*$/, 'expected a kind and its group, such as Cache.example.com'))
    .max(500)
    .default([])
    .describe('Custom kinds whose pods need no judging, and come back after an eviction.'),
});

export const policySchema = z.strictObject({
  apiVersion: z.literal('berth/v1'),
  kind: z.literal('Policy'),
  audit: flag.default(false).describe('The off switch: opt-in filters and preemption settings only report.'),
  filters: uses.describe('For every pod. A profile can change or switch off each.'),
  scores: uses.describe('For every pod. A profile can change or switch off each.'),
  preemption: preemptionSchema.default({}).describe('For every pod.'),
  nodeLoad: loadSettings.prefault({}).describe('Where the rule NodeLoad gets its samples.'),
  nodePools: z
    .array(poolSchema)
    .max(500)
    .default([])
    .describe('Prices and limits, for savings, rebalance and simulate.'),
  prices: z
    .array(priceSchema)
    .max(5000)
    .default([])
    .describe("The first that selects a node gives its price, before its pool's."),
  workloadKinds: kindEntries.default([]).describe('Custom resources that make pods, besides those that berth knows.'),
  trust: trustSchema.prefault({}).describe('What simulate takes on trust, where it would not judge.'),
  profiles: z.array(profileSchema).max(500).default([]).describe('The first that matches a pod is used.'),
});

// The policy's `nodePools`.
import { z } from 'zod';
import { ZONE_LABEL } from '../../cluster/model/meta.ts';
import { type Node, readNode } from '../../cluster/model/nodes/node.ts';
import { EFFECTS } from '../../cluster/model/nodes/taints.ts';
import { readMilli } from '../../cluster/model/resources/quantity.ts';
import { labelKey, labelValue, number, readWith, resourceName, wholeNumber } from '../../cluster/model/schemas.ts';
import { isSatisfiable } from '../../cluster/model/selector-logic.ts';
import { type Selector, formatSelector, matches } from '../../cluster/model/selector.ts';
import { Field } from '../../util/field.ts';
import type { Diagnostics } from './diagnostics.ts';
import { selector } from './selector-schema.ts';

const USUAL_LABELS = { 'kubernetes.io/os': 'linux', 'kubernetes.io/arch': 'amd64' };

const quantity = readWith(z.union([z.string(), z.number()]), (field) =>
  readMilli(field) > 0 ? field.value : field.fail('must be above zero'),
);

const template = z.strictObject({
  allocatable: z
    .record(z.union([z.literal('pods'), resourceName]), quantity)
    .refine((amounts) => 'cpu' in amounts && 'memory' in amounts, 'needs cpu and memory')
    .describe('What pods can request of one node. By default it holds 110 pods.'),
  labels: z.record(labelKey, labelValue).default({}).describe("Besides those that the pool's selector names."),
  taints: z.array(z.strictObject({ key: labelKey, value: labelValue.optional(), effect: z.enum(EFFECTS) })).default([]),
  zones: z.array(labelValue).max(50).default([]).describe('The zones in which the pool can grow.'),
});

const price = number(z.number().min(0).max(1e9)).describe('Of one node for an hour, in any one currency.');

export const priceSchema = z.strictObject({ selector: selector.describe('A label selector for nodes.'), price });

export type Price = z.output<typeof priceSchema>;

export const poolSchema = z.strictObject({
  name: z.string().regex(/^[A-Za-z0-9][\w.-]{0,62}$/, 'expected 1 to 63 letters, digits, -, _ and .'),
  selector: selector.describe('A label selector for its nodes.'),
  price: price.optional(),
  min: wholeNumber(0).default(0).describe('No plan leaves it fewer nodes.'),
  max: wholeNumber(0).optional().describe('simulate --autoscale grows it no further.'),
  template: template.optional().describe('A node of the pool, so that it can grow where it has none.'),
});

type Written = z.output<typeof poolSchema>;

export interface PoolSettings extends Omit<Written, 'template'> {
  /** Its template as a node, once for each zone. */
  readonly templates: readonly Node[];
  /** The file and line. */
  readonly source: string;
}

function templatesOf({ name, selector: wanted, template: shape }: Written): Node[] {
  if (!shape) return [];
  const { allocatable, taints, zones } = shape;
  const named = wanted.flatMap(({ key, operator, values: [value = ''] }) =>
    operator === 'In' ? [[key, value] as const] : [],
  );
  const labels = { ...USUAL_LABELS, ...Object.fromEntries(named), ...shape.labels };
  return (zones.length > 0 ? zones : ['']).map((zone) => {
    const metadata =
      zone === ''
        ? { name: `${name}-template`, labels }
        : { name: `${name}-${zone}-template`, labels: { ...labels, [ZONE_LABEL]: zone } };
    return readNode(Field.root({ metadata, spec: { taints }, status: { allocatable: { pods: 110, ...allocatable } } }));
  });
}

/** Selectors on different labels may or may not share a node. Only the cluster can tell. */
function mustOverlap(a: Selector, b: Selector): boolean {
  const isWithin = (one: Selector, other: Selector): boolean =>
    one.every(({ key }) => other.some((each) => each.key === key));
  return (isWithin(a, b) || isWithin(b, a)) && isSatisfiable([...a, ...b]);
}

export function compilePools(pools: readonly Written[], diagnostics: Diagnostics): PoolSettings[] {
  return pools.map((pool, index) => {
    const { name, min, max = Infinity } = pool;
    const refuse = (key: string, message: string): void =>
      diagnostics.error(['nodePools', index, key], message, 'value');
    const earlier = pools.slice(0, index);
    const overlapping = earlier.find((other) => mustOverlap(other.selector, pool.selector));
    const templates = templatesOf(pool);
    if (earlier.some((other) => other.name === name)) refuse('name', `another pool is named ${name}`);
    if (min > max) refuse('max', `is below min, which is ${min}`);
    if (!isSatisfiable(pool.selector)) refuse('selector', 'no node can match it');
    else if (overlapping) refuse('selector', `it overlaps the pool ${overlapping.name}; a node is in one pool only`);
    else if (templates.some(({ labels }) => !matches(pool.selector, labels)))
      refuse('template', `its labels and zones do not match the pool's selector, ${formatSelector(pool.selector)}`);
    return { ...pool, templates, source: diagnostics.locate(['nodePools', index, 'selector']) };
  });
}

import { NO_ENTRIES } from '../../../util/collections.ts';
import type { Field } from '../../../util/field.ts';
import { readMilli } from './quantity.ts';

/** cpu is in millicores; memory and the rest are in whole units. */
export interface Resources {
  readonly cpu: number;
  readonly memory: number;
  readonly other: ReadonlyMap<string, number>;
}

/** Thousandths by resource name: the form in which requests are summed before they are rounded. */
export type MilliList = ReadonlyMap<string, number>;

const BASIC_RESOURCES: readonly string[] = ['cpu', 'memory', 'ephemeral-storage'];

export const NO_RESOURCES: Resources = { cpu: 0, memory: 0, other: NO_ENTRIES };

export function readMilliList(field: Field): MilliList {
  return field.map(readMilli);
}

export function roundUp(list: MilliList): Resources {
  if (list.size === 0) return NO_RESOURCES;
  let other: Map<string, number> | undefined;
  for (const [name, milli] of list) {
    if (name !== 'cpu' && name !== 'memory') (other ??= new Map()).set(name, Math.ceil(milli / 1000));
  }
  return { cpu: list.get('cpu') ?? 0, memory: Math.ceil((list.get('memory') ?? 0) / 1000), other: other ?? NO_ENTRIES };
}

export function amountOf(resources: Resources, name: string): number {
  if (name === 'cpu') return resources.cpu;
  return name === 'memory' ? resources.memory : (resources.other.get(name) ?? 0);
}

export function withAmount(resources: Resources, name: string, amount: number): Resources {
  if (name === 'cpu') return { ...resources, cpu: amount };
  if (name === 'memory') return { ...resources, memory: amount };
  return { ...resources, other: new Map(resources.other).set(name, amount) };
}

/** The amounts above zero, in the order in which kube-scheduler reports shortages. */
export function amountsOf(resources: Resources): [name: string, amount: number][] {
  const names = resources.other.size === 0 ? BASIC_RESOURCES : new Set([...BASIC_RESOURCES, ...resources.other.keys()]);
  const amounts: [string, number][] = [];
  for (const name of names) if (amountOf(resources, name) > 0) amounts.push([name, amountOf(resources, name)]);
  return amounts;
}

/** Every node has these, so a score counts them even for a pod that asks for none. */
export function isBasicResource(name: string): boolean {
  return BASIC_RESOURCES.includes(name);
}

export function isExtendedResource(name: string): boolean {
  return name.includes('/') && !name.includes('kubernetes.io/');
}

/** The larger amount of each resource. */
export function largerOf(a: Resources, b: Resources): Resources {
  return amountsOf(b).reduce(
    (most, [name, amount]) => (amount > amountOf(most, name) ? withAmount(most, name, amount) : most),
    a,
  );
}

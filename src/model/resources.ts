import { NO_ENTRIES } from './collections.ts';
import type { Field } from './field.ts';
import { readMilli } from './quantity.ts';

/** cpu is in millicores; memory and the rest are in whole units. */
export interface Resources {
  readonly cpu: number;
  readonly memory: number;
  readonly other: ReadonlyMap<string, number>;
}

/** Thousandths by resource name: the form in which requests are summed before they are rounded. */
export type MilliList = ReadonlyMap<string, number>;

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
  const names = new Set(['cpu', 'memory', 'ephemeral-storage', ...resources.other.keys()]);
  return [...names].map((name): [string, number] => [name, amountOf(resources, name)]).filter(([, n]) => n > 0);
}

/** Every node has these, so a score counts them even for a pod that asks for none. */
export function isBasicResource(name: string): boolean {
  return name === 'cpu' || name === 'memory' || name === 'ephemeral-storage';
}

export function isExtendedResource(name: string): boolean {
  return name.includes('/') && !name.includes('kubernetes.io/');
}

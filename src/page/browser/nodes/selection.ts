// Which nodes the address asks for, and in what order.
import type { Overview } from '../../view.ts';
import type { Route } from '../route.ts';

export const NO_ZONE = 'no zone';

export interface NodeRow {
  readonly name: string;
  readonly zone: string;
  readonly pool: string;
  readonly pods: number;
  readonly cordoned: boolean;
  readonly ready: boolean;
  readonly pressures: readonly string[];
  /** In percent, by resource. */
  readonly requested: ReadonlyMap<string, number>;
}

export interface SelectedNode extends NodeRow {
  /** Of the chosen resource. */
  readonly percent: number;
}

const byName = new Intl.Collator('en', { numeric: true }).compare;

export function rowsOf({ zones }: Overview): NodeRow[] {
  return zones.flatMap(({ name: zone, nodes }) =>
    nodes.map(([name, cpu, memory, pods, cordoned, pool, ready, others, pressures]) => ({
      name,
      zone: zone || NO_ZONE,
      pool,
      pods,
      cordoned,
      ready,
      pressures,
      requested: new Map(Object.entries({ cpu, memory, ...others })),
    })),
  );
}

export function distinct(values: readonly string[]): string[] {
  return [...new Set(values)].toSorted(byName);
}

/** A node that has none of the resource is left out. */
export function selectNodes(
  rows: readonly NodeRow[],
  { resource = 'cpu', zone, pool, least = '0', search = '', sort }: Route,
): SelectedNode[] {
  const order = (a: SelectedNode, b: SelectedNode): number => {
    if (sort === 'zone' || sort === 'pool') return byName(a[sort], b[sort]);
    return sort === 'fullest' ? b.percent - a.percent : sort === 'emptiest' ? a.percent - b.percent : 0;
  };
  return rows
    .map((row) => ({ ...row, percent: row.requested.get(resource) ?? -1 }))
    .filter(
      (node) =>
        node.percent >= (Number(least) || 0) &&
        node.zone === (zone ?? node.zone) &&
        node.pool === (pool ?? node.pool) &&
        node.name.includes(search.trim().toLowerCase()),
    )
    .toSorted((a, b) => order(a, b) || byName(a.name, b.name));
}

export function statesOf({ cordoned, ready, pressures }: NodeRow): string[] {
  return [...(cordoned ? ['cordoned'] : []), ...(ready ? [] : ['not ready']), ...pressures];
}

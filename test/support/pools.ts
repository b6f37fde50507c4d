// Nodes in pools, and a policy that prices them.
import type { JsonObject } from '../../src/util/field.ts';
import { type Manifest, ZONE, node, policy } from './objects.ts';

/** The node `spot-1` is in the pool `spot`. */
export function pooled(name: string, options: Parameters<typeof node>[1] = {}, zone = 'a'): Manifest {
  const [pool = ''] = name.split('-');
  return node(name, { ...options, labels: { pool, [ZONE]: zone, ...options.labels } });
}

export function withPools(pools: Readonly<Record<string, JsonObject>>, rules: JsonObject = policy()): JsonObject {
  const nodePools = Object.entries(pools).map(([name, rest]) => ({
    name,
    selector: { matchLabels: { pool: name } },
    ...rest,
  }));
  return { ...rules, nodePools };
}

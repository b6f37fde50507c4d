// The sentences that the terminal and the page share.
import { keyOf } from '../model/meta.ts';
import { plural } from '../util/text.ts';
import type { CheckReport, Split } from './check.ts';

export function describeCheck({ violations }: CheckReport): string {
  const pods = new Set(violations.map(({ namespace, name }) => keyOf(namespace, name))).size;
  return pods === 0 ? 'No running pod breaks a rule' : `${plural(pods, 'pod')} must move to keep the rules`;
}

export function describeShares({ values }: Split): string {
  return values
    .map(({ value, share, pods }) => `${value || 'unlabelled'} ${pods} (wants ${Math.round(100 * share)}%)`)
    .join(', ');
}

import { NONE, compact } from '../../util/collections.ts';
import type { Requirement, Selector } from './selector.ts';

const KEY = String.raw`[A-Za-z0-9][\w./-]*`;
const PRESENCE = new RegExp(`^(!?)(${KEY})$`);
const EQUALITY = new RegExp(String.raw`^(${KEY})\s*(!=|==?)\s*([\w.-]*)$`);
const MEMBERSHIP = new RegExp(String.raw`^(${KEY})\s+(in|notin)\s*\(([\w\s.,-]*)\)$`);

function parseRequirement(text: string): Requirement | undefined {
  const [, not, bare] = PRESENCE.exec(text) ?? [];
  if (bare !== undefined) return { key: bare, operator: not ? 'DoesNotExist' : 'Exists', values: NONE };
  const [, key, operator, values = ''] = EQUALITY.exec(text) ?? MEMBERSHIP.exec(text) ?? [];
  if (key === undefined) return undefined;
  const negated = operator === '!=' || operator === 'notin';
  return { key, operator: negated ? 'NotIn' : 'In', values: values.split(',').map((value) => value.trim()) };
}

/** A selector as kubectl's -l takes it: `zone=a,tier!=db,disk in (ssd,nvme),!spot`. Undefined if it is none. */
export function parseSelector(text: string): Selector | undefined {
  const parts = text.split(/,(?![^(]*\))/).map((part) => parseRequirement(part.trim()));
  return parts.includes(undefined) ? undefined : compact(parts);
}

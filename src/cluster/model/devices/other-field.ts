import type { Field } from '../../../util/field.ts';

/** The first field that is set and is not among those known. It marks its object as `unjudged`. */
export function otherField(field: Field, known: string): string | undefined {
  const isSet = (value: unknown): boolean =>
    value !== null && value !== false && value !== '' && !(Array.isArray(value) && value.length === 0);
  const entries = Object.entries(field.optional((each) => each.object()) ?? {});
  return entries.find(([key, value]) => isSet(value) && !known.split(' ').includes(key))?.[0];
}

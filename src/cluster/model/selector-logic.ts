// What follows from selectors alone, whatever objects there are.
import { type Selector, holds } from './selector.ts';

/** Stands for any value that no requirement names. */
const OTHER_VALUE = '*';

/** The values of `key` that a selector lets through, out of all that the selectors tell apart. */
function allowedValues(selector: Selector, key: string, others: Selector = []): (string | undefined)[] {
  const own = selector.filter((requirement) => requirement.key === key);
  const candidates = [undefined, OTHER_VALUE, ...[...own, ...others].flatMap(({ values }) => values)];
  return candidates.filter((value) => own.every((requirement) => holds(requirement, value)));
}

export function isSatisfiable(selector: Selector): boolean {
  return selector.every(({ key }) => allowedValues(selector, key).length > 0);
}

export function implies(narrow: Selector, wide: Selector): boolean {
  return wide.every((wanted) => allowedValues(narrow, wanted.key, [wanted]).every((value) => holds(wanted, value)));
}

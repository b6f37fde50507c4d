// Finds profiles that can never match. It errs on the side of silence.
import { NAMESPACE_NAME_LABEL } from '../model/groupings.ts';
import { type Selector, holds } from '../model/selector.ts';
import type { Match, Profile } from './policy.ts';

/** Stands for any value that no requirement names. */
const OTHER_VALUE = '*';

/** A match as three selectors: on the namespace, on the pod's labels and on its spec. */
function selectorsOf(match: Match): Selector[] {
  const oneOf = (key: string, values: readonly string[] | undefined): Selector =>
    values ? [{ key, operator: 'In', values }] : [];
  return [
    [...(match.namespaceSelector ?? []), ...oneOf(NAMESPACE_NAME_LABEL, match.namespaces)],
    match.podSelector ?? [],
    [...oneOf('scheduler', match.schedulerNames), ...oneOf('priority class', match.priorityClassNames)],
  ];
}

/** The values of `key` that a selector lets through, out of all that the selectors tell apart. */
function allowedValues(selector: Selector, key: string, others: Selector = []): (string | undefined)[] {
  const own = selector.filter((requirement) => requirement.key === key);
  const candidates = [undefined, OTHER_VALUE, ...[...own, ...others].flatMap(({ values }) => values)];
  return candidates.filter((value) => own.every((requirement) => holds(requirement, value)));
}

export function isSatisfiable(selector: Selector): boolean {
  return selector.every(({ key }) => allowedValues(selector, key).length > 0);
}

function implies(narrow: Selector, wide: Selector): boolean {
  return wide.every((wanted) => allowedValues(narrow, wanted.key, [wanted]).every((value) => holds(wanted, value)));
}

export function whyUnreachable(profile: Profile, earlier: readonly Profile[]): string | undefined {
  const own = selectorsOf(profile.match);
  if (!own.every(isSatisfiable)) return 'no pod can satisfy its match';
  const first = earlier.find(({ match }) => selectorsOf(match).every((wide, part) => implies(own[part] ?? [], wide)));
  return first && `every pod that it matches goes to the earlier profile ${first.name}`;
}

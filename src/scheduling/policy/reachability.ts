// Finds profiles that can never match. It errs on the side of silence.
import { NAMESPACE_NAME_LABEL } from '../../cluster/model/groupings.ts';
import { implies, isSatisfiable } from '../../cluster/model/selector-logic.ts';
import { type Selector } from '../../cluster/model/selector.ts';
import type { Match, Profile } from './policy.ts';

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

export function whyUnreachable(profile: Profile, earlier: readonly Profile[]): string | undefined {
  const own = selectorsOf(profile.match);
  if (!own.every(isSatisfiable)) return 'no pod can satisfy its match';
  const first = earlier.find(({ match }) => selectorsOf(match).every((wide, part) => implies(own[part] ?? [], wide)));
  return first && `every pod that it matches goes to the earlier profile ${first.name}`;
}

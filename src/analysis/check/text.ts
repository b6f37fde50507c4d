// The sentences that the terminal and the page share.
import { keyOf } from '../../cluster/model/meta.ts';
import { type Tone, plural, someOf } from '../../util/text.ts';
import type { CheckReport, Split, Violation } from './check.ts';

function podsIn(violations: readonly Violation[]): number {
  return new Set(violations.map(({ namespace, name }) => keyOf(namespace, name))).size;
}

/** `scope` says which pods were checked. */
export function describeCheck({ violations, audit, partialGroups }: CheckReport, scope = ''): string {
  const [pods, audited] = [podsIn(violations), podsIn(audit)];
  const found = pods === 0 ? 'No running pod breaks a rule' : `${plural(pods, 'pod')} must move to keep the rules`;
  const more =
    audited === 0 ? '' : `; ${plural(audited, 'pod')} would have to move if the rules in audit were enforced`;
  const deadlocked = partialGroups.filter((each) => each.deadlocked).map(({ name }) => name);
  return found + scope + more + (deadlocked.length === 0 ? '' : `; deadlocked: ${someOf(deadlocked)}`);
}

export function toneOfCheck({ ok, audit, appliesToNoPod }: CheckReport): Tone {
  return !ok ? 'bad' : audit.length > 0 || appliesToNoPod ? 'unsure' : 'good';
}

export function describeShares({ values }: Split): string {
  return values
    .map(({ value, share, pods }) => `${value || 'unlabelled'} ${pods} (wants ${Math.round(100 * share)}%)`)
    .join(', ');
}

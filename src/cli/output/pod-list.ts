import type { PodName } from '../../analysis/simulate/report/report.ts';
import { groupBy } from '../../util/collections.ts';
import { someOf } from '../../util/text.ts';
import { Screen } from './terminal.ts';

const MOST_GROUPS = 15;

/** Pods that share a fate share a line. */
export interface PodListing {
  readonly title: string;
  readonly count: number;
  /** `fate` follows the names, so it starts with a space or a colon. */
  readonly groups: readonly { readonly names: readonly string[]; readonly fate: string }[];
}

export function podList<T extends PodName>(title: string, pods: readonly T[], fateOf: (pod: T) => string): PodListing {
  const groups = Array.from(groupBy(pods, fateOf), ([fate, members]) => ({
    fate,
    names: members.map(({ namespace, name }) => `${namespace}/${name}`),
  }));
  return { title, count: pods.length, groups };
}

export function drawPods(screen: Screen, { title, count, groups }: PodListing): void {
  if (count === 0) return;
  screen.heading(`${title} (${count})`);
  for (const { names, fate } of groups.slice(0, MOST_GROUPS)) screen.line('  ', ['cyan', someOf(names)], fate);
  drawRest(
    screen,
    groups.slice(MOST_GROUPS).reduce((sum, { names }) => sum + names.length, 0),
  );
}

/** Says that a list was cut. */
export function drawRest(screen: Screen, count: number): void {
  if (count > 0) screen.line(['dim', `  and ${count} more; -o json lists all`]);
}

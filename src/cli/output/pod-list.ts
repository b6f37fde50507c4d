import type { PodName } from '../../simulate/report/report.ts';
import { groupBy } from '../../util/collections.ts';
import { someOf } from '../../util/text.ts';
import type { Screen } from './terminal.ts';

const MOST_GROUPS = 15;

/** Pods that share a fate share a line. */
export function drawPods<T extends PodName>(
  screen: Screen,
  title: string,
  pods: readonly T[],
  fateOf: (pod: T) => string,
): void {
  if (pods.length === 0) return;
  screen.heading(`${title} (${pods.length})`);
  const groups = [...groupBy(pods, fateOf)];
  for (const [fate, members] of groups.slice(0, MOST_GROUPS)) {
    screen.line('  ', ['cyan', someOf(members.map(({ namespace, name }) => `${namespace}/${name}`))], fate);
  }
  const rest = groups.slice(MOST_GROUPS).reduce((count, [, members]) => count + members.length, 0);
  drawRest(screen, rest);
}

/** Says that a list was cut. */
export function drawRest(screen: Screen, count: number): void {
  if (count > 0) screen.line(['dim', `  and ${count} more; -o json lists all`]);
}

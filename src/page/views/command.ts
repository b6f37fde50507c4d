import { commandLine } from '../../util/shell.ts';
import type { ViewSetting } from '../source.ts';
import type { CommandView } from '../view.ts';

/** With the page's own flags, so that it answers as the page does. */
export function commandOf({ flags, extender }: ViewSetting, ...words: readonly string[]): CommandView {
  return {
    line: commandLine(['berth', ...words, ...flags]),
    hasServerPaths: extender !== undefined && flags.length > 0,
  };
}

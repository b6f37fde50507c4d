import { Command } from 'commander';
import { type CatalogueEntry, FAMILY_TITLES, catalogue } from '../../scheduling/rules/catalogue.ts';
import { groupBy } from '../../util/collections.ts';
import { InputError } from '../../util/errors.ts';
import { didYouMean } from '../../util/spelling.ts';
import { quote } from '../../util/text.ts';
import { outputOption } from '../options.ts';
import { type Screen, type Span, print, printJson } from '../output/terminal.ts';

function drawList(screen: Screen, entries: readonly CatalogueEntry[]): void {
  for (const [family, members] of groupBy(entries, (entry) => entry.family)) {
    screen.heading(FAMILY_TITLES[family] + (family === 'upstream' ? ' (on by default)' : ''));
    screen.table(
      members.flatMap(({ name, aliases, description, filter, score }): Span[][] => [
        [['cyan', name], [filter && 'filter', score && 'score'].filter(Boolean).join(', '), description],
        ...(aliases.length > 0 ? [['', '', ['dim', `also: ${aliases.join(', ')}`]] satisfies Span[]] : []),
      ]),
    );
  }
}

function drawArguments(screen: Screen, { filter, score }: CatalogueEntry): void {
  for (const [title, side] of [
    ['Filter', filter],
    [`Score (weight ${score?.weight})`, score],
  ] as const) {
    if (!side) continue;
    screen.heading(side.args.length > 0 ? title : `${title}: no arguments`);
    screen.table(side.args.map((arg) => [['cyan', arg.name], arg.required ? 'required' : '', arg.description]));
  }
}

function listRules(name: string | undefined, { output }: { readonly output: 'text' | 'json' }): void {
  const all = catalogue();
  const namesOf = (entry: CatalogueEntry): string[] => [entry.name, ...entry.aliases];
  const one = all.find((entry) => namesOf(entry).some((each) => each.toLowerCase() === name?.toLowerCase()));
  if (name !== undefined && !one)
    throw new InputError(`unknown rule ${quote(name)}${didYouMean(name, all.flatMap(namesOf))}`);
  if (output === 'json') return printJson(one ? [one] : all);
  print((screen) => {
    drawList(screen, one ? [one] : all);
    if (one) drawArguments(screen, one);
  });
}

export function rulesCommand(): Command {
  return new Command('rules')
    .description('list the rules, or show the arguments of one')
    .argument('[name]', 'a rule')
    .addOption(outputOption())
    .action(listRules);
}

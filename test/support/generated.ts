// The files that are generated from the source. Run as a script, it writes them; a test checks them for drift.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { policyJsonSchema } from '../../src/scheduling/policy/json-schema.ts';
import { type Argument, type CatalogueEntry, FAMILY_TITLES, catalogue } from '../../src/scheduling/rules/catalogue.ts';
import { groupBy } from '../../src/util/collections.ts';
import { ROOT } from './berth.ts';
import { commandsPage, metricsPage } from './surface-pages.ts';
import { limitsPage } from './limits-page.ts';

const INTRODUCTIONS: Readonly<Record<CatalogueEntry['family'], string>> = {
  extra: 'Off until the policy names them. Those that count pods count assumed ones too, so they hold during a burst.',
  upstream:
    "On by default, in this order. They follow [your kube-scheduler's release](clusters.md#the-release) in verdict, reason and score.",
  shorthand: 'Names for several filters at once, or for one scoring strategy.',
  classic: 'Kubernetes has removed these. They are off until a profile names them.',
  tutorial:
    'These names circulate in tutorials but were never in Kubernetes. berth defines them. They are off by default.',
};

function argumentRow(side: string, { name, description, required, default: usual }: Argument): string {
  const fallback = required ? 'required' : usual === undefined ? '' : `\`${JSON.stringify(usual)}\``;
  return `| \`${name}\` | ${side} | ${fallback} | ${description} |`;
}

function section({ name, aliases, description, filter, score }: CatalogueEntry): string {
  const facts = [
    filter && (filter.checkedAtBind ? 'Filter, checked again at bind.' : 'Filter.'),
    score && `Score, weight ${score.weight}.`,
    aliases.length > 0 && `Also named ${aliases.map((alias) => `\`${alias}\``).join(', ')}.`,
  ];
  const rows = [
    ...(filter?.args ?? []).map((arg) => argumentRow('filter', arg)),
    ...(score?.args ?? []).map((arg) => argumentRow('score', arg)),
  ];
  const table =
    rows.length === 0
      ? []
      : [['| Argument | For | Default | Meaning |', '| --- | --- | --- | --- |', ...rows].join('\n')];
  return [`### ${name}`, `${description} ${facts.filter(Boolean).join(' ')}`, ...table].join('\n\n');
}

function ruleReference(): string {
  const families = Array.from(
    groupBy(catalogue(), ({ family }) => family),
    ([family, entries]) => [`## ${FAMILY_TITLES[family]}`, INTRODUCTIONS[family], ...entries.map(section)].join('\n\n'),
  );
  const head = [
    '# Rules',
    '<!-- Generated from src/scheduling/rules by `npm run generate`. -->',
    'Names match in any letter case. Every filter also takes `audit` and `maxWait`, and every score `weight`. ' +
      '[Write a policy](../policy.md) shows how to use them.',
  ];
  return `${[...head, ...families].join('\n\n')}\n`;
}

export async function generatedFiles(): Promise<Record<string, string>> {
  return {
    'docs/reference/commands.md': await commandsPage(),
    'docs/reference/metrics.md': metricsPage(),
    'docs/reference/rules.md': ruleReference(),
    'docs/reference/coverage.md': limitsPage(),
    'policy.schema.json': `${JSON.stringify(policyJsonSchema(), undefined, 2)}\n`,
  };
}

if (process.argv[1]?.endsWith('generated.ts')) {
  for (const [path, content] of Object.entries(await generatedFiles())) writeFileSync(join(ROOT, path), content);
}

// The reference pages of the commands and the metrics.
import { Command, type Option } from 'commander';
import { COMMANDS } from '../../src/cli/command-list.ts';
import { COUNTERS, type Definition, GAUGES, RESULTS } from '../../src/util/telemetry/metrics.ts';

const code = (text: string): string => `\`${text}\``;

function table(head: readonly string[], rows: readonly (readonly string[])[]): string {
  const line = (cells: readonly string[]): string =>
    `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  return [head, head.map(() => '---'), ...rows].map(line).join('\n');
}

function sectionOf(command: Command): string {
  const help = command.createHelp();
  const rowOf = (option: Option): string[] => [code(option.flags), help.optionDescription(option)];
  const rows = [
    ...command.registeredArguments.map((argument) => [code(argument.name()), help.argumentDescription(argument)]),
    ...command.options.filter(({ hidden }) => !hidden).map(rowOf),
  ];
  const summary = command.description().replace(/^./, (letter) => letter.toUpperCase());
  return [
    `## ${command.name()}`,
    `${summary}.`,
    ...(rows.length > 0 ? [table(['Argument', 'Meaning'], rows)] : []),
  ].join('\n\n');
}

export async function commandsPage(): Promise<string> {
  const commands = await Promise.all(Object.values(COMMANDS).map((load) => load(new Command('berth'))));
  const blocks = [
    '# Commands',
    '<!-- Generated from src/cli/commands by `npm run generate`. -->',
    'A flag with `env:` can also be set by that environment variable. A variable that is empty, or that holds the `tcp://…` address which ' +
      'Kubernetes injects for a Service named berth, is ignored. `kubectl berth` is the same command.',
    'Bad input or set-up gives one line and exit code 2. A bug gives a stack trace and exit code 3. When the API server answers a list ' +
      'with 429, berth waits as `Retry-After` says, and tries up to ten times.',
    ...commands.map(sectionOf),
  ];
  return `${blocks.join('\n\n')}\n`;
}

export function metricsPage(): string {
  const rowsOf = (type: string, definitions: Readonly<Record<string, Definition>>): string[][] =>
    Object.entries(definitions).map(([name, { help, label, values }]) => [
      code(`berth_${name}`),
      type,
      label === undefined ? '' : `${code(label)}${values ? `: ${values.join(', ')}` : ''}`,
      help,
    ]);
  const rows = [
    [
      code('berth_requests_total'),
      'counter',
      `\`verb\`; \`result\`: ${RESULTS.join(', ')}`,
      'Calls. A refused one was answered, and no node passed.',
    ],
    [code('berth_request_duration_seconds'), 'histogram', code('verb'), 'Time from the whole body to the answer.'],
    ...rowsOf('counter', COUNTERS),
    ...rowsOf('gauge', GAUGES),
  ];
  const blocks = [
    '# Metrics',
    '<!-- Generated from src/util/telemetry/metrics.ts by `npm run generate`. -->',
    "`/metrics` has no pod, node or namespace labels. A standby's counters of calls stay at zero. It also has the standard " +
      '`process_*` and `nodejs_*` metrics.',
    table(['Metric', 'Type', 'Labels', 'Meaning'], rows),
  ];
  return `${blocks.join('\n\n')}\n`;
}

import { Command, Option } from 'commander';
import { flagsOf, waiversIn } from '../../analysis/rebalance/waivers.ts';
import { packingPolicyText } from '../../analysis/savings/packing-policy.ts';
import type { SavingsReport } from '../../analysis/savings/report.ts';
import { type SavingsOptions, savingsInSteps } from '../../analysis/savings/savings.ts';
import { nextWords } from '../../analysis/savings/steps.ts';
import { loadPolicy } from '../../index.ts';
import { commandLine } from '../../util/shell.ts';
import {
  deleteEmptyDirsOption,
  headroomOption,
  outputOption,
  patchesOption,
  sourceOptions,
  waiverOptions,
  withOptions,
} from '../options.ts';
import { Progress } from '../output/progress.ts';
import { drawSavings } from '../output/savings-view.ts';
import { print, printJson } from '../output/terminal.ts';
import { type SourceFlags, openFromFlags, requireOneReader, sourceWords } from '../sources.ts';

interface Flags extends SourceFlags, Omit<SavingsOptions, 'compare'> {
  readonly compare?: string;
  readonly printPolicy?: boolean;
  readonly patches?: boolean;
}

function nextCommand(report: SavingsReport, flags: Flags): string {
  const limits = [
    ...(flags.headroom === undefined ? [] : ['--headroom', String(flags.headroom)]),
    ...(flags.deleteEmptydirData ? ['--delete-emptydir-data'] : []),
    ...flagsOf(waiversIn(flags)),
  ];
  return commandLine(['berth', ...nextWords(report, limits), ...sourceWords(flags)]);
}

async function showSavings(flags: Flags): Promise<void> {
  requireOneReader({ ...flags, filename: flags.compare === undefined ? [] : [flags.compare] });
  const progress = new Progress();
  const compare = flags.compare === undefined ? undefined : await loadPolicy(flags.compare);
  const opened = await openFromFlags(flags, progress, compare);
  if (flags.printPolicy) {
    process.stdout.write(packingPolicyText(opened.snapshot.cluster));
    return;
  }
  let doing = '';
  const onStage = (stage: string): void => void (doing = stage);
  const report = progress.through(() => doing, savingsInSteps(opened, { ...flags, compare, onStage }));
  const next = nextCommand(report, flags);
  if (flags.output === 'json') printJson({ ...report, next, warnings: opened.warnings });
  else print((screen) => drawSavings(screen, report, next, flags.patches));
}

export function savingsCommand(): Command {
  const command = new Command('savings').description('say what the cluster could save, in nodes and cost');
  return withOptions(command, [
    new Option('--compare <file>', 'a second policy, to set beside the first'),
    new Option('--print-policy', 'only print the packing policy that is tried when none is given').conflicts('compare'),
    headroomOption(),
    deleteEmptyDirsOption(),
    ...waiverOptions(),
    ...sourceOptions(),
    patchesOption(),
    outputOption(),
  ]).action(showSavings);
}

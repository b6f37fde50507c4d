import { Command } from 'commander';
import { type CheckOptions, check } from '../../check/check.ts';
import {
  allNamespacesOption,
  ignoreTaintOption,
  namespaceOption,
  outputOption,
  sourceOptions,
  withOptions,
} from '../options.ts';
import { drawCheck } from '../output/check-view.ts';
import { Progress } from '../output/progress.ts';
import { print, printJson } from '../output/terminal.ts';
import { type SourceFlags, openFromFlags, requireOneReader } from '../sources.ts';

async function checkPods(flags: SourceFlags & CheckOptions): Promise<void> {
  requireOneReader(flags);
  const opened = await openFromFlags(flags, new Progress());
  const report = check(opened, flags);
  process.exitCode = report.ok ? 0 : 1;
  if (flags.output === 'json') printJson(report);
  else print((screen) => drawCheck(screen, report, flags.allNamespaces ? undefined : opened.namespace));
}

export function checkCommand(): Command {
  const command = new Command('check').description('list the running pods that break a rule, and drifted splits');
  return withOptions(command, [
    namespaceOption('the namespace to check'),
    allNamespacesOption(),
    ...sourceOptions(),
    ignoreTaintOption(),
    outputOption(),
  ]).action(checkPods);
}

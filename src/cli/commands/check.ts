import { Command } from 'commander';
import { type NamespaceScope, check } from '../../check/check.ts';
import {
  allNamespacesOption,
  namespaceOption,
  outputOption,
  schedulerNamesOption,
  sourceOptions,
  withOptions,
} from '../options.ts';
import { drawCheck } from '../output/check-view.ts';
import { Progress } from '../output/progress.ts';
import { print, printJson } from '../output/terminal.ts';
import { type SourceFlags, openFromFlags, requireOneReader } from '../sources.ts';

async function checkPods(flags: SourceFlags & NamespaceScope): Promise<void> {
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
    schedulerNamesOption('the scheduler whose pods the policy applies to'),
    outputOption(),
  ]).action(checkPods);
}

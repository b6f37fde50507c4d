import { Command, Option } from 'commander';
import { type CheckOptions, check } from '../../analysis/check/check.ts';
import { loadPolicy } from '../../config/policy-file.ts';
import {
  allNamespacesOption,
  namespaceOption,
  outputOption,
  reasonOptions,
  sourceOptions,
  withOptions,
} from '../options.ts';
import { drawCheck } from '../output/check-view.ts';
import { writeCheck } from '../output/markdown-views.ts';
import { printMarkdown } from '../output/markdown.ts';
import { Progress } from '../output/progress.ts';
import { print, printJson } from '../output/terminal.ts';
import { type SourceFlags, openFromFlags, requireOneReader } from '../sources.ts';

async function checkPods(flags: SourceFlags & CheckOptions & { readonly compare?: string }): Promise<void> {
  requireOneReader(flags);
  const compare = flags.compare === undefined ? undefined : await loadPolicy(flags.compare);
  const opened = await openFromFlags(flags, new Progress(), compare);
  const report = check(opened, { ...flags, compare });
  const { warnings } = opened;
  const namespace = flags.allNamespaces ? undefined : opened.namespace;
  process.exitCode = report.ok ? 0 : 1;
  if (flags.output === 'json') printJson({ ...report, warnings });
  else if (flags.output === 'markdown') printMarkdown(warnings, (page) => writeCheck(page, report, namespace));
  else print((screen) => drawCheck(screen, report, namespace));
}

export function checkCommand(): Command {
  const command = new Command('check').description('list the running pods that break a rule, and drifted splits');
  return withOptions(command, [
    namespaceOption('the namespace to check'),
    allNamespacesOption(),
    ...sourceOptions(),
    ...reasonOptions(),
    new Option('--compare <policy>', 'an older policy: list only the violations that it does not have'),
    outputOption('markdown'),
  ]).action(checkPods);
}

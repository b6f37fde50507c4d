import { Command, Option } from 'commander';
import type { CapacityOptions } from '../../analysis/simulate/capacity.ts';
import { workloadKey } from '../../cluster/workloads/workload.ts';
import { capacity, loadManifests } from '../../index.ts';
import { InputError } from '../../util/errors.ts';
import { plural } from '../../util/text.ts';
import { manifestOptions, outputOption, repeated, sourceOptions, withOptions } from '../options.ts';
import { writeCapacity } from '../output/markdown-views.ts';
import { printMarkdown } from '../output/markdown.ts';
import { Progress } from '../output/progress.ts';
import { print, printJson } from '../output/terminal.ts';
import { type SourceFlags, openFromFlags, requireOneReader } from '../sources.ts';

async function countCapacity(name: string | undefined, flags: SourceFlags & CapacityOptions): Promise<void> {
  if ((name === undefined) === (flags.filename === undefined)) throw new InputError('give either KIND/NAME or -f FILE');
  requireOneReader(flags);
  const progress = new Progress();
  const manifests = await loadManifests(flags.filename ?? []);
  const opened = await openFromFlags(flags, progress);
  const answers = progress.around(() => capacity(opened, name ?? manifests, progress.ofPods, flags));
  if (answers.length === 0)
    throw new InputError(`there is no pod or workload to count in ${flags.filename?.join(', ')}`);
  process.exitCode = answers.every(({ more }) => more > 0) ? 0 : 1;
  const { warnings, policy } = opened;
  if (flags.output === 'json') return printJson(answers.map((answer) => ({ ...answer, warnings })));
  if (flags.output === 'markdown')
    return printMarkdown(warnings, (page) => writeCapacity(page, answers, policy.source));
  print((screen) => {
    for (const answer of answers) {
      const { more, afterMaxWait, summary } = answer;
      screen.line(
        ['bold', `${workloadKey(answer)} `],
        [more > 0 ? 'green' : 'red', `has room for ${plural(more, 'more pod')}`],
      );
      if (afterMaxWait > 0) screen.line(`  ${afterMaxWait} of them only once a rule's maxWait is over.`);
      screen.line(`  The next one: ${summary}`);
    }
    screen.line(['dim', `Policy: ${policy.source}`]);
  });
}

export function capacityCommand(): Command {
  const command = new Command('capacity')
    .description('count how many more replicas fit, and say what stops the next')
    .argument('[kind/name]', 'a workload, such as deploy/web');
  return withOptions(command, [
    ...manifestOptions(),
    new Option(
      '--exclude-nodes <node>',
      'count no replica on these: a name or a label selector; repeat it for more',
    ).argParser(repeated),
    ...sourceOptions(),
    outputOption('markdown'),
  ]).action(countCapacity);
}

import { Command, Option } from 'commander';
import { print } from '../output/terminal.ts';
import { replay } from '../../analysis/replay/replay.ts';
import { loadTrace } from '../../analysis/replay/trace.ts';
import { loadPolicy } from '../../config/policy-file.ts';
import { compact } from '../../util/collections.ts';
import { outputOption, sourceOptions, withOptions } from '../options.ts';
import { Progress } from '../output/progress.ts';
import { drawReplay } from '../output/replay-view.ts';
import { printJson } from '../output/terminal.ts';
import { type SourceFlags, openFromFlags, requireOneReader } from '../sources.ts';

type Flags = Omit<SourceFlags, 'output'> & { readonly output: 'text' | 'json' | 'html'; readonly compare?: string };

async function replayTrace(path: string | undefined, flags: Flags): Promise<void> {
  requireOneReader({ ...flags, filename: compact([path, flags.compare]) });
  const progress = new Progress();
  const compare = flags.compare === undefined ? undefined : await loadPolicy(flags.compare);
  const trace = path === undefined ? undefined : await loadTrace(path);
  const opened = await openFromFlags({ ...flags, output: 'text' }, progress, compare);
  const report = progress.around(() =>
    replay(opened, { trace, compare, onProgress: (done) => progress.bar('Replaying', done) }),
  );
  const { warnings } = opened;
  process.exitCode = report.ok ? 0 : 1;
  if (flags.output === 'json') printJson({ ...report, warnings });
  else if (flags.output === 'text') print((screen) => drawReplay(screen, report));
  else process.stdout.write((await import('../output/replay-page.ts')).replayPage(report, warnings));
}

export function replayCommand(): Command {
  const command = new Command('replay')
    .description("play a history of jobs on the cluster's nodes, and show how long they wait")
    .argument('[trace]', "a CSV file; by default the cluster's finished Jobs");
  return withOptions(command, [
    ...sourceOptions(),
    new Option('--compare <policy>', 'a second policy, to set side by side'),
    outputOption('html'),
  ]).action(replayTrace);
}

import { Command } from 'commander';
import { createPageServer } from '../../extender/server/page-server.ts';
import { listen } from '../listen.ts';
import { namespaceOption, option, sourceOptions, wholeNumber, withOptions } from '../options.ts';
import { Progress } from '../output/progress.ts';
import { print } from '../output/terminal.ts';
import { absoluteSourceWords, createWarn, requireOneReader, type SourceFlags } from '../sources.ts';
import { timingFromEnvironment } from '../timing.ts';

interface Flags extends Omit<SourceFlags, 'output'> {
  readonly port: number;
}

async function servePage(flags: Flags): Promise<void> {
  requireOneReader(flags);
  const progress = new Progress();
  const options = {
    ...flags,
    schedulerNames: flags.schedulerName,
    sourceFlags: absoluteSourceWords(flags),
    warn: createWarn(progress),
    timing: timingFromEnvironment(),
  };
  const app = await progress.during('Reading the cluster', createPageServer(options));
  try {
    await listen(app, '127.0.0.1', flags.port, '--port');
  } catch (error) {
    await app.close();
    throw error;
  }
  print((screen) => screen.line(`The page is at ${app.listeningOrigin}/ui`));
  // It only reads, so nothing is left to finish.
  for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(0));
}

export function uiCommand(): Command {
  return withOptions(new Command('ui').description('serve the page on this machine, with the right to read only'), [
    ...sourceOptions(),
    namespaceOption('the namespace of a pod that is asked for by name alone'),
    option('--port <port>', 'the port on loopback; 0 takes a free one').argParser(wholeNumber(0, 65_535)).default(8890),
  ]).action(servePage);
}

#!/usr/bin/env node
import { basename } from 'node:path';
import { Command, CommanderError } from 'commander';
import { InputError, codeOf } from '../util/errors.ts';
import { packageVersion } from '../util/version.ts';
import { COMMANDS } from './command-list.ts';
import { tell } from './output/terminal.ts';

const BAD_INPUT = 2;
const BUG = 3;

const program = new Command(basename(process.argv[1] ?? '').startsWith('kubectl-') ? 'kubectl berth' : 'berth')
  .description('A kube-scheduler extender: placement rules in one file, and why a pod is pending.')
  .version(packageVersion())
  .exitOverride();

/** Only the command that is called is loaded. The help, completion and a mistyped name need them all. */
function commandsFor(word = ''): string[] {
  if (word === '--version' || word === '-V') return [];
  return word !== 'completion' && Object.hasOwn(COMMANDS, word) ? [word] : Object.keys(COMMANDS);
}

// A reader such as `head` may leave early. A rebalance must still end its move, and clean up.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error) => {
    if (codeOf(error) !== 'EPIPE') throw error;
  });
}

try {
  const wanted = commandsFor(process.argv[2]);
  for (const [name, load] of Object.entries(COMMANDS))
    if (wanted.includes(name)) program.addCommand((await load(program)).exitOverride());
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : BAD_INPUT;
  } else if (error instanceof InputError) {
    tell(`berth: ${error.message}`);
    process.exitCode = BAD_INPUT;
  } else {
    tell(`berth: internal error: ${error instanceof Error ? error.stack : String(error)}`);
    process.exitCode = BUG;
  }
}

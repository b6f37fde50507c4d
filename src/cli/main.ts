#!/usr/bin/env node
import { basename } from 'node:path';
import { Command, CommanderError } from 'commander';
import { InputError, codeOf } from '../util/errors.ts';
import { packageVersion } from '../util/version.ts';
import { capacityCommand } from './commands/capacity.ts';
import { checkCommand } from './commands/check.ts';
import { completionCommand } from './commands/completion.ts';
import { explainCommand } from './commands/explain.ts';
import { rebalanceCommand } from './commands/rebalance.ts';
import { rulesCommand } from './commands/rules.ts';
import { schedulerConfigCommand } from './commands/scheduler-config.ts';
import { serveCommand } from './commands/serve.ts';
import { simulateCommand } from './commands/simulate.ts';
import { snapshotCommand } from './commands/snapshot.ts';
import { uiCommand } from './commands/ui.ts';
import { schemaCommand, validateCommand } from './commands/validate.ts';
import { tell } from './output/terminal.ts';

const BAD_INPUT = 2;
const BUG = 3;

const program = new Command(basename(process.argv[1] ?? '').startsWith('kubectl-') ? 'kubectl berth' : 'berth')
  .description('A kube-scheduler extender: placement rules in one file, and why a pod is pending.')
  .version(packageVersion())
  .exitOverride();
const commands = [
  serveCommand(),
  explainCommand(),
  simulateCommand(),
  capacityCommand(),
  checkCommand(),
  rebalanceCommand(),
  uiCommand(),
  snapshotCommand(),
  validateCommand(),
  rulesCommand(),
  schemaCommand(),
  schedulerConfigCommand(),
  completionCommand(program),
];
for (const command of commands) program.addCommand(command.exitOverride());

// A reader such as `head` may leave early.
process.stdout.on('error', (error) => {
  if (codeOf(error) !== 'EPIPE') throw error;
});

try {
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

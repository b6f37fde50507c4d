import type { Command } from 'commander';

/** In the order of the help. */
export const COMMANDS: Readonly<Record<string, (program: Command) => Promise<Command>>> = {
  serve: async () => (await import('./commands/serve.ts')).serveCommand(),
  explain: async () => (await import('./commands/explain.ts')).explainCommand(),
  simulate: async () => (await import('./commands/simulate.ts')).simulateCommand(),
  capacity: async () => (await import('./commands/capacity.ts')).capacityCommand(),
  check: async () => (await import('./commands/check.ts')).checkCommand(),
  rebalance: async () => (await import('./commands/rebalance.ts')).rebalanceCommand(),
  savings: async () => (await import('./commands/savings.ts')).savingsCommand(),
  replay: async () => (await import('./commands/replay.ts')).replayCommand(),
  ui: async () => (await import('./commands/ui.ts')).uiCommand(),
  snapshot: async () => (await import('./commands/snapshot.ts')).snapshotCommand(),
  validate: async () => (await import('./commands/validate.ts')).validateCommand(),
  rules: async () => (await import('./commands/rules.ts')).rulesCommand(),
  schema: async () => (await import('./commands/validate.ts')).schemaCommand(),
  'scheduler-config': async () => (await import('./commands/scheduler-config.ts')).schedulerConfigCommand(),
  completion: async (program) => (await import('./commands/completion.ts')).completionCommand(program),
};

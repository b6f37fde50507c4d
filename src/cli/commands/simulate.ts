import { Command, Option } from 'commander';
import { loadManifests, loadPolicy, simulate } from '../../index.ts';
import type { NodeChanges } from '../../simulate/node-changes.ts';
import { manifestOptions, outputOption, repeated, sourceOptions, withOptions } from '../options.ts';
import { drawComparison, drawReport } from '../output/simulate-view.ts';
import { print, printJson } from '../output/terminal.ts';
import { type SourceFlags, createWarn, openFromFlags, requireOneReader } from '../sources.ts';

const PROGRESS_EVERY_MS = 200;
const CLEAR_LINE = '\r\u001b[K';

interface Flags extends SourceFlags, NodeChanges {
  readonly compare?: string;
  readonly output: 'text' | 'json';
}

/** Silent for a short run, and unless standard error is a terminal. */
function progressLine(): (tried: number, queued: number) => void {
  let next = performance.now() + PROGRESS_EVERY_MS;
  let showing = false;
  return (tried, queued) => {
    if (!process.stderr.isTTY) return;
    if (tried === queued && showing) process.stderr.write(CLEAR_LINE);
    showing &&= tried < queued;
    if (tried === queued || performance.now() < next) return;
    process.stderr.write(`${CLEAR_LINE}Scheduling pod ${tried} of ${queued}`);
    [showing, next] = [true, performance.now() + PROGRESS_EVERY_MS];
  };
}

async function runSimulation(flags: Flags): Promise<void> {
  requireOneReader(flags);
  const warn = createWarn();
  const manifests = await loadManifests(flags.filename ?? []);
  const rival = flags.compare === undefined ? undefined : await loadPolicy(flags.compare);
  const opened = await openFromFlags(flags, warn, rival);
  const scenario = { ...flags, manifests, policy: opened.policy, onProgress: progressLine() };
  const compare = rival && simulate(opened, { ...scenario, policy: rival });
  const report = simulate(opened, scenario);

  process.exitCode = report.pending.length + report.blocked.length > 0 ? 1 : 0;
  if (flags.output === 'json') printJson({ ...report, compare });
  else print((screen) => (compare ? drawComparison(screen, [report, compare]) : drawReport(screen, report)));
}

export function simulateCommand(): Command {
  const change = (flags: string, description: string): Option => new Option(flags, description).argParser(repeated);
  const command = new Command('simulate')
    .description('schedule on a copy of the cluster, after changes of your choice')
    .addHelpText('after', '\nNODE is a name or a label selector. Each change can be given several times.');
  return withOptions(command, [
    ...manifestOptions(),
    change('--cordon <node>', 'make it unschedulable'),
    change('--uncordon <node>', 'make it schedulable'),
    change('--drain <node>', 'cordon it and evict its pods'),
    change('--taint <node=taint>', 'add KEY[=VALUE]:EFFECT, or remove KEY-'),
    change('--label <node=label>', 'set KEY=VALUE, or remove KEY-'),
    change('--add-node <node[=count]>', 'add copies of a node'),
    new Option('--compare <policy>', 'run another policy too, and show both'),
    ...sourceOptions(),
    outputOption(),
  ]).action(runSimulation);
}

import { Command, Option } from 'commander';
import { DryRuns } from '../../analysis/api-server/dry-run/dry-runs.ts';
import { APPLIER_NAMES } from '../../analysis/manifests/appliers.ts';
import type { ManifestOptions } from '../../analysis/manifests/apply-plan.ts';
import type { Report } from '../../analysis/simulate/report/report.ts';
import type { NodeFlags } from '../../analysis/simulate/scenarios/node-flags.ts';
import { withServerAdmission } from '../../analysis/simulate/server-admission.ts';
import type { Scenario } from '../../analysis/simulate/simulate.ts';
import { withApi } from '../../cluster/kube/api-client.ts';
import { loadManifests, loadPolicy, simulate } from '../../index.ts';
import type { Policy } from '../../scheduling/policy/policy.ts';
import { InputError, onceEach } from '../../util/errors.ts';
import { manifestOptions, outputOption, repeated, sourceOptions, wholeNumber, withOptions } from '../options.ts';
import { writeReport } from '../output/markdown-views.ts';
import { printMarkdown } from '../output/markdown.ts';
import { Progress } from '../output/progress.ts';
import { drawComparison, drawReport } from '../output/simulate-view.ts';
import { print, printJson } from '../output/terminal.ts';
import { type SourceFlags, openFromFlags, requireOneReader } from '../sources.ts';

interface Flags
  extends SourceFlags, NodeFlags, ManifestOptions, Pick<Scenario, 'peak' | 'autoscale' | 'surge' | 'allowUnjudged'> {
  readonly admission: 'local' | 'server';
  readonly compare?: string;
}

async function runSimulation(flags: Flags): Promise<void> {
  requireOneReader(flags);
  if (flags.surge !== undefined && !flags.roll) throw new InputError('--surge needs --roll');
  for (const [flag, value] of Object.entries({
    additional: flags.additional,
    applier: flags.applier,
    'create-namespace': flags.createNamespace,
  }))
    if (value && !flags.filename) throw new InputError(`--${flag} needs -f`);
  if (flags.admission === 'server' && flags.snapshot)
    throw new InputError('--admission server needs a live cluster, not --snapshot');
  const progress = new Progress();
  const manifests = await loadManifests(flags.filename ?? []);
  const other = flags.compare === undefined ? undefined : await loadPolicy(flags.compare);
  const opened = await openFromFlags(flags, progress, other);
  const scenario = { ...flags, manifests, policy: undefined, onProgress: progress.ofPods };
  const run = (dryRuns?: DryRuns): { report: Report; compare?: Report; said: string[] } => {
    // Only the last run's warnings hold.
    const said: string[] = [];
    const warn = onceEach((message) => void said.push(message));
    const under = (policy: Policy): Report =>
      progress.around(() => simulate({ ...opened, warn }, { ...scenario, policy, dryRuns }));
    return { compare: other && under(other), report: under(opened.policy), said };
  };
  const { report, compare, said } =
    flags.admission === 'server'
      ? await withApi(flags, (api) => withServerAdmission(api, opened, scenario, run))
      : run();
  for (const message of [...said, ...(flags.allowUnjudged ? report.unjudged.map((text) => `not judged: ${text}`) : [])])
    opened.warn(message);

  const { warnings } = opened;
  process.exitCode = report.ok ? 0 : report.result === 'failed' ? 1 : 2;
  if (flags.output === 'json') printJson({ ...report, compare, warnings });
  else if (flags.output === 'markdown') printMarkdown(warnings, (page) => writeReport(page, report, compare));
  else print((screen) => (compare ? drawComparison(screen, [report, compare]) : drawReport(screen, report)));
}

export function simulateCommand(): Command {
  const change = (flags: string, description: string): Option => new Option(flags, description).argParser(repeated);
  const command = new Command('simulate')
    .description('say what an apply, a drain, a failure or new nodes would do')
    .addHelpText('after', '\nNODE is a name or a label selector. Each change can be given several times.');
  return withOptions(command, [
    ...manifestOptions(),
    new Option('--additional', "add the manifests' pods to those that run, instead of applying them"),
    new Option(
      '--applier <tool>',
      'what applies the manifests; by default berth tells from them and the cluster',
    ).choices(APPLIER_NAMES),
    new Option('--create-namespace', 'create the namespace of -n if it is missing, as Helm and Argo CD can'),
    new Option(
      '--admission <by>',
      "who judges new objects: berth's own rules, or the API server in dry runs, which need write rights",
    )
      .choices(['local', 'server'])
      .default('local'),
    new Option('--peak', 'take every HorizontalPodAutoscaler and ScaledObject to its maximum'),
    new Option('--autoscale', 'grow the node pools within their limits, at the least cost'),
    new Option('--allow-unjudged', 'only warn of what berth cannot judge, instead of exiting with 2'),
    change('--cordon <node>', 'make it unschedulable'),
    change('--uncordon <node>', 'make it schedulable'),
    change('--drain <node>', 'cordon it and evict its pods'),
    change('--lose <node>', 'let it fail at once; no budget is asked'),
    change('--roll <node>', 'replace the nodes one at a time, as an upgrade does'),
    new Option('--surge <count>', 'with --roll: the number of spare nodes; by default 1').argParser(
      wholeNumber(0, 5000),
    ),
    change('--taint <node=taint>', 'add KEY[=VALUE]:EFFECT, or remove KEY-'),
    change('--label <node=label>', 'set KEY=VALUE, or remove KEY-'),
    change(
      '--add-node <node[=count]>',
      'add copies of a node, for a selector in its zones by turns; the count auto finds the fewest that help',
    ),
    new Option('--compare <policy>', 'run another policy too, and show both'),
    ...sourceOptions(),
    outputOption('markdown'),
  ]).action(runSimulation);
}

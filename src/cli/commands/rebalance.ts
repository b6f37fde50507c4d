import { Command, Option } from 'commander';
import { applyRebalance, USUAL_PARALLEL } from '../../analysis/rebalance/apply/apply.ts';
import { liveTarget } from '../../analysis/rebalance/apply/live-target.ts';
import { loadPlan, optionsOfPlan } from '../../analysis/rebalance/plan-file.ts';
import type { RebalanceOptions } from '../../analysis/rebalance/plan.ts';
import { rebalanceInSteps } from '../../analysis/rebalance/rebalance.ts';
import type { RebalanceReport } from '../../analysis/rebalance/report.ts';
import { withApi } from '../../cluster/kube/api-client.ts';
import { MOST_PODS } from '../../cluster/workloads/interpret.ts';
import { findLeaseNamespace } from '../../config/installed-policy.ts';
import { compact } from '../../util/collections.ts';
import { formatDuration } from '../../util/duration.ts';
import { InputError } from '../../util/errors.ts';
import { createLogger } from '../../util/telemetry/logger.ts';
import { NO_METRICS } from '../../util/telemetry/metrics.ts';
import { DEFAULT_TIMING } from '../../util/telemetry/timing.ts';
import { plural } from '../../util/text.ts';
import { pause } from '../../util/timers.ts';
import {
  allNamespacesOption,
  deleteEmptyDirsOption,
  duration,
  headroomOption,
  namespaceOption,
  outputOption,
  reasonOptions,
  repeated,
  sourceOptions,
  waiverOptions,
  wholeNumber,
  withOptions,
} from '../options.ts';
import { Progress } from '../output/progress.ts';
import { drawRebalance } from '../output/rebalance-view.ts';
import { print, printJson, tell } from '../output/terminal.ts';
import { type SourceFlags, openFromFlags, openOptionsOf, requireOneReader } from '../sources.ts';
import { timingFromEnvironment } from '../timing.ts';

const USUAL_MOST_MOVES = 10;
const USUAL_TIMEOUT_MS = 300_000;

interface Flags extends SourceFlags, RebalanceOptions {
  readonly apply?: boolean;
  readonly plan?: string;
  readonly parallel?: number;
  readonly timeout?: number;
  readonly leaseNamespace?: string;
}

/** The first signal lets the run undo its reservations. A second one ends the process. */
function interruption(): AbortSignal {
  const controller = new AbortController();
  const signals = ['SIGINT', 'SIGTERM', 'SIGHUP'];
  const interrupt = (): void => {
    for (const name of signals) process.off(name, interrupt);
    tell('interrupted: cleaning up; a second signal ends it at once');
    controller.abort();
  };
  for (const name of signals) process.on(name, interrupt);
  return controller.signal;
}

async function apply(flags: Flags, progress: Progress): Promise<RebalanceReport> {
  const given = flags.plan === undefined ? undefined : await loadPlan(flags.plan);
  const { maxMoves = given ? undefined : USUAL_MOST_MOVES, timeout: timeoutMs = USUAL_TIMEOUT_MS } = flags;
  const options = {
    ...flags,
    ...(given && optionsOfPlan({ ...given, moves: given.moves.slice(0, maxMoves) }, flags)),
    maxMoves,
    freesOneNodeAtLeast: flags.maxMoves === undefined,
    timeoutMs,
    signal: interruption(),
    say: tell,
  };
  const source = await openOptionsOf({ ...flags, namespace: given?.request.namespace ?? flags.namespace }, progress);
  const timing = { ...DEFAULT_TIMING, ...timingFromEnvironment() };
  const runtime = { now: Date.now, pause, timing, metrics: NO_METRICS, log: createLogger('silent') };
  return withApi(flags, async (api) => {
    const target = await liveTarget(api, source, runtime);
    const leaseNamespace = flags.leaseNamespace ?? (await findLeaseNamespace(api, source.warn));
    return applyRebalance(
      { ...target, open: () => progress.during('Reading the cluster', target.open()) },
      { ...options, leaseNamespace },
      runtime,
    );
  });
}

async function runRebalance(flags: Flags): Promise<void> {
  requireOneReader({ ...flags, filename: compact([flags.plan]) });
  const { timeout, leaseNamespace, plan, parallel } = flags;
  for (const [flag, value] of Object.entries({ timeout, 'lease-namespace': leaseNamespace, plan, parallel }))
    if (value !== undefined && !flags.apply) throw new InputError(`--${flag} needs --apply`);
  if (flags.cordon && !flags.freeNodes && plan === undefined) throw new InputError('--cordon needs --free-nodes');
  const progress = new Progress();
  let doing = 'Planning';
  const onProgress = (freed: number, moves: number): void => {
    doing = `Planning: ${plural(freed, 'node')} freed by ${plural(moves, 'move')}`;
  };
  const report = flags.apply
    ? await apply(flags, progress)
    : progress.through(() => doing, rebalanceInSteps(await openFromFlags(flags, progress), { ...flags, onProgress }));
  process.exitCode = report.ok ? 0 : 1;
  if (flags.output === 'json') printJson(report);
  else print((screen) => drawRebalance(screen, report, flags.maxMoves ?? USUAL_MOST_MOVES));
}

export function rebalanceCommand(): Command {
  const command = new Command('rebalance').description('plan moves that restore placement, and with --apply make them');
  return withOptions(command, [
    namespaceOption('the namespace whose pods may move'),
    allNamespacesOption(),
    new Option('--for <pod>', 'make room for this pending pod, or for a job as KIND/NAME, instead').conflicts(
      'freeNodes',
    ),
    new Option('--free-nodes', 'empty the nodes that free the most cost instead'),
    new Option('--pool <name>', 'with --free-nodes: free only nodes of this pool; repeat it for more').argParser(
      repeated,
    ),
    headroomOption(),
    new Option(
      '--cordon',
      "with --free-nodes: cordon the nodes that are freed, so that they stay empty and any scheduler's pods can move",
    ),
    new Option('--without-berth', 'plan for a cluster in which no scheduler asks berth').conflicts('schedulerName'),
    new Option(
      '--soft',
      'also meet soft spread and preferred affinity better, and bring back pods that a maxWait let in',
    ),
    new Option('--as-if-enforced', 'plan as if the filters in audit were enforced').conflicts('apply'),
    deleteEmptyDirsOption(),
    new Option(
      '--max-moves <count>',
      `the most moves; with --apply, by default ${USUAL_MOST_MOVES}, or as many as one node takes`,
    ).argParser(wholeNumber(0, MOST_PODS)),
    ...waiverOptions(),
    new Option('--no-downtime', 'take back an earlier --downtime'),
    new Option('--apply', 'evict the pods, and wait for their replacements').conflicts('snapshot'),
    new Option('--plan <file>', 'with --apply: make only the moves of a plan that -o json wrote').conflicts([
      'for',
      'soft',
      'pool',
      'headroom',
    ]),
    new Option(
      '--parallel <count>',
      `with --apply: the most moves under way at once, each of another workload; by default ${USUAL_PARALLEL}`,
    ).argParser(wholeNumber(1, 100)),
    new Option(
      '--timeout <duration>',
      `with --apply: the longest wait for any one step; by default ${formatDuration(USUAL_TIMEOUT_MS)}`,
    ).argParser(duration),
    new Option(
      '--lease-namespace <name>',
      "with --apply: where the Lease is that lets one run at a time; by default that of the chart's CronJob, or else kube-system",
    ),
    ...sourceOptions(),
    ...reasonOptions(),
    outputOption(),
  ]).action(runRebalance);
}

import { type Patch, patchCommand } from '../../analysis/changes/patches.ts';
import { NO_FIX, describeFix, describePreemption } from '../../analysis/diagnosis/advice-text.ts';
import { type Cause, type Explanation, type NodeVerdict, causesOf } from '../../analysis/diagnosis/explanation.ts';
import { describeVerdict } from '../../analysis/diagnosis/verdict.ts';
import { headlineOf } from '../../analysis/explain/headline.ts';
import { workloadKey } from '../../cluster/workloads/workload.ts';
import { plural, someOf } from '../../util/text.ts';
import { COLOURS, type Screen, type Span } from './terminal.ts';

const BEST_NODES = 3;
const BAR_WIDTH = 24;
const MOST_CAUSES = 12;
const MOST_IN_FULL = 3;
const DETAIL_LINES = 16;

function verdictOf(explanation: Explanation): Span {
  const { tone, text } = headlineOf(explanation);
  return [COLOURS[tone], text];
}

function subjectOf({ pod, owner, pods = [] }: Explanation): string {
  if (!owner || owner.kind === 'Pod') return `${pod.namespace}/${pod.name}`;
  return `${workloadKey({ ...owner, namespace: pod.namespace })}${pods.length > 0 ? ` (${plural(pods.length, 'pod')})` : ''}`;
}

function drawCauses(screen: Screen, title: string, causes: readonly Cause[]): void {
  if (causes.length === 0) return;
  screen.heading(title);
  const shown = causes.slice(0, MOST_CAUSES);
  const linesEach = Math.max(1, Math.min(3, Math.floor(DETAIL_LINES / shown.length)));
  for (const { rule, reason, nodeCount, details } of shown) {
    screen.line('  ', ['yellow', `${plural(nodeCount, 'node')}: ${reason}`], ['dim', `  (${rule})`]);
    details.slice(0, linesEach).forEach(({ detail, nodes }, index) => {
      const others = index === linesEach - 1 ? details.length - linesEach : 0;
      screen.line(`      ${someOf(nodes, 2)}: ${detail}`, [
        'dim',
        others > 0 ? `  (and ${plural(others, 'other case')})` : '',
      ]);
    });
  }
  if (causes.length > shown.length)
    screen.line(['dim', `  and ${plural(causes.length - shown.length, 'rarer cause')}; -o json has all`]);
}

function drawScores(screen: Screen, { pod, nodes }: Explanation): void {
  const fitting = nodes.filter(({ fits }) => fits);
  const shown = fitting.filter(({ name }, rank) => rank < BEST_NODES || name === pod.node);
  const pointsOf = ({ scores = {} }: NodeVerdict): number[] =>
    Object.values(scores).map(({ score, weight }) => score * weight);
  const longest = Math.max(1, ...shown.flatMap(pointsOf));
  // A rule that gives every node 0 only takes up room.
  const telling = new Set(
    shown.flatMap(({ scores = {} }) => Object.keys(scores).filter((rule) => scores[rule]?.score)),
  );
  if (shown.length > 0) screen.heading('Best nodes');
  for (const node of shown) {
    const { name, total = 0, scores = {} } = node;
    screen.line(`  ${fitting.indexOf(node) + 1}. `, ['bold', name], `  total ${total}`, [
      'green',
      name === pod.node ? '  (its node)' : '',
    ]);
    const rows = Object.entries(scores).filter(([rule]) => telling.has(rule));
    screen.table(
      rows.map(([rule, { score, weight }]) => [
        `    ${rule}`,
        ['cyan', '█'.repeat(Math.ceil((BAR_WIDTH * score * weight) / longest)).padEnd(BAR_WIDTH)],
        `${Math.round((100 * score * weight) / (total || 1))}%`.padStart(4),
        ['dim', `${score} x ${weight}`],
      ]),
    );
  }
}

export function drawPatches(screen: Screen, patches: readonly Patch[] = []): void {
  for (const patch of patches) screen.line(`      ${patchCommand(patch)}`);
}

function drawAdvice(screen: Screen, { fixes, preemption }: Explanation, withPatches: boolean): void {
  if (!fixes || !preemption) return;
  screen.heading('What would make it fit');
  if (fixes.length === 0) screen.line(`  ${NO_FIX}`);
  for (const fix of fixes) {
    screen.line('  ', ['green', describeFix(fix)]);
    if (withPatches) drawPatches(screen, fix.patches);
  }
  screen.line(`  ${describePreemption(preemption)}`);
}

function drawExplanation(screen: Screen, explanation: Explanation, withPatches: boolean): void {
  const { pods, notCreated, summary, policy, profile, notes, nodes, scheduler } = explanation;
  screen.gap();
  screen.line(['bold', `${subjectOf(explanation)} `], verdictOf(explanation), `: ${summary}`);
  if (pods?.length) screen.line(['dim', `Pods: ${someOf(pods)}`]);
  screen.line(['dim', `Policy: ${policy}; profile: ${profile}`]);
  for (const line of scheduler ? describeVerdict(scheduler) : []) screen.line(line);
  if (notCreated !== undefined) return;
  for (const { text, blocks } of notes.filter((note) => note.text !== summary))
    screen.line([blocks ? 'red' : 'yellow', 'Note: '], text);
  if (notes.some(({ kind }) => kind === 'notStarted')) return;
  drawCauses(screen, 'Nodes that do not fit', causesOf(nodes, 'failures'));
  drawCauses(screen, 'Not enforced (audit, or past maxWait)', causesOf(nodes, 'audit'));
  drawScores(screen, explanation);
  drawAdvice(screen, explanation, withPatches);
}

/** Many groups get a few lines each, so that the list can be read at a glance. */
export function drawExplanations(screen: Screen, explanations: readonly Explanation[], withPatches = false): void {
  if (explanations.length === 0) return screen.line(['green', 'No pod is pending, and none is missing.']);
  if (explanations.length <= MOST_IN_FULL || !explanations[0]?.pods)
    return explanations.forEach((each) => drawExplanation(screen, each, withPatches));
  for (const explanation of explanations) {
    const { summary, notes, notCreated, fixes: [fix] = [] } = explanation;
    const blocking =
      notCreated === undefined ? notes.find(({ blocks, kind }) => blocks || kind === 'notStarted') : undefined;
    screen.line(['bold', `${subjectOf(explanation)} `], verdictOf(explanation), `: ${blocking?.text ?? summary}`);
    for (const { kind, text } of notes)
      if (['moves', 'outdated', 'group', 'start'].includes(kind)) screen.line('  ', ['green', text]);
    if (fix && notCreated === undefined) screen.line('  Fix: ', ['green', describeFix(fix)]);
    if (withPatches && notCreated === undefined) drawPatches(screen, fix?.patches);
  }
  screen.gap();
  screen.line([
    'dim',
    `Policy: ${explanations[0].policy}. \`berth explain KIND/NAME -n NAMESPACE\` shows one in full.`,
  ]);
}

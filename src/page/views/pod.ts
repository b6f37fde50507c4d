import { NO_FIX, describeFix, describePreemption } from '../../analysis/diagnosis/advice-text.ts';
import { type Cause, type Explanation, causesOf } from '../../analysis/diagnosis/explanation.ts';
import type { Note } from '../../analysis/diagnosis/notes.ts';
import { describePlacement } from '../../analysis/diagnosis/placement-text.ts';
import { describeVerdict } from '../../analysis/diagnosis/verdict.ts';
import { explainPodInSteps } from '../../analysis/explain/explain-pods.ts';
import { DISAGREES, type Headline, headlineOf } from '../../analysis/explain/headline.ts';
import { type OpenedCluster, schedulersOf } from '../../analysis/opening/open.ts';
import { readPlacementRecord } from '../../cluster/model/pods/placement-record.ts';
import { type Pod, isHealthy } from '../../cluster/model/pods/pod.ts';
import { timeOf } from '../../cluster/snapshot/snapshot.ts';
import { countWhere } from '../../util/collections.ts';
import { formatDuration } from '../../util/duration.ts';
import type { Steps } from '../../util/steps.ts';
import { plural, someOf } from '../../util/text.ts';
import type { CauseView, PodDetails, ScoredNode } from '../view.ts';
import { ownerText } from './pod-lists.ts';
import { searchPod } from './pod-search.ts';

const BEST_SHOWN = 8;
const MOST_DETAILS = 100;

function causeView({ rule, reason, nodeCount, details }: Cause): CauseView {
  return {
    key: `${rule} ${reason}`,
    title: `${plural(nodeCount, 'node')}: ${reason} (${rule})`,
    details: details.slice(0, MOST_DETAILS).map(({ detail, nodes }) => `${someOf(nodes, 2)}: ${detail}`),
    detailCount: details.length,
  };
}

function bestOf({ pod, nodes }: Explanation): ScoredNode[] {
  return nodes.flatMap(({ fits, name, total = 0, scores = {} }, index) => {
    if (!fits || (index >= BEST_SHOWN && name !== pod.node)) return [];
    const points = Object.entries(scores).map(([rule, { score, weight }]) => [rule, score * weight] as const);
    return [{ name, total, points }];
  });
}

function describeOwnNode({ pod, nodes }: Explanation): string {
  const own = nodes.find(({ name }) => name === pod.node);
  if (!own) return 'Its node is gone.';
  if (!own.fits) return `Its node would be refused: ${own.failures.map(({ reason }) => reason).join('; ')}.`;
  const better = countWhere(nodes, ({ fits, total = 0 }) => fits && total > (own.total ?? 0));
  return better === 0
    ? 'No node would score better than its own.'
    : `Its node still fits, and ${plural(better, 'node')} would score better.`;
}

function placementOf(pod: Pod, now: number): NonNullable<PodDetails['placement']> {
  const record = readPlacementRecord(pod);
  return {
    node: pod.nodeName,
    ago: pod.scheduledAt === undefined ? undefined : formatDuration(now - pod.scheduledAt),
    record,
    reasons: record ? describePlacement(record) : [],
  };
}

function isWait({ kind, blocks }: Note): boolean {
  return blocks || kind === 'gates' || kind === 'scheduler';
}

/** A pod that has a node need not run. */
function headlineFor(pod: Pod, explanation: Explanation): Headline {
  const headline = headlineOf(explanation);
  if (headline.tone !== 'good' || explanation.pod.node === undefined) return headline;
  const text = `is bound to ${pod.nodeName}`;
  return isHealthy(pod) ? { tone: 'good', text } : { tone: 'unsure', text: `${text}, but is not ready` };
}

export function finishedPodView(pod: Pod, { snapshot }: OpenedCluster): PodDetails {
  return {
    pod: pod.key,
    owner: ownerText(pod, snapshot.cluster.workloads),
    tone: 'unsure',
    headline: pod.rejection === undefined ? 'has finished' : `was rejected by its kubelet: ${pod.rejection}`,
    placement: pod.nodeName === '' ? undefined : placementOf(pod, timeOf(snapshot)),
    summary: '',
    about: '',
    waitsFor: [],
    notes: [],
    causes: [],
    audit: [],
    best: [],
    advice: [],
  };
}

export function* podView(opened: OpenedCluster, name: string, isLive: boolean): Steps<PodDetails> {
  const { snapshot } = opened;
  const pod = yield* searchPod(name, opened);
  const explanation = yield* explainPodInSteps(pod, opened, schedulersOf(opened));
  const { summary, policy, profile, notes, scheduler, nodes, fixes, preemption } = explanation;
  const { tone, text: headline } = headlineFor(pod, explanation);
  const others = notes.filter((note) => !isWait(note) && note.kind !== 'placed').map(({ text }) => text);
  return {
    pod: pod.key,
    owner: ownerText(pod, snapshot.cluster.workloads),
    tone,
    headline,
    waitsFor: notes.filter(isWait).map(({ text }) => text),
    meanwhile:
      isLive && headline === DISAGREES
        ? { headline: 'fits now, and waits for kube-scheduler to try again', notes: others }
        : undefined,
    placement:
      explanation.pod.node === undefined
        ? undefined
        : { ...placementOf(pod, timeOf(snapshot)), today: describeOwnNode(explanation) },
    summary,
    about: `Policy: ${policy}; profile: ${profile}`,
    notes: [...(scheduler ? describeVerdict(scheduler) : []), ...others],
    causes: causesOf(nodes, 'failures').map(causeView),
    audit: causesOf(nodes, 'audit').map(causeView),
    best: bestOf(explanation),
    advice:
      fixes && preemption
        ? [...(fixes.length === 0 ? [NO_FIX] : fixes.map(describeFix)), describePreemption(preemption)]
        : [],
  };
}

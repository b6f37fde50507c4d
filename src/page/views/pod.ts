import { NO_FIX, describeFix, describePreemption } from '../../explain/advice-text.ts';
import { explainPodInSteps } from '../../explain/explain-pods.ts';
import { type Cause, type Explanation, causesOf } from '../../explain/explanation.ts';
import { type Headline, headlineOf } from '../../explain/headline.ts';
import type { Note } from '../../explain/notes.ts';
import { describeVerdict } from '../../explain/verdict.ts';
import { keyOf } from '../../model/meta.ts';
import { readPlacementRecord } from '../../model/pods/placement-record.ts';
import { type Pod, isHealthy } from '../../model/pods/pod.ts';
import { type OpenedCluster, schedulersOf } from '../../snapshot/open.ts';
import { timeOf } from '../../snapshot/snapshot.ts';
import { compact, countWhere } from '../../util/collections.ts';
import { formatDuration } from '../../util/duration.ts';
import { NotFound } from '../../util/errors.ts';
import type { Steps } from '../../util/steps.ts';
import { plural, someOf } from '../../util/text.ts';
import type { CauseView, PodDetails, ScoredNode } from '../view.ts';
import { ownerText } from './pod-lists.ts';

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

function placementOf(pod: Pod, explanation: Explanation, now: number): PodDetails['placement'] {
  if (explanation.pod.node === undefined) return undefined;
  return {
    node: explanation.pod.node,
    ago: pod.scheduledAt === undefined ? undefined : formatDuration(now - pod.scheduledAt),
    record: readPlacementRecord(pod),
    today: describeOwnNode(explanation),
  };
}

function isWait({ kind, blocks }: Note): boolean {
  return blocks || kind === 'gates' || kind === 'scheduler';
}

/** A name alone will do for a pod in another namespace too, if only one has it. */
function requirePod(name: string, { snapshot: { cluster }, namespace }: OpenedCluster): Pod {
  const key = name.includes('/') ? name : keyOf(namespace, name);
  const exact = cluster.stores.Pod.get(key);
  if (exact) return exact;
  const namespaces = new Set([
    ...cluster.placements.namespaces(),
    ...Array.from(cluster.pendingPods, (pod) => pod.namespace),
  ]);
  const namesakes = compact(Array.from(namespaces, (each) => cluster.stores.Pod.get(keyOf(each, name))));
  const [first, second] = namesakes;
  if (!first) throw new NotFound(`there is no pod ${key}, or it has finished`);
  if (second)
    throw new NotFound(
      `several pods have this name: ${someOf(
        namesakes.map((pod) => pod.key),
        10,
      )}`,
    );
  return first;
}

/** A pod that has a node need not run. */
function headlineFor(pod: Pod, explanation: Explanation): Headline {
  const headline = headlineOf(explanation);
  if (headline.tone !== 'good' || explanation.pod.node === undefined) return headline;
  const text = `is bound to ${pod.nodeName}`;
  return isHealthy(pod) ? { tone: 'good', text } : { tone: 'unsure', text: `${text}, but is not ready` };
}

export function* podView(opened: OpenedCluster, name: string): Steps<PodDetails> {
  const { snapshot } = opened;
  const pod = requirePod(name, opened);
  const explanation = yield* explainPodInSteps(pod, opened, schedulersOf(opened));
  const { summary, policy, profile, notes, scheduler, nodes, fixes, preemption } = explanation;
  const { tone, text: headline } = headlineFor(pod, explanation);
  const others = notes.filter((note) => !isWait(note) && note.kind !== 'placed').map(({ text }) => text);
  return {
    pod: pod.key,
    owner: ownerText(pod, snapshot.workloads),
    tone,
    headline,
    waitsFor: notes.filter(isWait).map(({ text }) => text),
    placement: placementOf(pod, explanation, timeOf(snapshot)),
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

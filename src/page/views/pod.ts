import { NO_FIX, describeFix, describePreemption } from '../../analysis/diagnosis/advice-text.ts';
import { type Cause, type Explanation, causesOf } from '../../analysis/diagnosis/explanation.ts';
import type { Note } from '../../analysis/diagnosis/notes.ts';
import { describePlacement } from '../../analysis/diagnosis/placement-text.ts';
import { describeVerdict } from '../../analysis/diagnosis/verdict.ts';
import { explainPodInSteps } from '../../analysis/explain/explain-pods.ts';
import { DISAGREES, type Headline, headlineOf } from '../../analysis/explain/headline.ts';
import { type OpenedCluster, schedulersOf } from '../../analysis/opening/open.ts';
import { Cluster } from '../../cluster/cache/cluster.ts';
import { keyOf } from '../../cluster/model/meta.ts';
import { readPlacementRecord } from '../../cluster/model/pods/placement-record.ts';
import { type Pod, isHealthy } from '../../cluster/model/pods/pod.ts';
import { timeOf } from '../../cluster/snapshot/snapshot.ts';
import { workloadKey, type WorkloadName } from '../../cluster/workloads/workload.ts';
import { countWhere, sortedByRank } from '../../util/collections.ts';
import { formatDuration } from '../../util/duration.ts';
import type { Steps } from '../../util/steps.ts';
import { plural, someOf } from '../../util/text.ts';
import type { CauseView, PodDetails, PodList, ScoredNode } from '../view.ts';
import { listOf, ownerText } from './pod-lists.ts';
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
  return blocks || ['gates', 'scheduler', 'maxWait', 'incomplete'].includes(kind);
}

/** A pod that has a node need not run. */
function headlineFor(pod: Pod, explanation: Explanation): Headline {
  const headline = headlineOf(explanation);
  if (headline.tone !== 'good' || explanation.pod.node === undefined) return headline;
  const text = `is bound to ${pod.nodeName}`;
  return isHealthy(pod) ? { tone: 'good', text } : { tone: 'unsure', text: `${text}, but is not ready` };
}

const NOTHING_TO_JUDGE = {
  tone: 'unsure',
  summary: '',
  about: '',
  waitsFor: [],
  notes: [],
  causes: [],
  audit: [],
  best: [],
  advice: [],
} as const;

/** The pods of a workload, the newest first. */
function siblingsOf(owner: WorkloadName, cluster: Cluster): PodList[] {
  const pods = [...cluster.stores.Pod.values()].filter(
    (pod) =>
      pod.namespace === owner.namespace &&
      !pod.terminating &&
      workloadKey(cluster.workloads.ownerOf(pod)) === workloadKey(owner),
  );
  const newestFirst = sortedByRank(pods, ({ createdAt = 0 }) => [-createdAt]);
  return listOf(`Pods that ${owner.kind} ${owner.name} has now`, newestFirst, ({ nodeName }) =>
    nodeName === '' ? { text: 'pending' } : { node: nodeName },
  );
}

export function finishedPodView(pod: Pod, { snapshot }: OpenedCluster): PodDetails {
  return {
    ...NOTHING_TO_JUDGE,
    pod: pod.key,
    owner: ownerText(pod, snapshot.cluster.workloads),
    headline: pod.rejection === undefined ? 'has finished' : `was rejected by its kubelet: ${pod.rejection}`,
    placement: pod.nodeName === '' ? undefined : placementOf(pod, timeOf(snapshot)),
    siblings: siblingsOf(snapshot.cluster.workloads.ownerOf(pod), snapshot.cluster),
  };
}

/** Nothing is left of a deleted pod, but controllers begin their pods' names with the workload's. Undefined if none did. */
export function deletedPodView(key: string, { snapshot: { cluster } }: OpenedCluster): PodDetails | undefined {
  const owners = [...cluster.stores.Pod.values()]
    .filter(({ namespace, controller }) => controller && key.startsWith(`${namespace}/`))
    .map((pod) => cluster.workloads.ownerOf(pod))
    .filter(({ namespace, name }) => key.startsWith(`${keyOf(namespace, name)}-`));
  const [owner] = sortedByRank(owners, ({ name }) => [-name.length]);
  return (
    owner && {
      ...NOTHING_TO_JUDGE,
      pod: key,
      owner: '',
      headline: 'no longer exists',
      siblings: siblingsOf(owner, cluster),
    }
  );
}

export function* podView(opened: OpenedCluster, name: string, isLive: boolean): Steps<PodDetails> {
  const { snapshot } = opened;
  const pod = yield* searchPod(name, opened);
  const explanation = yield* explainPodInSteps(pod, opened, schedulersOf(opened));
  const { summary, policy, profile, notes, scheduler, nodes, fixes, preemption } = explanation;
  const { tone, text: headline } = headlineFor(pod, explanation);
  const isIncomplete = notes.some(({ kind }) => kind === 'incomplete');
  const verdict = scheduler ? describeVerdict(scheduler) : [];
  const others = notes.filter((note) => !isWait(note) && note.kind !== 'placed').map(({ text }) => text);
  return {
    pod: pod.key,
    owner: ownerText(pod, snapshot.cluster.workloads),
    tone,
    headline,
    waitsFor: [...(isIncomplete ? verdict.slice(0, 1) : []), ...notes.filter(isWait).map(({ text }) => text)],
    meanwhile:
      isLive && headline === DISAGREES
        ? { headline: 'fits now, and waits for kube-scheduler to try again', notes: others }
        : undefined,
    placement:
      explanation.pod.node === undefined
        ? undefined
        : { ...placementOf(pod, timeOf(snapshot)), today: describeOwnNode(explanation) },
    summary: isIncomplete ? `By the rules that berth can judge: ${summary}` : summary,
    about: `Policy: ${policy}; profile: ${profile}`,
    notes: [...(isIncomplete ? [] : verdict), ...others],
    causes: causesOf(nodes, 'failures').map(causeView),
    audit: causesOf(nodes, 'audit').map(causeView),
    best: bestOf(explanation),
    siblings:
      pod.terminating && pod.controller ? siblingsOf(snapshot.cluster.workloads.ownerOf(pod), snapshot.cluster) : [],
    advice:
      fixes && preemption
        ? [...(fixes.length === 0 ? [NO_FIX] : fixes.map(describeFix)), describePreemption(preemption)]
        : [],
  };
}

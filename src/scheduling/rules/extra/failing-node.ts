// A node on which every pod fails at once looks the emptiest, and so would get the whole queue.
import { Cluster } from '../../../cluster/cache/cluster.ts';
import { ownerKey } from '../../../cluster/cache/placements.ts';
import { type Pod, isHealthy } from '../../../cluster/model/pods/pod.ts';
import { selectorOf } from '../../../cluster/model/selector.ts';
import { NONE, groupBy, largest } from '../../../util/collections.ts';
import { plural, someOf, words } from '../../../util/text.ts';
import { TOP_SCORE } from '../normalize.ts';
import { type Context, type Rule, type Score, type Scorer, withFeatures } from '../rule.ts';

/** These can be the node's fault. A container that starts and then crashes is not among them. */
const START_FAILURES = new Set(
  words('ErrImagePull ImagePullBackOff ImageInspectError CreateContainerError RunContainerError'),
);
/** A pod whose sandbox or mounts fail stays in ContainerCreating. */
const CREATING_TOO_LONG_MS = 300_000;
/** A pod that the kubelet rejected is never tried again, so it counts only for a time. */
const REJECTIONS_LAST_MS = 600_000;
/** A tenant can make its own pods fail on a node, so the failures of one namespace count only for that one. */
const NAMESPACES_FOR_ALL = 2;

export interface StartFailure {
  readonly pod: Pod;
  readonly reason: string;
}

function sinceOf({ scheduledAt, startedAt, createdAt }: Pod): number {
  return scheduledAt ?? startedAt ?? createdAt ?? 0;
}

function reasonOf(pod: Pod, now: number): string | undefined {
  const { waitingReason = '', rejection } = pod;
  const age = now - sinceOf(pod);
  if (rejection !== undefined) return age < REJECTIONS_LAST_MS ? rejection : undefined;
  const isStuck = waitingReason === 'ContainerCreating' && age > CREATING_TOO_LONG_MS;
  return !pod.terminating && (isStuck || START_FAILURES.has(waitingReason)) ? waitingReason : undefined;
}

function workloadOf(pod: Pod): string {
  return JSON.stringify([pod.namespace, ownerKey(pod) ?? [...pod.labels], pod.images]);
}

/** An image that only a few nodes still have is a bad image, so a workload must run on as many nodes as it fails on. */
function blamedOnNodes(failures: readonly StartFailure[], { placements }: Cluster): readonly StartFailure[] {
  const [{ pod: first } = {}] = failures;
  if (!first) return NONE;
  const workload = workloadOf(first);
  const peers = first.controller
    ? placements.siblingsOf(first)
    : placements.matching([first.namespace], selectorOf(first.labels));
  const failing = new Set(failures.map(({ pod }) => pod.nodeName));
  const working = new Set<string>();
  for (const { pod, nodeName, assumed } of peers) {
    if (!assumed && isHealthy(pod) && !failing.has(nodeName) && workloadOf(pod) === workload) working.add(nodeName);
    if (working.size >= failing.size) return failures;
  }
  return NONE;
}

/** By node. A pod that came to the node later and has started shows that the node has recovered. */
export function startFailures({ cluster, now }: Context): Map<string, StartFailure[]> {
  const failures = [...cluster.waitingOnNodes, ...cluster.rejections].flatMap((pod) => {
    const reason = reasonOf(pod, now);
    return reason === undefined ? [] : { pod, reason };
  });
  const blamed = [...groupBy(failures, ({ pod }) => workloadOf(pod)).values()].flatMap((alike) =>
    blamedOnNodes(alike, cluster),
  );
  const byNode = groupBy(blamed, ({ pod }) => pod.nodeName);
  for (const [name, here] of byNode) {
    const recoveredAt = largest(cluster.podsOn([name]).flatMap((pod) => (pod.ready ? sinceOf(pod) : [])));
    const open = here.filter(({ pod }) => sinceOf(pod) >= recoveredAt);
    if (open.length > 0 && cluster.nodes.get(name)) byNode.set(name, open);
    else byNode.delete(name);
  }
  return byNode;
}

type FailuresByNode = readonly {
  readonly name: string;
  readonly failures: StartFailure[];
  readonly namespaces: ReadonlySet<string>;
}[];

/** With more pods waiting than this, what they say of the nodes is worked out once a second, and not for each pod. */
const MANY_WAITING = 100;
const KEPT_MS = 1000;

function createScore(): Score {
  const latest = new WeakMap<object, { readonly at: number; readonly byNode: FailuresByNode }>();
  function failuresIn(context: Context): FailuresByNode {
    const { waitingOnNodes } = context.cluster;
    const known = waitingOnNodes.size > MANY_WAITING ? latest.get(waitingOnNodes) : undefined;
    if (known && Math.abs(context.now - known.at) < KEPT_MS) return known.byNode;
    const byNode = Array.from(startFailures(context), ([name, failures]) => ({
      name,
      failures,
      namespaces: new Set(failures.map(({ pod }) => pod.namespace)),
    }));
    if (waitingOnNodes.size > MANY_WAITING) latest.set(waitingOnNodes, { at: context.now, byNode });
    return byNode;
  }
  return (pod, context) => scorerFor(pod, failuresIn(context));
}

function scorerFor(pod: Pod, byNode: FailuresByNode): Scorer | undefined {
  const counted = byNode.filter(
    ({ namespaces }) => namespaces.has(pod.namespace) || namespaces.size >= NAMESPACES_FOR_ALL,
  );
  const failing = new Map(counted.map(({ name, failures }) => [name, failures]));
  if (failing.size === 0) return undefined;
  const describe = ([name, failures]: [string, StartFailure[]]): string =>
    `${name} (${plural(failures.length, 'pod')}: ${someOf([...new Set(failures.map(({ reason }) => reason))], 2)})`;
  return {
    score: ({ name }) => Math.floor(TOP_SCORE / (1 + (failing.get(name)?.length ?? 0))),
    explain: () => `pods that start elsewhere fail to start on ${someOf(Array.from(failing, describe))}`,
  };
}

export const failingNode: Rule = {
  name: 'FailingNode',
  description: 'Scores down a node on which pods fail to start that start elsewhere, until it recovers.',
  score: { ...withFeatures(createScore), weight: 1 },
};

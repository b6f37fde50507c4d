// Which pods only work together, and how far their group has come.
import { Cluster } from '../../cluster/cache/cluster.ts';
import type { Placement } from '../../cluster/cache/node-info.ts';
import { selectorOwnerKindOf } from '../../cluster/model/groupings.ts';
import { keyOf } from '../../cluster/model/meta.ts';
import { type Pod, otherGates, renamedPod, unplaced } from '../../cluster/model/pods/pod.ts';
import { readPod } from '../../cluster/model/pods/read-pod.ts';
import { membershipOf, ownedBy, podGroupOf } from '../../cluster/workloads/pod-group.ts';
import { type PodSet, type WorkloadName, nameOfWorkload, workloadKey } from '../../cluster/workloads/workload.ts';
import { NONE } from '../../util/collections.ts';
import { Field, FieldError } from '../../util/field.ts';
import { compareText } from '../../util/text.ts';
import { type Schedulers, asksBerth } from '../policy/schedulers.ts';

/** berth judges the members of a larger group one by one. */
export const MOST_MEMBERS = 10_000;

export interface GroupName {
  /** Equal for the pods of one group. */
  readonly key: string;
  /** For people, such as "Job default/train". */
  readonly title: string;
  /** How many of its pods must have a node at once. Undefined if berth cannot tell. */
  readonly size: number | undefined;
  /** Set if it is its owner that makes it a group. */
  readonly owner?: WorkloadName;
}

export interface Group extends GroupName {
  /** Those on a node, assumed pods included. */
  readonly placed: readonly Placement[];
  /** Those that a scheduler may try, the oldest first. */
  readonly waiting: readonly Pod[];
}

/** A Job's own store has its size, also where berth watches no workloads. */
export function replicasOf({ namespace, controller }: Pod, { stores }: Cluster): number | undefined {
  const kind = controller && selectorOwnerKindOf(controller);
  return kind && stores[kind].get(keyOf(namespace, controller.name))?.size;
}

function ownersGroup(pod: Pod, cluster: Cluster): GroupName | undefined {
  const { namespace, controller } = pod;
  const { workloads } = cluster;
  if (!controller) return undefined;
  const named = (owner: WorkloadName, size: number | undefined): GroupName => ({
    key: ownedBy(namespace, owner),
    title: workloadKey(owner),
    size,
    owner,
  });
  const top = workloads.ownerOf(pod);
  if (workloads.kindOf(top)?.together) return named(top, workloads.replicasOf(top));
  const job = nameOfWorkload({ ...controller, namespace });
  const isJob = selectorOwnerKindOf(controller) !== undefined && controller.like?.runsToEnd;
  return isJob ? named(job, replicasOf(pod, cluster) ?? workloads.replicasOf(job)) : undefined;
}

/** What the pod says of itself comes first, and then its owner. */
export function groupNameOf(pod: Pod, cluster: Cluster): GroupName | undefined {
  const membership = membershipOf(pod);
  if (membership === undefined) return undefined;
  const declared = podGroupOf(pod);
  if (!declared) return ownersGroup(pod, cluster);
  const { name, apiGroup } = declared;
  const key = keyOf(pod.namespace, name);
  const ofObject = apiGroup === undefined ? undefined : cluster.workloads.podGroupSize(apiGroup, key);
  // Only its PodGroup tells whether a group of Kubernetes' own is a gang.
  const size = declared.size ?? ofObject ?? (pod.podGroupName === '' ? ownersGroup(pod, cluster)?.size : undefined);
  return { key: membership, title: `group ${key}`, size };
}

export function podsOfGroup(pod: Pod, { key, owner }: GroupName, cluster: Cluster): Pod[] {
  const children = owner ? cluster.workloads.childrenOf(owner).map((child) => ownedBy(pod.namespace, child)) : [];
  const memberships = new Set([key, membershipOf(pod) ?? key, ...children]);
  return [...memberships].flatMap((each) => [...cluster.stores.Pod.group(each)]);
}

export function byAge(a: Pod, b: Pod): number {
  return (a.createdAt ?? Infinity) - (b.createdAt ?? Infinity) || compareText(a.key, b.key);
}

/** `pod` counts as waiting unless it has a node, whether or not the cluster has it. */
export function groupOfPod(pod: Pod, cluster: Cluster, schedulers: Pick<Schedulers, 'names'>): Group | undefined {
  const name = groupNameOf(pod, cluster);
  if (!name) return undefined;
  const others = podsOfGroup(pod, name, cluster).filter(({ key, terminating }) => key !== pod.key && !terminating);
  const isWaiting = (member: Pod): boolean =>
    member.nodeName === '' &&
    !cluster.placements.of(member.uid) &&
    (member === pod || (otherGates(member).length === 0 && (pod.podGroupName !== '' || asksBerth(member, schedulers))));
  const members = [pod, ...others];
  return {
    ...name,
    placed: members.flatMap(({ uid }) => cluster.placements.of(uid) ?? []),
    waiting: members.filter(isWaiting).toSorted(byAge),
  };
}

/** Pods made from a template, which hold the room of those that do not exist yet. */
export function podsLike(pod: Pod, count: number, { template, role }: Partial<PodSet> = {}): Pod[] {
  if (count <= 0) return [];
  const { namespace, priority, schedulerName, controller, createdAt, waitingSince } = pod;
  const made = template?.optional((field) =>
    readPod(
      Field.root({
        ...field.object(),
        metadata: { ...field.at('metadata').optional((given) => given.object()), namespace, name: pod.name },
      }),
    ),
  );
  const like: Pod = {
    ...unplaced(made ?? pod),
    // The labels that a controller adds at run time, such as a group's name, are on the pod alone.
    labels: new Map([
      ...pod.labels,
      ...(made?.labels ?? []),
      ...[...pod.labels].filter(([, value]) => value === podGroupOf(pod)?.name),
    ]),
    claims: NONE,
    gates: NONE,
    deviceClaims: (made ?? pod).deviceClaims.map((use) => (use.templateName === '' ? use : { ...use, claimName: '' })),
    priority,
    schedulerName,
    controller,
    createdAt,
    waitingSince,
  };
  return Array.from({ length: Math.min(count, MOST_MEMBERS) }, (_, index) =>
    renamedPod(like, `${pod.name} (${role || 'member'} ${index + 1})`),
  );
}

function ofEmptyPodSets(pod: Pod, { placed, waiting, size = 0 }: Group, { workloads }: Cluster): Pod[] {
  const { podSets = [] } = workloads.get(workloads.ownerOf(pod)) ?? {};
  const groupNameIn = ({ template }: PodSet): string | undefined => {
    const metadata = template?.at('metadata');
    const [labels, annotations] = [metadata?.at('labels').textMap(), metadata?.at('annotations').textMap()];
    return labels && annotations && podGroupOf({ labels, annotations, podGroupName: '' })?.name;
  };
  const own = podSets.length > 1 ? podSets.find(({ includes }) => includes(pod.labels)) : undefined;
  if (!own) return [];
  const members = [...waiting, ...placed.map((each) => each.pod)];
  return podSets
    .filter((each) => groupNameIn(each) === groupNameIn(own) && !members.some(({ labels }) => each.includes(labels)))
    .reduce<Pod[]>(
      (made, each) => made.concat(podsLike(pod, Math.min(each.replicas ?? 0, size - made.length), each)),
      [],
    );
}

/** For the pod sets that have no pod at all, as some operators make the workers only once the leader runs. */
export function standInsFor(pod: Pod, group: Group, cluster: Cluster): Pod[] {
  try {
    return ofEmptyPodSets(pod, group, cluster);
  } catch (error) {
    // The API server does not check the templates in a custom resource.
    if (error instanceof FieldError) return [];
    throw error;
  }
}

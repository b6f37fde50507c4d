// The labels, annotations and objects by which pods say that they only work together.
import type { Field } from '../../util/field.ts';
import type { Pod } from '../model/pods/pod.ts';

export interface PodGroup {
  /** It is unique in the pod's namespace. */
  readonly name: string;
  /** Undefined if only another object says. */
  readonly size: number | undefined;
  /** The API group of the PodGroup object that has its size. */
  readonly apiGroup?: string;
}

interface Source {
  readonly key: string;
  readonly isIn: 'labels' | 'annotations';
  /** The annotation that has the number of members. */
  readonly sizeKey?: string;
  readonly apiGroup?: string;
}

const NATIVE_API_GROUP = 'scheduling.k8s.io';

/** Those of Kueue, Koordinator, LeaderWorkerSet, coscheduling and Volcano. The first that applies wins. */
const SOURCES: readonly Source[] = [
  { key: 'kueue.x-k8s.io/pod-group-name', isIn: 'labels', sizeKey: 'kueue.x-k8s.io/pod-group-total-count' },
  {
    key: 'gang.scheduling.koordinator.sh/name',
    isIn: 'annotations',
    sizeKey: 'gang.scheduling.koordinator.sh/min-available',
  },
  { key: 'leaderworkerset.sigs.k8s.io/group-key', isIn: 'labels', sizeKey: 'leaderworkerset.sigs.k8s.io/size' },
  { key: 'scheduling.x-k8s.io/pod-group', isIn: 'labels', apiGroup: 'scheduling.x-k8s.io' },
  { key: 'scheduling.k8s.io/group-name', isIn: 'annotations', apiGroup: 'scheduling.volcano.sh' },
];

export const REQUIRED_TOPOLOGY = 'kueue.x-k8s.io/podset-required-topology';
export const PREFERRED_TOPOLOGY = 'kueue.x-k8s.io/podset-preferred-topology';
export const QUEUE_LABEL = 'kueue.x-k8s.io/queue-name';

export const GROUP_ANNOTATIONS: readonly string[] = [
  REQUIRED_TOPOLOGY,
  PREFERRED_TOPOLOGY,
  ...SOURCES.flatMap(({ key, isIn, sizeKey = [] }) => [isIn === 'annotations' ? key : [], sizeKey]).flat(),
];

export const POD_GROUP_KINDS: readonly { readonly group: string; readonly kind: string }[] = [
  NATIVE_API_GROUP,
  ...SOURCES.flatMap(({ apiGroup = [] }) => apiGroup),
].map((group) => ({ group, kind: 'PodGroup' }));

export function podGroupOf(pod: Pick<Pod, 'labels' | 'annotations' | 'podGroupName'>): PodGroup | undefined {
  if (pod.podGroupName !== '') return { name: pod.podGroupName, size: undefined, apiGroup: NATIVE_API_GROUP };
  for (const { key, isIn, sizeKey = '', apiGroup } of SOURCES) {
    const name = pod[isIn].get(key);
    if (!name) continue;
    const size = Number(pod.annotations.get(sizeKey));
    return { name, size: Number.isInteger(size) && size > 0 ? size : undefined, apiGroup };
  }
  return undefined;
}

/** One of Kubernetes' own without the gang policy has its pods placed one by one. */
export function readPodGroupSize(object: Field): number {
  const spec = object.at('spec');
  return spec.at('minMember').integer(spec.at('schedulingPolicy').at('gang').at('minCount').integer(1));
}

export function ownedBy(namespace: string, { kind, name }: { readonly kind: string; readonly name: string }): string {
  return `${namespace}/${kind}/${name}`;
}

/** What the cache files a pod under, if it may be in a group. The members of one group may have several controllers. */
export function membershipOf(pod: Pod): string | undefined {
  const { namespace, controller } = pod;
  const declared = podGroupOf(pod);
  if (declared) return ownedBy(namespace, { kind: 'PodGroup', name: declared.name });
  const mayBeGroup = controller && (controller.like?.runsToEnd ?? controller.apiVersion.includes('.'));
  return mayBeGroup ? ownedBy(namespace, controller) : undefined;
}

/** The node labels by which a pod asks to be near others. */
export function topologyKeysOf({ podTerms, annotations }: Pod): string[] {
  return [
    ...podTerms.filter(({ kind }) => kind === 'affinity').map(({ topologyKey }) => topologyKey),
    ...[REQUIRED_TOPOLOGY, PREFERRED_TOPOLOGY].flatMap((key) => annotations.get(key) ?? []),
  ];
}

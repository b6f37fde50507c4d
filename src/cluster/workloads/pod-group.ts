// The labels and annotations by which pods say that they only work together.
import type { Pod } from '../model/pods/pod.ts';

export interface PodGroup {
  /** It is unique in the pod's namespace. */
  readonly name: string;
  /** Undefined if only another object says. */
  readonly size: number | undefined;
}

interface Source {
  readonly key: string;
  readonly isIn: 'labels' | 'annotations';
  /** The annotation that has the number of members. */
  readonly sizeKey?: string;
}

/** Those of Kueue, Koordinator, LeaderWorkerSet, coscheduling and Volcano. The first that applies wins. */
const SOURCES: readonly Source[] = [
  { key: 'kueue.x-k8s.io/pod-group-name', isIn: 'labels', sizeKey: 'kueue.x-k8s.io/pod-group-total-count' },
  {
    key: 'gang.scheduling.koordinator.sh/name',
    isIn: 'annotations',
    sizeKey: 'gang.scheduling.koordinator.sh/min-available',
  },
  { key: 'leaderworkerset.sigs.k8s.io/group-key', isIn: 'labels', sizeKey: 'leaderworkerset.sigs.k8s.io/size' },
  { key: 'scheduling.x-k8s.io/pod-group', isIn: 'labels' },
  { key: 'scheduling.k8s.io/group-name', isIn: 'annotations' },
];

export const GROUP_ANNOTATIONS: readonly string[] = SOURCES.flatMap(({ key, isIn, sizeKey = [] }) => [
  isIn === 'annotations' ? key : [],
  sizeKey,
]).flat();

export function podGroupOf(pod: Pod): PodGroup | undefined {
  if (pod.podGroupName !== '') return { name: pod.podGroupName, size: undefined };
  for (const { key, isIn, sizeKey = '' } of SOURCES) {
    const name = pod[isIn].get(key);
    if (name) return { name, size: Number(pod.annotations.get(sizeKey)) || undefined };
  }
  return undefined;
}

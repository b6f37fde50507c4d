// What the running pods of other workloads show of a mutating webhook: most change only the pods that opt in.
import { isDeepStrictEqual } from 'node:util';
import { Cluster } from '../../cluster/cache/cluster.ts';
import { ownerKey } from '../../cluster/cache/placements.ts';
import { belongsToNode, type Pod } from '../../cluster/model/pods/pod.ts';
import type { Labels } from '../../cluster/model/selector.ts';
import type { AdmissionHook } from '../../cluster/snapshot/admission-hooks.ts';
import type { Snapshot } from '../../cluster/snapshot/snapshot.ts';
import { entryOf, groupBy, NONE, sortedByRank } from '../../util/collections.ts';
import type { NewPod } from '../api-server/api-server.ts';
import { nextPodsIn } from './next-pod.ts';

/** Kubernetes, Helm and the usual tools write these, and nobody opts in by them. */
const USUAL_KEY =
  /^(?:[\w.-]+\.)?(?:kubernetes\.io|k8s\.io|helm\.sh|prometheus\.io|argoproj\.io|fluxcd\.io)\/|^(?:berth|checksum)\//;
const SWITCH_KEY = /inject|sidecar|mesh|enable/i;
const SWITCH_VALUE = /^(?:true|false|enabled|disabled|yes|no|on|off)$/i;
const OFF = /^(?:false|disabled|no|off)$/i;

/** The labels and annotations by which a pod or its namespace may opt in or out. */
function switchesIn(...all: readonly (Labels | undefined)[]): string[] {
  return all
    .flatMap((entries) => [...(entries ?? [])])
    .filter(
      ([key, value]) =>
        SWITCH_KEY.test(key) || (!USUAL_KEY.test(key) && (key.includes('/') || SWITCH_VALUE.test(value))),
    )
    .map(([key, value]) => (SWITCH_KEY.test(key) || SWITCH_VALUE.test(value) ? `${key}=${value}` : key));
}

function isOff(entry: string): boolean {
  return OFF.test(entry.slice(entry.indexOf('=') + 1));
}

/** A running pod whose template is known. */
interface Sample {
  readonly createdAt: number;
  readonly hooks: readonly AdmissionHook[];
  /** Those of its template, and of the pod as it runs. */
  readonly given: readonly string[];
  readonly switches: readonly string[];
  readonly isChanged: boolean;
}

function isChanged({ pod: made, isResized }: NewPod, running: Pod): boolean {
  const placement = (pod: Pod): unknown[] => [
    pod.images.length,
    isResized ? undefined : pod.requests,
    pod.nodeSelector,
    belongsToNode(running) ? undefined : pod.nodeAffinity,
    [pod.podTerms, pod.spread, pod.tolerations, pod.emptyDirs, pod.hostPaths].map(({ length }) => length),
    pod.setsRestrictions,
  ];
  return !isDeepStrictEqual(placement(made), placement(running));
}

export class HookEvidence {
  readonly #snapshot: Snapshot;
  readonly #answers = new Map<string, readonly AdmissionHook[]>();
  #samples: readonly Sample[] | undefined;

  /** `snapshot` may be a fork. The evidence is from the cluster as it really is. */
  constructor(snapshot: Snapshot) {
    this.#snapshot = snapshot;
  }

  /** Without those of its hooks that have left a newer pod like it alone, and have changed no pod like it. */
  untried({ pod, hooks = NONE }: NewPod): readonly AdmissionHook[] {
    if (!hooks.some(({ mutates }) => mutates)) return hooks;
    const own = this.#switchesOf(pod, this.#snapshot.cluster);
    return entryOf(this.#answers, JSON.stringify([own, hooks.map(({ names }) => names)]), () =>
      hooks.filter((hook) => !hook.mutates || !this.#leavesAlone(hook, own)),
    );
  }

  #leavesAlone(hook: AdmissionHook, own: readonly string[]): boolean {
    const seen = (this.#samples ??= this.#takeSamples()).filter(
      ({ createdAt, hooks }) =>
        createdAt >= hook.createdAt && hooks.some(({ names }) => isDeepStrictEqual(names, hook.names)),
    );
    // One that has opted out says nothing of a pod that has not.
    const untouched = seen.filter(
      (each) => !each.isChanged && each.switches.filter(isOff).every((off) => own.includes(off)),
    );
    return (
      untouched.length > 0 &&
      own.every((entry) => isOff(entry) || untouched.some(({ switches }) => switches.includes(entry))) &&
      !seen.some((each) => each.isChanged && each.given.every((entry) => own.includes(entry)))
    );
  }

  #switchesOf({ namespace, labels, annotations }: Pod, { stores }: Cluster): string[] {
    const outer = stores.Namespace.get(namespace);
    return switchesIn(labels, annotations, outer?.labels, outer?.annotations);
  }

  /** The newest pod of each template. */
  #takeSamples(): Sample[] {
    const cluster = this.#snapshot.cluster.nearestBase(Infinity);
    const nextPods = nextPodsIn({ ...this.#snapshot, cluster });
    return [...groupBy(cluster.stores.Pod.values(), ownerKey).values()].flatMap((pods) => {
      const [pod] = sortedByRank(pods, ({ createdAt = 0 }) => [-createdAt]);
      const made = pod && nextPods.templatePodOf(pod);
      if (!pod || !made) return [];
      const [given, switches] = [this.#switchesOf(made.pod, cluster), this.#switchesOf(pod, cluster)];
      return {
        createdAt: pod.createdAt ?? 0,
        hooks: made.hooks ?? NONE,
        given,
        switches,
        isChanged: isChanged(made, pod),
      };
    });
  }
}

// What a manifest changes of a workload that runs.
import { asksTheSame } from '../../cluster/model/pods/placement-fields.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import type { Snapshot } from '../../cluster/snapshot/snapshot.ts';
import { copiesTemplate } from '../../cluster/workloads/workload-kinds.ts';
import { type PodSet, workloadKey } from '../../cluster/workloads/workload.ts';
import { entryOf, groupBy } from '../../util/collections.ts';
import type { Warn } from '../../util/errors.ts';
import type { PodSetManifest } from './pod-set-manifest.ts';

export interface Diff {
  /** The pods that have the manifest's template, and those that do not. */
  readonly current: readonly Pod[];
  readonly outdated: readonly Pod[];
  readonly exists: boolean;
  readonly changesTemplate: boolean;
  /** The numbers of replicas before and after. */
  readonly from: number;
  readonly to: number;
}

/** A running pod also has what webhooks and operators gave it, and a snapshot drops most annotations. */
function looksTheSame(pod: Pod, { podSet, factory }: PodSetManifest): boolean {
  const index = Number(pod.labels.get('apps.kubernetes.io/pod-index') ?? 0);
  const { pod: made } = factory(pod).preview(pod.name, index);
  const labels = podSet.template?.at('metadata').at('labels').textMap() ?? [];
  return (
    // A DaemonSet's controller replaces the node affinity.
    asksTheSame(made, podSet.type.like.isPerNode ? { ...pod, nodeAffinity: made.nodeAffinity } : pod) &&
    [...labels].every(([key, value]) => pod.labels.get(key) === value) &&
    [...made.annotations].every(([key, value]) => (pod.annotations.get(key) ?? value) === value)
  );
}

export function hasRevision(pod: Pod, { updateRevision }: PodSet): boolean {
  return updateRevision === '' || (pod.labels.get('controller-revision-hash') ?? updateRevision) === updateRevision;
}

/** `pods` are the pod set's, without the terminating ones. */
export function diffOf(
  manifest: PodSetManifest,
  pods: readonly Pod[],
  { cluster: { workloads } }: Snapshot,
  warn: Warn,
): Diff {
  const { podSet } = manifest;
  const live = workloads.podSetLike(podSet);
  const byRevision = new Map<string, boolean>();
  const isCurrent = (pod: Pod): boolean => {
    const revisionObject = copiesTemplate(podSet.type) ? workloads.podSetOf(pod) : undefined;
    const source = [revisionObject, live].find((each) => each?.digest !== undefined);
    if (source) return source.digest === podSet.digest && hasRevision(pod, source);
    if (byRevision.size === 0 && !podSet.type.like.isBare)
      warn(
        `berth was not given the template that ${workloadKey(podSet)} runs, so it compares with the pods, and cannot see a change to env, commands or most annotations; a new \`berth snapshot\` has it`,
      );
    const revision = `${pod.controller?.name} ${pod.labels.get('controller-revision-hash')}`;
    return entryOf(byRevision, revision, () => looksTheSame(pod, manifest));
  };
  const { true: current = [], false: outdated = [] } = Object.fromEntries(
    groupBy(pods, (pod) => String(isCurrent(pod))),
  );
  const from = live?.replicas ?? pods.length;
  const exists = live !== undefined || pods.length > 0;
  return {
    current,
    outdated,
    exists,
    changesTemplate: live?.digest === undefined ? outdated.length > 0 || !exists : live.digest !== podSet.digest,
    from,
    to: workloads.withinRange(podSet, podSet.replicas ?? (exists ? from : 1)),
  };
}

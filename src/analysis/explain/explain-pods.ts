import type { Pod } from '../../cluster/model/pods/pod.ts';
import { type Snapshot, forkSnapshot, timeOf } from '../../cluster/snapshot/snapshot.ts';
import { type PodSet, workloadKey } from '../../cluster/workloads/workload.ts';
import type { Schedulers } from '../../scheduling/policy/schedulers.ts';
import { NO_ENTRIES } from '../../util/collections.ts';
import { type Steps, finish } from '../../util/steps.ts';
import { ApiServer } from '../api-server/api-server.ts';
import { firstPodName } from '../api-server/pod-json.ts';
import { explainInSteps } from '../diagnosis/explain-pod.ts';
import type { Explanation } from '../diagnosis/explanation.ts';
import type { Note } from '../diagnosis/notes.ts';
import { groupStuckPods, isStuck, stuckPodsOf } from '../diagnosis/stuck-pods.ts';
import { waitingNotes } from '../diagnosis/waiting-notes.ts';
import { applyManifests } from '../manifests/apply.ts';
import type { Manifests } from '../manifests/files.ts';
import { findPod } from '../opening/find-pod.ts';
import { type FoundWorkload, findWorkload } from '../opening/find-workload.ts';
import { caveatsAbout, missingKindsFor } from '../opening/missing-kinds.ts';
import { type OpenedCluster, schedulersOf } from '../opening/open.ts';
import { type PodScope, scopeTest } from '../opening/scope.ts';
import { describeMissing, findMissingPods } from './missing-pods.ts';

/** @internal Leaves out what the snapshot has too little to judge, and says so. */
export function explainPodInSteps(
  pod: Pod,
  opened: OpenedCluster,
  schedulers: Schedulers,
  earlier: readonly Note[] = [],
): Steps<Explanation> {
  const { snapshot, warn } = opened;
  const { cluster } = snapshot;
  for (const caveat of caveatsAbout(pod, cluster)) warn(caveat);
  const { missingKinds, rest } = missingKindsFor(pod, cluster);
  const incomplete = missingKinds.map((text) => ({ kind: 'incomplete', text, blocks: false }) as const);
  return explainInSteps(rest, schedulers, { cluster, now: timeOf(snapshot) }, [
    ...earlier,
    ...waitingNotes(pod, opened),
    ...incomplete,
  ]);
}

function explainPod(
  pod: Pod,
  snapshot: Snapshot,
  opened: OpenedCluster,
  schedulers: Schedulers,
  earlier?: readonly Note[],
): Explanation {
  return finish(explainPodInSteps(pod, { ...opened, snapshot }, schedulers, earlier));
}

function refusalNote(reason: string | undefined): Note[] {
  return reason === undefined ? [] : [{ kind: 'admission', text: `It cannot be created: ${reason}.`, blocks: true }];
}

function explainGroups(
  pods: readonly Pod[],
  isWanted: (workload: PodSet) => boolean,
  opened: OpenedCluster,
  schedulers: Schedulers,
  withPaused = false,
): Explanation[] {
  const { snapshot, warn } = opened;
  const { cluster } = snapshot;
  const { workloads } = cluster;
  const groups = finish(groupStuckPods(pods, snapshot, schedulers));
  const ofPods = groups.flatMap(({ owner: { kind, name }, pods: members }) =>
    members.slice(0, 1).map((pod) => ({
      ...explainPod(pod, snapshot, opened, schedulers),
      owner: { kind, name },
      pods: members.map((each) => each.name),
    })),
  );
  const ofWorkloads = (cluster.kinds.has('Pod') ? findMissingPods(snapshot, isWanted, warn, withPaused) : []).map(
    (missing) => {
      const { kind, name } = workloads.topOf(missing.podSet);
      const summary = describeMissing(missing);
      const explanation = explainPod(missing.pod, missing.snapshot, opened, schedulers, refusalNote(missing.reason));
      return { ...explanation, summary, owner: { kind, name }, pods: [], notCreated: missing.count };
    },
  );
  const sizeOf = ({ pods: names = [], notCreated = 0 }: Explanation): number => names.length + notCreated;
  return [...ofPods, ...ofWorkloads].toSorted((a, b) => sizeOf(b) - sizeOf(a));
}

/** With nothing stuck, one of its pods stands for the workload. */
function explainWorkload(found: FoundWorkload, opened: OpenedCluster, schedulers: Schedulers): Explanation[] {
  const { workloads } = opened.snapshot.cluster;
  const isIt = (workload: PodSet): boolean =>
    [workload, workloads.topOf(workload)].some((each) => workloadKey(each) === workloadKey(found));
  const stuck = explainGroups(
    found.pods.filter((each) => isStuck(each, opened.snapshot)),
    isIt,
    opened,
    schedulers,
    true,
  );
  const [pod] = found.pods;
  if (stuck.length > 0 || !pod) return stuck;
  const owner = { kind: found.kind, name: found.name };
  return [{ ...explainPod(pod, opened.snapshot, opened, schedulers), owner, pods: [pod.name] }];
}

function explainManifests(manifests: Manifests, opened: OpenedCluster, schedulers: Schedulers): Explanation[] {
  const api = new ApiServer(forkSnapshot(opened.snapshot), opened.warn);
  return applyManifests(manifests, api, opened.namespace).workloads.map(({ podSet, factory, invalid }) => {
    const { pod, refusal } = factory().make(firstPodName(podSet), podSet.firstIndex);
    const { workloads, stores } = api.snapshot.cluster;
    const runsAlready = !podSet.job && (workloads.get(podSet) ?? stores.Pod.get(pod.key));
    return explainPod(
      pod,
      api.snapshot,
      opened,
      schedulers,
      refusalNote(invalid?.reason ?? refusal ?? (runsAlready ? undefined : api.quotas.refusal(pod))),
    );
  });
}

/** @internal The subjects are those of the library's `explain`. */
export function explainPods(opened: OpenedCluster, subject: string | Manifests | PodScope): Explanation[] {
  const { snapshot, namespace } = opened;
  const schedulers = schedulersOf(opened);
  if (typeof subject === 'string') {
    const found = snapshot.cluster.stores.Pod.get(subject) ? undefined : findWorkload(subject, namespace, snapshot);
    return found
      ? explainWorkload(found, opened, schedulers)
      : [explainPod(findPod(subject, opened), snapshot, opened, schedulers)];
  }
  if ('length' in subject) return explainManifests(subject, opened, schedulers);
  const isInScope = scopeTest(subject, namespace);
  const pods = stuckPodsOf(snapshot).filter((pod) => isInScope(pod.namespace, pod.labels));
  const isWanted = ({ namespace: own, template }: PodSet): boolean =>
    isInScope(own, template?.at('metadata').at('labels').textMap() ?? NO_ENTRIES);
  return explainGroups(pods, isWanted, opened, schedulers);
}

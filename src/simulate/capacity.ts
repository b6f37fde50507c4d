// How many more replicas of a workload fit.
import { ApiServer, type NewPod } from '../manifests/api-server.ts';
import { applyManifests } from '../manifests/apply.ts';
import { diffOf } from '../manifests/diff.ts';
import type { Manifests } from '../manifests/files.ts';
import { PodFactory } from '../manifests/pod-factory.ts';
import { renamedPod, replacementOf } from '../model/replicas.ts';
import { MOST_PODS, type WorkloadName, workloadKey } from '../model/workload.ts';
import { type FoundWorkload, findWorkload } from '../snapshot/find-workload.ts';
import { type OpenedCluster, inForce } from '../snapshot/open.ts';
import { forkSnapshot, timeOf } from '../snapshot/snapshot.ts';
import { InputError } from '../util/errors.ts';
import { finish } from '../util/steps.ts';
import { nameMaker } from './rollouts.ts';
import type { RunOptions } from './run.ts';
import { startRun } from './start.ts';

const FIRST_BATCH = 16;
const ONE_PER_NODE = 'a DaemonSet has one pod for each node, so it has no capacity to count';

export interface Capacity extends WorkloadName {
  readonly more: number;
  /** What stops the next one. */
  readonly summary: string;
}

interface Subject extends WorkloadName {
  make(name: string, index: number): NewPod;
}

type Progress = RunOptions['onProgress'];

function measure(subject: Subject, api: ApiServer, opened: OpenedCluster, onProgress: Progress): Capacity {
  const { namespace, kind, name } = subject;
  const { workloads } = api.snapshot;
  const live = workloads.get(subject);
  if (live) workloads.set({ ...live, ordered: false });
  const options = {
    policy: inForce(opened),
    schedulerNames: opened.schedulerNames,
    now: timeOf(api.snapshot),
    onProgress,
    onlyCounts: true,
  };
  const run = finish(startRun(api, options));
  // Pods that are pending already are ahead in the queue.
  finish(run.settle());
  const nextName = nameMaker(subject, false, run);
  let more = 0;
  for (let size = FIRST_BATCH; more < MOST_PODS; size = Math.min(more, MOST_PODS - more)) {
    const keys = Array.from({ length: size }, () => {
      const podName = nextName();
      const made = subject.make(podName, Number(podName.split('-').at(-1)));
      run.create({ ...made, pod: { ...made.pod, mayPreempt: false } });
      return made.pod.key;
    });
    finish(run.settle());
    const left = keys.filter((key) => !run.placed.has(key));
    more += size - left.length;
    const [next] = left.flatMap((key) => run.pending.get(key) ?? run.notCreated.get(key) ?? []);
    if (next) return { namespace, kind, name, more, summary: next.reason };
  }
  return { namespace, kind, name, more, summary: `berth counts no further than ${MOST_PODS}.` };
}

/** A pod that runs has what webhooks gave it, so it is the better model, unless each replica has claims of its own. */
function subjectOf(found: FoundWorkload, api: ApiServer): Subject {
  const [newest] = found.pods.toSorted((a, b) => (b.createdAt ?? 0) - (a.createdAt ?? 0));
  const { object } = found;
  const hasOwnClaims = newest?.claims.some(({ name }) => name.includes(newest.name));
  if (newest && !hasOwnClaims)
    return { ...found, make: (name) => ({ pod: renamedPod(replacementOf(newest, timeOf(api.snapshot)), name) }) };
  if (!object?.template)
    throw new InputError(`berth was not given the template of ${workloadKey(found)}; pass its manifest with -f`);
  const factory = new PodFactory(object, object.template, api, { like: newest });
  return { ...found, make: (name, index) => factory.make(name, index) };
}

/** For a workload of the cluster, as KIND/NAME, or for each one in some manifests by itself. Nobody is preempted. */
export function capacity(opened: OpenedCluster, subject: string | Manifests, onProgress?: Progress): Capacity[] {
  const { namespace, warn } = opened;
  const newApi = (): ApiServer => new ApiServer(forkSnapshot(opened.snapshot), warn);
  if (typeof subject === 'string') {
    const found = findWorkload(subject, namespace, opened.snapshot);
    if (!found) throw new InputError('name the workload as KIND/NAME, such as deployment/web');
    if (found.kind === 'DaemonSet') throw new InputError(ONE_PER_NODE);
    const api = newApi();
    return [measure(subjectOf(found, api), api, opened, onProgress)];
  }
  return applyManifests(subject, newApi(), namespace).workloads.flatMap(({ workload }, index) => {
    const api = newApi();
    const manifest = applyManifests(subject, api, namespace).workloads[index];
    if (workload.kind === 'DaemonSet') warn(ONE_PER_NODE);
    if (!manifest || workload.kind === 'DaemonSet') return [];
    const pods = finish(api.snapshot.workloads.podsByOwner(api.snapshot.cluster)).get(workloadKey(workload)) ?? [];
    const factory = manifest.factory(diffOf(manifest, pods, api.snapshot, () => undefined).current[0]);
    return measure({ ...workload, make: (name, at) => factory.make(name, at) }, api, opened, onProgress);
  });
}

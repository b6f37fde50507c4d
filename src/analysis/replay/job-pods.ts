// Makes the pods of a replayed job.
import { Cluster } from '../../cluster/cache/cluster.ts';
import { keyOf } from '../../cluster/model/meta.ts';
import { type Pod, renamedPod } from '../../cluster/model/pods/pod.ts';
import { readPod } from '../../cluster/model/pods/read-pod.ts';
import type { Snapshot } from '../../cluster/snapshot/snapshot.ts';
import { NONE, increment, sortedByRank } from '../../util/collections.ts';
import { Field, type JsonObject } from '../../util/field.ts';
import type { TraceJob } from './trace.ts';

const JOB_LABEL = 'batch.kubernetes.io/controller-uid';
const USUAL_GPU = 'nvidia.com/gpu';

/** The extended resource that a trace's `gpus` stand for: the one that the nodes have most of. */
export function gpuResourceOf({ nodes }: Cluster): string {
  const totals = new Map<string, number>();
  for (const { allocatable } of nodes.all())
    for (const [name, amount] of allocatable.other) if (name.endsWith('/gpu')) increment(totals, name, amount);
  return sortedByRank([...totals], ([, total]) => [-total])[0]?.[0] ?? USUAL_GPU;
}

function specOf({ gpus, cpu, memory, topology, pods }: TraceJob, id: string, gpu: string): JsonObject {
  const requests = { cpu: `${cpu}m`, memory: String(Math.ceil(memory)), ...(gpus > 0 && { [gpu]: String(gpus) }) };
  const term = { labelSelector: { matchLabels: { [JOB_LABEL]: id } }, topologyKey: topology };
  return {
    containers: [{ name: 'main', resources: { requests } }],
    // Platforms taint their GPU nodes, and let in the pods that ask for a GPU.
    tolerations: gpus > 0 ? [{ key: gpu, operator: 'Exists' }] : [],
    affinity: topology && pods > 1 ? { podAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [term] } } : {},
  };
}

/** A job of one pod gets no owner or label of its own, so that those of one size are judged once. */
export function podsOfJob(
  job: TraceJob,
  id: string,
  gpu: string,
  schedulerName: string,
  { cluster, admission }: Snapshot,
): Pod[] {
  const { namespace, template, pods, deadline } = job;
  const spec = template?.at('spec').object() ?? specOf(job, id, gpu);
  const owner = { apiVersion: 'batch/v1', kind: 'Job', name: id, uid: id, controller: true };
  const given = template?.at('metadata').optional((metadata) => metadata.object());
  const labels = {
    ...(pods > 1 && { [JOB_LABEL]: id }),
    ...Object.fromEntries(template?.at('metadata').at('labels').textMap() ?? []),
  };
  const metadata = { ...given, name: id, namespace, labels, ownerReferences: pods > 1 ? [owner] : [] };
  const read = readPod(
    Field.root({ metadata, spec: { ...spec, nodeName: undefined, schedulingGates: undefined } }),
    cluster.features,
  );
  const pod: Pod = {
    ...read,
    schedulerName,
    priority: admission.priorityClasses.get(read.priorityClassName)?.value ?? job.priority,
    activeDeadlineSeconds: read.activeDeadlineSeconds ?? deadline,
    // The claims of a Job that has finished may be gone.
    claims: NONE,
    started: false,
  };
  const key = keyOf(namespace, id);
  if (pods > 1)
    cluster.set({ kind: 'Job', key, uid: id, name: id, namespace, resourceVersion: '', size: pods, selector: [] });
  return Array.from({ length: pods }, (_, index) => renamedPod(pod, `${id}-${index}`));
}

// The history that a cluster still has: its finished Jobs.
import { jobSize } from '../../cluster/model/groupings.ts';
import type { Snapshot } from '../../cluster/snapshot/snapshot.ts';
import { ownedBy } from '../../cluster/workloads/pod-group.ts';
import { compact, groupBy, smallest } from '../../util/collections.ts';
import { InputError } from '../../util/errors.ts';
import { Field } from '../../util/field.ts';
import { plural } from '../../util/text.ts';
import type { Trace, TraceJob } from './trace.ts';

function endOf(status: Field): number | undefined {
  const failed = status
    .at('conditions')
    .items()
    .find((each) => each.at('type').value === 'Failed');
  return status.at('completionTime').time() ?? failed?.at('lastTransitionTime').time();
}

export function finishedJobsOf({ cluster, finishedPods }: Snapshot): Trace {
  const podsByJob = groupBy(finishedPods.values(), (pod) => pod.controller && ownedBy(pod.namespace, pod.controller));
  let withoutPods = 0;
  const jobs = cluster.workloads.podSets().flatMap((podSet): TraceJob[] => {
    const { type, object, spec, template, createdAt, namespace, name } = podSet;
    const status = object.at('status');
    const [startedAt, endedAt] = [status.at('startTime').time(), endOf(status)];
    if (!type.isBuiltIn || !podSet.job || !template || !createdAt || !startedAt || !endedAt) return [];
    const pods = Math.max(1, jobSize(spec, Field.root({})));
    // A Job's own start is when its pods were made, so only they can tell how long it waited.
    const starts = compact((podsByJob.get(ownedBy(namespace, podSet)) ?? []).map(({ scheduledAt }) => scheduledAt));
    const wholeAt = starts.toSorted((a, b) => a - b)[pods - 1];
    if (wholeAt === undefined) withoutPods++;
    const deadline = spec.at('activeDeadlineSeconds').optional((seconds) => seconds.integer());
    const duration = Math.max(0, endedAt - (wholeAt ?? startedAt)) / 1000;
    return [
      {
        name,
        namespace,
        submit: createdAt / 1000,
        duration,
        deadline,
        pods,
        gpus: 0,
        cpu: 0,
        memory: 0,
        priority: 0,
        template,
      },
    ];
  });
  if (jobs.length === 0) throw new InputError('the cluster has no finished Job to replay; give a trace');
  const origin = smallest(jobs.map(({ submit }) => submit));
  return {
    jobs: jobs.map((job) => ({ ...job, submit: job.submit - origin })),
    warnings:
      withoutPods > 0 ? [`for ${plural(withoutPods, 'Job')} berth has no pods, so the run time includes the wait`] : [],
  };
}

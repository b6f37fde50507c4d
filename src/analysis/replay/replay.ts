// What a policy would have done to a history of jobs.
import { Cluster } from '../../cluster/cache/cluster.ts';
import type { Policy } from '../../scheduling/policy/policy.ts';
import { compact, sumOf } from '../../util/collections.ts';
import { finish } from '../../util/steps.ts';
import { quote } from '../../util/text.ts';
import { type OpenedCluster, schedulersOf } from '../opening/open.ts';
import { finishedJobsOf } from './finished-jobs.ts';
import { gpuResourceOf } from './job-pods.ts';
import { play, withoutJobs } from './play.ts';
import { type PolicyReplay, type ReplayReport, type Supply, summaryOf } from './report.ts';
import type { Trace } from './trace.ts';

export interface ReplayOptions {
  /** By default the finished Jobs that the cluster still has. */
  readonly trace?: Trace;
  /** A second policy, for the same jobs and nodes. */
  readonly compare?: Policy;
  /** Hears the part of the work that is done, from 0 to 1. */
  readonly onProgress?: (done: number) => void;
}

function supplyOf(cluster: Cluster): Supply {
  const gpuResource = gpuResourceOf(cluster);
  const nodes = cluster.nodes.all().filter(({ object }) => !object.unschedulable);
  const freeOf = (resource: string): number =>
    sumOf(nodes, (node) => Math.max(0, node.allocatableOf(resource) - node.requestedOf(resource)));
  return { gpuResource, gpus: freeOf(gpuResource), cpu: freeOf('cpu') };
}

/** It changes nothing. The cluster's own jobs are left out, and its other pods stay where they are. */
export function replay(opened: OpenedCluster, { trace, compare, onProgress }: ReplayOptions = {}): ReplayReport {
  const { warn } = opened;
  const { jobs, warnings } = trace ?? finishedJobsOf(opened.snapshot);
  warnings.forEach((warning) => warn(warning));
  const start = withoutJobs(opened.snapshot);
  const supply = supplyOf(start.cluster);
  if (supply.gpus === 0 && jobs.some(({ gpus }) => gpus > 0))
    warn(`the trace asks for GPUs, and no node has ${supply.gpuResource} free`);
  for (const label of new Set(compact(jobs.map(({ topology }) => topology))))
    if (start.cluster.nodes.topology(label).size === 0)
      warn(`the trace has the topology ${quote(label)}, and no node has that label`);
  const runs = compare ? 2 : 1;
  const under = (policy: Policy, run: number): PolicyReplay => {
    const report = (submitted: number): void => onProgress?.((run + submitted / jobs.length) / runs);
    return summaryOf(policy.source, finish(play(jobs, start, schedulersOf(opened, policy), warn, report)), supply);
  };
  const own = under(opened.policy, 0);
  return { ok: own.neverStarted.length === 0, ...own, compared: compare && under(compare, 1) };
}

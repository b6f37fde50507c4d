// Racks of GPU nodes, and jobs for them.
import type { JsonObject } from '../../src/util/field.ts';
import { Dice } from './dice.ts';
import { type Manifest, node, object, pod, podTerm, policy, required, times } from './objects.ts';

export const GPU = 'nvidia.com/gpu';

export function withFilters(filters: JsonObject, rest: JsonObject = {}): JsonObject {
  return { ...policy(), filters, ...rest };
}

export const GANG = withFilters({ Gang: true });

/** Nodes of eight GPUs, named a1, a2 and so on for the rack a. */
export function rack(name: string, count: number, labels: Readonly<Record<string, string>> = {}): Manifest[] {
  return times(count, (index) =>
    node(`${name}${index + 1}`, {
      cpu: '96',
      memory: '512Gi',
      capacity: { [GPU]: '8' },
      labels: { rack: name, ...labels },
    }),
  );
}

export function inOne(topologyKey: string, app: string): JsonObject {
  return { affinity: { podAffinity: required(podTerm(app, topologyKey)) } };
}

type Options = NonNullable<Parameters<typeof pod>[1]>;

/** The pod `train-0` has the label `app: train`. */
export function gpuPod(name: string, gpus: number, { labels, ...options }: Options = {}): Manifest {
  const [app] = name.split('-');
  const amounts = { [GPU]: String(gpus) };
  return pod(name, {
    labels: { app, ...labels },
    requests: { cpu: '1', ...amounts },
    limits: amounts,
    restartPolicy: 'Never',
    ...options,
  });
}

/** Pods that say in Kueue's words that they are one group. */
export function group(app: string, size: number, { annotations, ...options }: Options = {}, gpus = 8): Manifest[] {
  return times(size, (index) =>
    gpuPod(`${app}-${index}`, gpus, {
      labels: { 'kueue.x-k8s.io/pod-group-name': app },
      annotations: { 'kueue.x-k8s.io/pod-group-total-count': String(size), ...annotations },
      ...options,
    }),
  );
}

export function job(name: string, size: number, options: Options = {}, gpus = 8): Manifest {
  const { metadata, spec } = gpuPod(name, gpus, options);
  const template = { metadata: { labels: metadata.labels, annotations: metadata.annotations }, spec };
  return object('batch/v1', 'Job', name, {
    metadata: { namespace: 'default' },
    spec: { parallelism: size, completions: size, template },
  });
}

/** The pods beyond the nodes stay pending. */
export function placedOn(pods: readonly Manifest[], ...nodeNames: readonly string[]): Manifest[] {
  return pods.map((each, index) => ({ ...each, spec: { ...each.spec, nodeName: nodeNames[index] } }));
}

/** A trace as CSV, which keeps so many nodes nine tenths busy. Most jobs are small and short. */
export function history(seed: number, jobs: number, nodes: number): string {
  const dice = new Dice(seed);
  let submit = 0;
  const rows = times(jobs, (index) => {
    const gpus = dice.maybe(6, () => dice.pick(16, 16, 32, 64)) ?? dice.pick(1, 1, 1, 1, 2, 4, 8);
    const duration = Math.round(60 * 2 ** (dice.between(0, 1000) / 100));
    // A job takes 4.4 GPUs for 8,860 seconds on average.
    submit += Math.round((dice.between(0, 200) / 100) * ((4.4 * 8860) / (0.9 * 8 * nodes)));
    const [pods, each] = [Math.ceil(gpus / 8), Math.min(gpus, 8)];
    return [
      `job-${index}`,
      submit,
      duration,
      pods,
      each,
      8 * each,
      `${16 * each}Gi`,
      pods > 1 ? 'rack' : '',
      dice.pick('vision', 'speech'),
    ];
  });
  return `${['name,submit,duration,pods,gpus,cpu,memory,topology,namespace', ...rows].join('\n')}\n`;
}

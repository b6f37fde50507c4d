// How much of a GPU cluster each policy gets allocated, on a seeded workload of the project's own. Pods never leave, and
// they ask for 120% of the GPUs.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../test/support/berth.ts';
import { claimTemplate, deviceClass, exactly, slice } from '../test/support/device-objects.ts';
import { Dice } from '../test/support/dice.ts';
import { type Manifest, node, pod, policy, times } from '../test/support/objects.ts';
import { Scene } from '../test/support/scene.ts';

const SEEDS = [1, 2, 3];
const DEMAND = 1.2;
/** Until this part of the GPUs has been asked for, a job of 8 ought to find a node. */
const LARGE_JOBS_UNTIL = 0.9;
const GPU = 'nvidia.com/gpu';

const MACHINES = [
  { count: 60, gpus: 8, cpu: 128, memory: 1024 },
  { count: 60, gpus: 4, cpu: 48, memory: 384 },
  { count: 80, gpus: 1, cpu: 16, memory: 64 },
];
const TOTAL = MACHINES.reduce((sum, { count, gpus }) => sum + count * gpus, 0);

/** `share` is the percentage of each GPU that the pod needs. Where GPUs cannot be shared, it takes them whole. */
const JOBS = [
  { weight: 22, gpus: 0, share: 0, cpu: [4, 16], memory: [8, 64] },
  { weight: 18, gpus: 1, share: 25, cpu: [1, 4], memory: [4, 16] },
  { weight: 18, gpus: 1, share: 60, cpu: [2, 8], memory: [8, 32] },
  { weight: 30, gpus: 1, share: 100, cpu: [4, 16], memory: [16, 64] },
  { weight: 6, gpus: 2, share: 100, cpu: [8, 24], memory: [64, 128] },
  { weight: 4, gpus: 4, share: 100, cpu: [16, 48], memory: [128, 256] },
  { weight: 2, gpus: 8, share: 100, cpu: [64, 96], memory: [512, 768] },
] as const;

const POLICIES = {
  stock: undefined,
  MostAllocated: policy({
    scores: {
      MostAllocated: { rule: 'NodeResourcesFit', strategy: 'MostAllocated', resources: [{ name: GPU }], weight: 20 },
      DeviceAllocation: { weight: 20 },
    },
  }),
  Fragmentation: readFileSync(join(ROOT, 'examples/recipes/pack-gpus.yaml'), 'utf8'),
};

interface Arrival {
  readonly manifest: Manifest;
  readonly gpus: number;
  readonly isLarge: boolean;
}

function arrivals(seed: number, isShared: boolean): Arrival[] {
  const dice = new Dice(seed);
  const urn = JOBS.flatMap((job) => times(job.weight, () => job));
  const all: Arrival[] = [];
  for (let asked = 0; asked < DEMAND * TOTAL;) {
    const { gpus, share, cpu, memory } = dice.pick(...urn);
    const requests = { cpu: String(dice.pick(...cpu)), memory: `${dice.pick(...memory)}Gi` };
    const limits = gpus > 0 && !isShared ? { [GPU]: String(gpus) } : undefined;
    const resourceClaims =
      gpus > 0 && isShared ? [{ name: 'gpu', resourceClaimTemplateName: `${gpus}x${share}` }] : undefined;
    const taken = isShared ? (gpus * share) / 100 : gpus;
    asked += taken;
    all.push({
      manifest: pod(`p${all.length}`, { requests, limits, resourceClaims }),
      gpus: taken,
      isLarge: gpus === 8 && asked <= LARGE_JOBS_UNTIL * TOTAL,
    });
  }
  return all;
}

function clusterOf(isShared: boolean): Manifest[] {
  const card = { allowMultipleAllocations: true, capacity: { compute: { value: '100' } } };
  const machines = MACHINES.flatMap(({ count, gpus, cpu, memory }) =>
    times(count, (index) => {
      const [name, size] = [`g${gpus}-${index}`, { cpu: String(cpu), memory: `${memory}Gi` }];
      return isShared
        ? [
            node(name, size),
            slice(
              name,
              times(gpus, () => card),
            ),
          ]
        : [node(name, { ...size, capacity: { [GPU]: String(gpus) } })];
    }).flat(),
  );
  const templates = JOBS.map(({ gpus, share }) =>
    claimTemplate(`${gpus}x${share}`, {
      requests: [exactly('gpu', { count: gpus, capacity: { requests: { compute: String(share) } } })],
    }),
  );
  return [...machines, deviceClass('gpu'), ...templates];
}

function measure(rules: unknown, isShared: boolean): string {
  let [allocated, large, largePlaced] = [0, 0, 0];
  for (const seed of SEEDS) {
    const pods = arrivals(seed, isShared);
    const { placed } = new Scene(clusterOf(isShared), rules, { kubeVersion: '1.36' }).simulate(
      pods.map(({ manifest }) => manifest),
    );
    const names = new Set(placed.map(({ name }) => name));
    for (const { manifest, gpus, isLarge } of pods) {
      const isPlaced = Number(names.has(manifest.metadata.name));
      [allocated, large, largePlaced] = [
        allocated + isPlaced * gpus,
        large + Number(isLarge),
        largePlaced + isPlaced * Number(isLarge),
      ];
    }
  }
  return `${((100 * allocated) / (TOTAL * SEEDS.length)).toFixed(1)}% of GPUs allocated, ${largePlaced} of ${large} jobs of 8 GPUs placed`;
}

export function packing(): Promise<void> {
  for (const isShared of [false, true])
    for (const [name, rules] of Object.entries(POLICIES))
      console.log(`${isShared ? 'shared' : 'whole'} GPUs, ${name}: ${measure(rules, isShared)}`);
  return Promise.resolve();
}

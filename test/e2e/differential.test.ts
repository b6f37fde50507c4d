import { beforeAll, describe, expect, test } from 'vitest';
import { berth } from '../support/berth.ts';
import { Dice } from '../support/dice.ts';
import { EmbeddedBerth } from '../support/embedded-berth.ts';
import { policy } from '../support/objects.ts';
import { FAILED, Oracle, reasonsIn } from '../support/oracle.ts';
import { until } from '../support/processes.ts';
import { has } from '../support/programs.ts';
import { FIXTURES, randomCluster } from '../support/random-cluster.ts';
import { randomSettings } from '../support/random-config.ts';
import { SLICING_GATES, randomDevices, randomSlicedDevices, withRandomClaims } from '../support/random-devices.ts';
import { configWithBerth, stockConfig, verdictOn } from '../support/scheduler.ts';
import { HAS_DEVICES, useEmbeddedStage } from '../support/stage.ts';
import { claim } from '../support/storage-objects.ts';

const SEEDS = (process.env.SEEDS ?? '1,2,3').split(',').map(Number);
/** For the API server, kube-scheduler and berth alike. */
const GATES = process.env.FEATURE_GATES ? [`--feature-gates=${process.env.FEATURE_GATES}`] : [];
const SLICED_SEEDS = HAS_DEVICES ? (process.env.SLICED_SEEDS ?? '4').split(',').map(Number) : [];
const PROBES = 40;
const resources = [
  { name: 'cpu', weight: 2 },
  { name: 'ephemeral-storage', weight: 1 },
  { name: 'example.com/gpu', weight: 3 },
];
const shape = [
  { utilization: 10, score: 9 },
  { utilization: 60, score: 2 },
  { utilization: 90, score: 7 },
];
const balanced = { resources: ['cpu', 'memory', 'ephemeral-storage'].map((name) => ({ name, weight: 1 })) };

/** The same settings, as a policy's scores and as kube-scheduler's arguments. Other seeds get a random configuration. */
const SETTINGS = [
  { scores: {}, plugins: [] },
  {
    scores: { MostRequested: { resources }, NodeResourcesBalancedAllocation: balanced },
    plugins: [
      { name: 'NodeResourcesFit', args: { scoringStrategy: { type: 'MostAllocated', resources } } },
      { name: 'NodeResourcesBalancedAllocation', args: balanced },
    ],
  },
  {
    scores: { RequestedToCapacityRatio: { resources, shape }, InterPodAffinity: { hardPodAffinityWeight: 30 } },
    plugins: [
      {
        name: 'NodeResourcesFit',
        args: { scoringStrategy: { type: 'RequestedToCapacityRatio', resources, requestedToCapacityRatio: { shape } } },
      },
      { name: 'InterPodAffinity', args: { hardPodAffinityWeight: 30 } },
    ],
  },
];

function asJudgement({ nodes, summary }) {
  if (summary.includes('filter plugin')) return FAILED;
  const fitting = nodes.filter(({ fits }) => fits);
  const weighted = ({ scores }) =>
    Object.entries<{ score: number; weight: number }>(scores).map(([rule, { score, weight }]) => [
      rule,
      score * weight,
    ]);
  const scores = fitting.map((node) => [
    node.name,
    Object.fromEntries(weighted(node).filter(([, points]) => points !== 0)),
  ]);
  return {
    fits: fitting.map(({ name }) => name).toSorted(),
    reasons: reasonsIn(summary),
    unresolvable: nodes.filter(({ failures }) => failures[0]?.resolvable === false).length,
    scores: fitting.length > 1 ? Object.fromEntries(scores.filter(([, points]) => Object.keys(points).length > 0)) : {},
  };
}

const SUITES = [
  { devices: 'whole', seeds: SEEDS, gates: GATES, devicesOf: randomDevices },
  {
    devices: 'sliced',
    seeds: SLICED_SEEDS,
    gates: [...GATES, `--feature-gates=${SLICING_GATES}`],
    devicesOf: randomSlicedDevices,
  },
].filter(({ seeds }) => seeds.length > 0);

describe.skipIf(!has('kubernetes')).each(SUITES)(
  'beside the real kube-scheduler, with $devices devices',
  ({ seeds, gates, devicesOf }) => {
    // With device taints on, kube-scheduler waits for the alpha API of their rules.
    const stage = useEmbeddedStage(
      devicesOf === randomDevices ? gates : [...gates, '--runtime-config=resource.k8s.io/v1alpha3=true'],
    );
    beforeAll(() => stage.create(FIXTURES));

    /** With a gate, and with the claim that the ephemeral volume controller would make, mostly. */
    async function createProbe(manifest, index: number) {
      const pod = await stage.plane.create({
        ...manifest,
        spec: { ...manifest.spec, schedulingGates: [{ name: 'wait' }] },
      });
      const { name, uid } = pod.metadata;
      const template = manifest.spec.volumes.find(({ ephemeral }) => ephemeral)?.ephemeral.volumeClaimTemplate;
      const ownerReferences = index % 7 === 1 ? [] : [{ apiVersion: 'v1', kind: 'Pod', name, uid, controller: true }];
      if (template && index % 7 !== 0) await stage.create(claim(`${name}-scratch`, template.spec, { ownerReferences }));
      return pod;
    }

    test.each(seeds)(
      'seed %i: same nodes, reasons, resolvability and scores, live and from a snapshot',
      async (seed) => {
        const { plane } = stage;
        const { objects, probes } = randomCluster(seed, PROBES);
        const dice = new Dice(-seed);
        const { scores, plugins } = SETTINGS[seed % 6] ?? {};
        const settings = plugins ? { pluginConfig: plugins } : randomSettings(dice);
        const nodeNames = objects.filter(({ kind }) => kind === 'Node').map(({ metadata }) => metadata.name);
        await stage.create(objects, HAS_DEVICES ? devicesOf(dice, nodeNames) : []);
        const pods = await Promise.all(
          probes.map((probe) => (HAS_DEVICES ? withRandomClaims(dice, probe) : probe)).map(createProbe),
        );

        // The live berth reads the configuration as it is, and the other as `scheduler-config --mode decide` leaves it.
        const { extenders, ...profile } = plugins ? {} : settings;
        const base = { profiles: [profile], extenders };
        const argsWith = (name: string, config) => ['--scheduler-config', plane.scratch.write(name, config), ...GATES];
        const live = await stage.berth({
          policy: policy({ scores }),
          args: argsWith('stock.json', stockConfig(plane, base)),
        });
        const dump = plane.scratch.write(
          'dump.json',
          (await berth(['snapshot', '--kubeconfig', plane.kubeconfig])).stdout,
        );
        const deciding = argsWith('decide.yaml', configWithBerth(plane, { url: live.url, mode: 'decide' }, base));
        const offline = stage.keep(
          await EmbeddedBerth.start([
            '--snapshot',
            dump,
            '--policy',
            stage.writePolicy(policy({ scores })),
            ...deciding,
          ]),
        );
        const oracle = new Oracle(plane);
        await oracle.start(settings, gates);
        try {
          const nominees = async () => (await plane.pods()).filter(({ status }) => status?.nominatedNodeName);
          await until('a first try of the nominated pods', async () => (await nominees()).every(verdictOn));
          expect(await nominees()).toHaveLength(6);
          let unjudged = 0;
          for (const pod of pods) {
            const expected = await oracle.judge(pod);
            await plane.remove(pod);
            const answer = await live.call('explain', { pod });
            // kube-scheduler can lose count of a card's partitions, and berth says where that may happen.
            if (answer.notes.some(({ text }) => text.includes('partitions that overlap'))) {
              unjudged++;
              continue;
            }
            expect.soft(asJudgement(answer), pod.metadata.name).toEqual(expected);
            expect
              .soft(asJudgement(await offline.call('explain', { pod })), `${pod.metadata.name}, from the snapshot`)
              .toEqual(expected);
          }
          expect(unjudged).toBeLessThan(PROBES / 4);
        } finally {
          await oracle.stop();
        }
      },
    );
  },
);

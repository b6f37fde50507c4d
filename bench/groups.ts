// What a large group costs to place, and what a long history costs to replay.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, BerthServer, berth } from '../test/support/berth.ts';
import { GANG, group, history, inOne, rack } from '../test/support/jobs.ts';
import { ZONE, list, times } from '../test/support/objects.ts';
import { Scratch } from '../test/support/processes.ts';
import { NOW, Scene } from '../test/support/scene.ts';
import { readPod } from '../src/cluster/model/pods/read-pod.ts';
import { placeGroup } from '../src/scheduling/groups/search.ts';
import { Field } from '../src/util/field.ts';
import { finish } from '../src/util/steps.ts';
import { Timer, callFor, quantile } from './decisions.ts';
import { nodes, placedPod } from './fleet.ts';

const [NODES, MEMBERS, ROUNDS] = [5000, 256, 9];

function search(): void {
  const { snapshot, policy } = new Scene(
    [...nodes(NODES), ...times(10 * NODES, (index) => placedPod(index, NODES))],
    GANG,
  );
  const cases = {
    anywhere: {},
    'in one zone': inOne(ZONE, 'train'),
    'in the fewest racks': { annotations: { 'kueue.x-k8s.io/podset-preferred-topology': 'rack' } },
  };
  for (const [name, options] of Object.entries(cases)) {
    const runs = times(ROUNDS, (round) => {
      // Another size each round, so that nothing is remembered.
      const pods = group('train', MEMBERS, { ...options, requests: { cpu: `${20_000 + round}m` }, limits: {} });
      const members = pods.map((each) => ({ pod: readPod(Field.root(each)), profile: policy.fallback }));
      const steps: number[] = [];
      let last = performance.now();
      const outcome = finish(
        placeGroup({ members, placed: [], settings: { levels: [] } }, { cluster: snapshot.cluster, now: NOW }),
        () => {
          steps.push(performance.now() - last);
          last = performance.now();
        },
      );
      if (!('places' in outcome)) throw new Error(`the group does not fit ${name}`);
      return { total: steps.reduce((sum, each) => sum + each), longest: Math.max(...steps) };
    });
    const [total, longest] = (['total', 'longest'] as const).map((key) =>
      quantile(
        runs.map((run) => run[key]),
        0.5,
      ).toFixed(1),
    );
    console.log(`${MEMBERS} pods on ${NODES} nodes, ${name}: ${total} ms, in steps of at most ${longest} ms`);
  }
}

async function lonePods(): Promise<void> {
  const scratch = new Scratch();
  const flags = ['--snapshot', scratch.write('dump.json', list(nodes(NODES))), '--mode', 'decide'];
  const servers = [
    await BerthServer.start(flags),
    await BerthServer.start([...flags, '--policy', scratch.write('policy.json', GANG)]),
  ];
  const sides = servers.map(({ url }) => ({ timer: new Timer(url), samples: new Array<number>() }));
  for (let round = 0; round < 900; round++)
    for (const { timer, samples } of sides) samples.push(await timer.decide(callFor('plain', round, NODES)));
  const [without, withGang] = sides.map(({ samples }) => quantile(samples.slice(300), 0.5).toFixed(2));
  console.log(`a pod in no group: ${withGang} ms with Gang, and ${without} ms without`);
  await Promise.all(servers.map((server) => server.stop()));
}

async function replays(): Promise<void> {
  const scratch = new Scratch();
  const dump = scratch.write('nodes.json', list(times(6, (index) => rack(`r${index}-`, 16)).flat()));
  const recipe = scratch.write('train-gpus.yaml', readFileSync(join(ROOT, 'examples/recipes/train-gpus.yaml'), 'utf8'));
  for (const jobs of [5000, 50_000]) {
    const trace = scratch.write('jobs.csv', history(1, jobs, 96));
    for (const flags of [[], ['--policy', recipe]]) {
      const began = performance.now();
      const { stdout } = await berth(['replay', trace, '--snapshot', dump, ...flags]);
      console.log(
        `${((performance.now() - began) / 1000).toFixed(1)} s: ${stdout.split('\n')[0]?.replace(recipe, 'the recipe')}`,
      );
    }
  }
}

export async function groups(): Promise<void> {
  search();
  await lonePods();
  await replays();
}

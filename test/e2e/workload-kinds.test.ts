import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { berth } from '../support/berth.ts';
import { startControllers } from '../support/controllers.ts';
import { HOST, node, object, pod, policy, workload } from '../support/objects.ts';
import { run, until } from '../support/processes.ts';
import { has, program } from '../support/programs.ts';
import { useEmbeddedStage } from '../support/stage.ts';

describe.skipIf(!has('kubernetes'))('on a real API server', () => {
  const stage = useEmbeddedStage();
  const answer = async (...args) => JSON.parse((await berth([...args, '-o', 'json'])).stdout);

  test("a kind of the user's own is found under its own plural, and a snapshot keeps it without its secret", async () => {
    const { plane } = stage;
    const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
    const names = { kind: 'Index', plural: 'indices' };
    const spec = {
      group: 'example.com',
      scope: 'Namespaced',
      names,
      versions: [{ name: 'v2', served: true, storage: true, schema }],
    };
    const path = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';
    await plane.api(
      'POST',
      path,
      object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', 'indices.example.com', { spec }),
    );
    stage.keep({ stop: () => plane.api('DELETE', `${path}/indices.example.com`) });
    const template = { spec: pod('p', { cpu: '1', container: { env: [{ name: 'KEY', value: 'hunter2' }] } }).spec };
    const index = object('example.com/v2', 'Index', 'books', { spec: { size: 1, password: 'hunter2', pod: template } });
    await until('the kind', () => plane.api('POST', '/apis/example.com/v2/namespaces/default/indices', index));
    await stage.create(node('a'));

    const entry = {
      group: 'example.com',
      kind: 'Index',
      like: 'Deployment',
      podSets: [{ template: 'spec.pod', count: 'spec.size' }],
    };
    const live = [
      '--kubeconfig',
      plane.kubeconfig,
      '--policy',
      stage.writePolicy({ ...policy(), workloadKinds: [entry] }),
    ];
    await until('discovery', async () => (await berth(['capacity', 'index/books', ...live])).code === 0);
    const file = plane.scratch.write('kinds.json', '');
    await berth(['snapshot', file, ...live]);
    expect(readFileSync(file, 'utf8')).not.toContain('hunter2');
    for (const source of [live, ['--snapshot', file]])
      expect([await answer('capacity', 'index/books', ...source)].flat()).toMatchObject([{ kind: 'Index', more: 4 }]);
  });

  test('the commands that explain prints make the pod fit', async () => {
    stage.keep(startControllers(stage.plane));
    const spread = {
      maxSkew: 1,
      topologyKey: 'rack',
      whenUnsatisfiable: 'DoNotSchedule',
      labelSelector: { matchLabels: { app: 'web' } },
    };
    await stage.create(
      node('a', { taints: [{ key: 'team', value: 'x', effect: 'NoSchedule' }] }),
      workload(
        'Deployment',
        'web',
        1,
        { cpu: '5', nodeSelector: { [HOST]: 'gone' }, topologySpreadConstraints: [spread] },
        { strategy: { type: 'Recreate' } },
      ),
    );
    await stage.start({ policy: policy() });
    await until('the pod', async () => (await stage.plane.pods()).length > 0);
    const { stdout } = await berth(['explain', 'deploy/web', '--patches', '--kubeconfig', stage.plane.kubeconfig]);
    const commands = stdout.match(/kubectl patch .*/g);
    expect(commands).toHaveLength(4);
    const env = { KUBECONFIG: stage.plane.kubeconfig };
    for (const command of commands)
      expect(await run('sh', ['-c', command.replace('kubectl', program('kubectl'))], { env })).toMatchObject({
        code: 0,
      });
    expect(await until('a node', async () => Object.values(await stage.plane.placed())[0])).toBe('a');
  });
});

// The tables of what a simulation judges, and berth's own admission, against the real programs.
import { describe, expect, test } from 'vitest';
import { ADMISSION_PLUGINS, CONTROLLER_COVERAGE, LATER_PLUGINS } from '../../src/analysis/simulate/coverage.ts';
import { FIELD_COVERAGE, LATER_FIELDS, fieldsOf } from '../../src/cluster/model/field-coverage.ts';
import { openCluster, simulate } from '../../src/index.ts';
import { berth } from '../support/berth.ts';
import { collectionPath, objectPath } from '../support/control-plane.ts';
import { INVALID_MANIFESTS, POD_SECURITY_CASES, VALID_MANIFESTS } from '../support/invalid-manifests.ts';
import { list, node, object, pod, workload } from '../support/objects.ts';
import { run, until } from '../support/processes.ts';
import { hasProgram, program } from '../support/programs.ts';
import { running, withMetadata } from '../support/running.ts';
import { manifestsOf } from '../support/scene.ts';
import { useStage } from '../support/stage.ts';
import { startWebhook } from '../support/webhook.ts';

const namesIn = ({ modelled, unsupported, irrelevant }) => [
  ...Object.keys(modelled),
  ...Object.keys(unsupported),
  ...irrelevant,
];
const listedBy = async (name, pattern) => pattern.exec((await run(program(name), ['--help'])).stdout)[1].split(', ');

describe.skipIf(!hasProgram('kube-controller-manager'))('what a simulation judges', () => {
  const stage = useStage();
  const isAccepted = (manifest) =>
    stage.plane.api('POST', `${collectionPath(manifest)}?dryRun=All`, manifest).then(
      () => true,
      () => false,
    );

  test("covers every field of the API's schema", async () => {
    const groups = await Promise.all(
      ['api/v1', 'apis/apps/v1', 'apis/batch/v1'].map((path) => stage.plane.api('GET', `/openapi/v3/${path}`)),
    );
    const schemas = new Map(
      groups
        .flatMap(({ components }) => Object.entries(components.schemas))
        .map(([name, schema]) => [name.split('.').at(-1), schema]),
    );
    const real = Object.keys(FIELD_COVERAGE).flatMap((name) =>
      Object.keys(schemas.get(name).properties).map((key) => `${name}.${key}`),
    );
    const later = LATER_FIELDS.map((key) => `PodSpec.${key}`);
    expect(
      Object.keys(FIELD_COVERAGE)
        .flatMap((name) => fieldsOf(name).map((key) => `${name}.${key}`))
        .toSorted(),
    ).toEqual([...new Set<string>([...real, ...later])].toSorted());
  });

  test('covers every admission plugin that is on by default, and every controller', async () => {
    const plugins = await listedBy('kube-apiserver', /in addition to default enabled ones \((.*?)\)/);
    const controllers = await listedBy('kube-controller-manager', /All controllers: (.*)/);
    expect(new Set(namesIn(ADMISSION_PLUGINS))).toEqual(new Set([...plugins, ...LATER_PLUGINS]));
    expect(new Set(namesIn(CONTROLLER_COVERAGE).map((name) => `${name}-controller`))).toEqual(new Set(controllers));
  });

  test('the API server refuses the manifests that berth refuses, and takes those that it passes', async () => {
    const accepted = await Promise.all(
      INVALID_MANIFESTS.map(async ([field, manifest], row) => ((await isAccepted(manifest)) ? `${row} ${field}` : [])),
    );
    expect(accepted.flat()).toEqual([]);
    expect(await Promise.all(VALID_MANIFESTS.map(isAccepted))).not.toContain(false);
  });

  test.for(['baseline', 'restricted'])('the level %s admits the same pods', async (level) => {
    await stage.create(
      node('a'),
      object('v1', 'Namespace', level, { metadata: { labels: { 'pod-security.kubernetes.io/enforce': level } } }),
    );
    const pods = POD_SECURITY_CASES.map(([, options], row) => pod(`p${row}`, { ...options, namespace: level }));
    const real = await Promise.all(pods.map(async (each) => ((await isAccepted(each)) ? each.metadata.name : [])));
    const { placed } = simulate(await openCluster({ kubeconfig: stage.plane.kubeconfig }), {
      manifests: manifestsOf(pods),
    });
    expect(placed.map(({ name }) => name)).toEqual(real.flat());
  });

  describe('--admission server', () => {
    const web = (template = {}, rest = {}) => workload('Deployment', 'web', 2, { cpu: '1', ...template }, rest);
    async function ask(manifests, kubeconfig = stage.plane.kubeconfig, ...flags) {
      const files = manifests.length > 0 ? ['-f', stage.plane.scratch.write('app.json', list(manifests))] : [];
      const { code, stdout } = await berth([
        'simulate',
        '--admission',
        'server',
        '--kubeconfig',
        kubeconfig,
        '-o',
        'json',
        ...files,
        ...flags,
      ]);
      return { code, ...JSON.parse(stdout) };
    }

    test("has a webhook's and the API server's refusals, also for a drained pod's replacement, and stores nothing", async () => {
      await stage.create(
        node('a'),
        node('b'),
        running(workload('Deployment', 'old', 1, { container: { env: [{ name: 'BAD' }] } }), ['a']),
      );
      await startWebhook(stage, 'pods', (request) =>
        JSON.stringify(request.object.spec).includes('BAD') ? 'no BAD here' : undefined,
      );
      const typo = workload('Deployment', 'typo', 1, {
        container: { livenessProbe: { exec: { command: ['x'], interpreter: 'sh' } } },
      });
      expect(await ask([web(), typo], undefined, '--drain', 'a')).toMatchObject({
        code: 1,
        placed: [{ name: 'web-0' }, { name: 'web-1' }],
        refused: [{ name: 'typo', reason: expect.stringContaining('unknown field') }],
        notCreated: [{ name: 'old-h-0', reason: expect.stringContaining('no BAD here') }],
        unjudged: [],
      });
      expect([(await stage.plane.pods()).length, (await stage.plane.list('apps/v1', 'Deployment')).length]).toEqual([
        1, 1,
      ]);
    });

    test('judges itself what depends on the same apply, and keeps its own quota', async () => {
      const quota = object('v1', 'ResourceQuota', 'full', {
        spec: { hard: { pods: '2' } },
        status: { hard: { pods: '2' }, used: { pods: '2' } },
      });
      const recreate = { strategy: { type: 'Recreate' } };
      await stage.create(node('a'), running(web({}, recreate), ['a', 'a']), quota);
      await until('the quota to refuse a pod', async () => !(await isAccepted(pod('probe'))));
      const fresh = [object('v1', 'Namespace', 'fresh'), workload('Deployment', 'api', 1, { namespace: 'fresh' })];
      expect(await ask([web({ cpu: '1500m' }, recreate), ...fresh])).toMatchObject({ code: 0, placed: { length: 3 } });
    });

    test("removes what Helm's last release had, and keeps what was patched in", async () => {
      const selecting = web({ nodeSelector: { pool: 'gone' } });
      await stage.create(node('t', { taints: [{ key: 'team', effect: 'NoSchedule' }] }));
      await stage.plane.api(
        'POST',
        `${collectionPath(selecting)}?fieldManager=helm`,
        withMetadata(selecting, { labels: { chart: '1' } }),
      );
      await stage.plane.api('PATCH', objectPath(selecting), {
        spec: { template: { spec: { tolerations: [{ operator: 'Exists' }] } } },
      });
      expect(await ask([web()])).toMatchObject({ code: 0, placed: { length: 2 } });
      expect(
        simulate(await openCluster({ kubeconfig: stage.plane.kubeconfig }), { manifests: manifestsOf([web()]) }).placed,
      ).toHaveLength(2);
    });

    test('takes a missing right for no refusal', async () => {
      await stage.create(node('a'));
      const token = await stage.plane.tokenFor('only-reads', [
        { apiGroups: ['*'], resources: ['*'], verbs: ['get', 'list'] },
      ]);
      const { code, refused, unjudged } = await ask([web()], stage.plane.kubeconfigFor({ token }));
      expect([code, refused, unjudged[0]]).toEqual([
        2,
        [],
        expect.stringMatching(/needs the rights of a real apply.*cannot create resource "deployments"/),
      ]);
    });
  });
});

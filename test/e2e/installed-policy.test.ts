// Which ConfigMap `explain` takes for the installed policy.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { ROOT, berth } from '../support/berth.ts';
import { FaultProxy } from '../support/fault-proxy.ts';
import { render } from '../support/helm.ts';
import { type Manifest, node, object, pod, policy } from '../support/objects.ts';
import { freePort, inParallel } from '../support/processes.ts';
import { has } from '../support/programs.ts';
import { useStage } from '../support/stage.ts';

const labelled = (name: string, namespace: string, rules) =>
  object('v1', 'ConfigMap', name, {
    metadata: { namespace, labels: { 'berth/policy': 'true' } },
    data: { 'policy.yaml': JSON.stringify(rules) },
  });

describe.skipIf(!has('kubernetes') || !has('helm'))('the installed policy', () => {
  const stage = useStage();
  const role = parse(readFileSync(join(ROOT, 'examples/read-only-role.yaml'), 'utf8'));
  let reader: string;

  beforeAll(async () => {
    await stage.create(['berth', 'tenant'].map((name) => object('v1', 'Namespace', name)));
    // It copies the name, too.
    await stage.create(labelled('berth-policy', 'tenant', policy({ name: 'forged' })));
    reader = stage.plane.kubeconfigFor({ token: await stage.plane.tokenFor('reader', role.rules) });
  });

  async function install(values, ...more: Manifest[]) {
    const kinds = ['ConfigMap', 'PriorityClass', 'ClusterRoleBinding'];
    const objects = [...(await render(values)).filter(({ kind }) => kinds.includes(kind)), ...more];
    await stage.create(objects);
    onTestFinished(() => inParallel(objects, 4, (each) => stage.plane.remove(each)));
  }

  async function explain(kubeconfig = reader) {
    await stage.create(node('a'), pod('p'));
    return berth(['explain', 'p', '--kubeconfig', kubeconfig]);
  }

  test("a tenant's ConfigMap does not pass for it", async () => {
    expect(await explain()).toEqual({
      code: 0,
      stderr: '',
      stdout: expect.stringContaining('Policy: built-in default'),
    });
  });

  const ownBinding = object('rbac.authorization.k8s.io/v1', 'ClusterRoleBinding', 'mine', {
    roleRef: { kind: 'ClusterRole', name: 'system:kube-scheduler' },
    subjects: [{ kind: 'ServiceAccount', name: 'berth', namespace: 'berth' }],
  });
  test.for([
    ['its own name', {}, [labelled('second', 'berth', policy({ name: 'forged' }))]],
    ['its PriorityClass', { rbac: { create: false } }, []],
    ['its binding', { priorityClassName: 'urgent' }, []],
    ["the user's own binding", { priorityClassName: 'urgent', rbac: { create: false } }, [ownBinding]],
  ] as const)('is found with the documented rights, by %s', async ([, values, more]) => {
    await install({ ...values, policy: policy({ name: 'installed' }) }, ...more);
    const { code, stdout, stderr } = await explain();
    expect([code, stderr]).toEqual([0, '']);
    expect(stdout).toMatch(
      /Policy: ConfigMap berth\/berth-policy.*\nNote: Its schedulerName is default-scheduler, not berth/,
    );
    await stage.create(pod('ours', { schedulerName: 'berth' }));
    expect((await berth(['explain', 'ours', '--kubeconfig', reader])).stdout).toContain(
      'Policy: ConfigMap berth/berth-policy; profile: installed\n',
    );
  });

  test('that a rebalance may not read makes it warn that it may not share the Lease of the CronJob', async () => {
    await install({ rebalance: { enabled: true } });
    const rules = role.rules.filter(({ resources }) => !resources.includes('configmaps'));
    const kubeconfig = stage.plane.kubeconfigFor({ token: await stage.plane.tokenFor('blind', rules) });
    const ownPolicy = stage.plane.scratch.write('own.yaml', policy());
    const { stderr } = await berth(['rebalance', '--apply', '--policy', ownPolicy, '--kubeconfig', kubeconfig]);
    expect(stderr).toMatch(/warning: .*cannot tell which Lease.*--lease-namespace/);
  });

  test('goes into a snapshot, without its addresses', async () => {
    const nodeLoad = { prometheus: { url: 'http://secret.example:9090' } };
    await install({ policy: { ...policy({ filters: { Expression: { expression: 'false' } } }), nodeLoad } });
    await stage.create(node('a'), pod('p', { schedulerName: 'berth' }), pod('other'));
    const { stdout } = await berth(['snapshot', '--kubeconfig', reader]);
    const answer = await berth([
      'simulate',
      '--snapshot',
      stage.plane.scratch.write('snapshot.json', stdout),
      '-o',
      'json',
    ]);
    expect([answer.code, stdout.includes('secret.example')]).toEqual([1, false]);
    expect(JSON.parse(answer.stdout)).toMatchObject({ placed: [{ name: 'other' }], pending: [{ name: 'p' }] });
  });

  test('cannot make the command read a file or call an address', async () => {
    const [heard, port] = [[], await freePort()];
    const server = createServer((request, response) => response.end(String(heard.push(request.url)))).listen(
      port,
      '127.0.0.1',
    );
    onTestFinished(() => void server.close());
    const prometheus = {
      url: `http://127.0.0.1:${port}`,
      bearerTokenFile: stage.plane.scratch.write('private', 'secret'),
    };
    await install({ policy: { ...policy({ scores: { NodeLoad: true } }), nodeLoad: { prometheus } } });
    const { code, stderr } = await explain();
    expect([code, heard, stderr]).toEqual([0, [], expect.stringContaining('NodeLoad is neutral')]);
  });

  test('is found through an API server that answers 429', async () => {
    await install({});
    const proxy = await FaultProxy.start(stage.plane);
    const throttle = (call) => call.refuse(429, 'Too many requests', { 'retry-after': '1' });
    const faults = ['pods', 'configmaps'].map((kind) =>
      proxy.on(({ url }) => url.pathname.endsWith(kind), throttle, 1),
    );
    expect(await explain(proxy.kubeconfig)).toMatchObject({
      code: 0,
      stdout: expect.stringContaining('berth/berth-policy'),
    });
    expect(faults.map(({ calls }) => calls.length)).toEqual([1, 1]);
  });
});

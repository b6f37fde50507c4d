// `berth ui`, in Chromium, on a real API server and on a dump.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { request } from 'undici';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { BERTH, ROOT, berth, withTiming } from '../support/berth.ts';
import { expectText, useBrowser } from '../support/browser.ts';
import { FaultProxy } from '../support/fault-proxy.ts';
import { node, object, pod, policy, workload } from '../support/objects.ts';
import { Child, freePort, until } from '../support/processes.ts';
import { has } from '../support/programs.ts';
import { useStage } from '../support/stage.ts';

const { rules: LIST } = parse(readFileSync(join(ROOT, 'examples/read-only-role.yaml'), 'utf8'));
const WATCH = LIST.map((rule) => ({ ...rule, verbs: ['list', 'watch'] }));

describe.skipIf(!has('chromium') || !has('kubernetes'))('berth ui', () => {
  const stage = useStage();
  const open = useBrowser();

  async function start(...args: string[]) {
    const child = stage.keep(
      new Child(process.execPath, [BERTH, 'ui', '--port', '0', ...args], withTiming({ staleMs: 2000 })),
    );
    const url = await until('the address', () => /The page is at (\S+)\/ui/.exec(child.lines.join())?.[1], 60);
    return { child, url };
  }

  test.for([
    ['list', LIST, /^Read \S+ ago/],
    ['watch', WATCH, /^Live/],
  ] as const)('follows the cluster with the right to %s, and judges workloads', async ([name, rules, status]) => {
    const quota = object('v1', 'ResourceQuota', 'none', {
      metadata: { namespace: 'default' },
      spec: { hard: { 'requests.cpu': '10' } },
      status: { hard: { 'requests.cpu': '10' }, used: { 'requests.cpu': '6' } },
    });
    await stage.create(node('small'), pod('big', { cpu: '6' }));
    const { url } = await start(
      '--kubeconfig',
      stage.plane.kubeconfigFor({ token: await stage.plane.tokenFor(name, rules) }),
    );
    const { page, panel } = await open(url);
    await expectText(page.locator('.status'), status);
    await expectText(panel('Pending pods'), /default\/big.*0\/1 nodes are available/);
    await expectText(panel('Recent decisions'), 'Only the page of berth serve');
    await stage.create(node('large', { cpu: '8' }), quota, workload('Deployment', 'api', 2, { cpu: '5' }));
    await expectText(
      panel('Pending pods'),
      /1\/2 nodes are available.*Deployment default\/api 2 pods cannot be created: .*ResourceQuota none/,
    );
  });

  test('lists again before it answers, if no page has been open', async () => {
    const { url } = await start('--kubeconfig', stage.plane.kubeconfig);
    await stage.create(workload('Deployment', 'api', 2, { priorityClassName: 'gone' }));
    await sleep(6500);
    const { groups } = await (await request(`${url}/ui/pending`)).body.json();
    expect(groups).toMatchObject([{ owner: 'Deployment default/api', notCreated: 2 }]);
  });

  test('says since when it is cut off from the API server, and recovers', async () => {
    await stage.create(node('n'), pod('p'));
    const proxy = await FaultProxy.start(stage.plane);
    const { url } = await start('--kubeconfig', proxy.kubeconfig);
    const { page } = await open(url, '#pod=p');
    await expectText(page.getByRole('main'), 'It fits');
    const outage = proxy.on(
      () => true,
      (call) => call.refuse(500, 'etcd is down'),
    );
    proxy.cut(() => true);
    await expectText(page.getByRole('alert'), /not in step with the cluster: .*etcd is down.* The data is \d+s old/);
    await expectText(page.getByRole('main'), /This is from \S+ ago\. It fits/);
    outage.lift();
    await expectText(page.locator('.status'), /^Live/);
    await expectText(page.getByRole('main'), /^Pod p It fits/);
  });

  test('stops saying Live within seconds when the API server hangs, and counts from its last answer', async () => {
    const proxy = await FaultProxy.start(stage.plane);
    const { url } = await start('--kubeconfig', proxy.kubeconfig);
    const { page } = await open(url);
    await expectText(page.locator('.status'), /^Live/);
    const hang = proxy.on(
      () => true,
      () => undefined,
    );
    const { at } = await hang.struck();
    await expectText(page.locator('.status'), /^Read \d+s ago/);
    const askedAt = Date.now();
    const { ageMs } = await (await request(`${url}/ui/status`)).body.json();
    expect([askedAt - at < 15_000, ageMs >= askedAt - at]).toEqual([true, true]);
  });

  test.for([
    ['list', LIST],
    ['watch', WATCH],
  ] as const)(
    'with the right to %s, every view answers while the API server hangs, and its age moves nothing',
    async ([name, rules]) => {
      const running = { status: { phase: 'Running' } };
      await stage.create(['a', 'b', 'c'].map((each) => node(each, { labels: { pool: 'work' } })));
      await stage.create(pod('bare', { nodeName: 'a', ...running }), pod('other', { nodeName: 'b', ...running }));
      const ready = { status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] } };
      await stage.create(pod('web-0', { nodeName: 'a', owner: 'web', ...ready }));
      await stage.create(pod('web-1', { nodeName: 'c', owner: 'web', ...ready }));
      const proxy = await FaultProxy.start(stage.plane);
      const token = await stage.plane.tokenFor(`hung-${name}`, rules);
      const { url } = await start('--kubeconfig', stage.plane.kubeconfigFor({ token }, proxy.url));
      proxy.on(
        () => true,
        () => undefined,
      );
      const { page, panel } = await open(url, '#view=cost');
      await expectText(
        panel('Savings'),
        /1 of 3 nodes can be freed today.*berth rebalance -A --free-nodes --cordon .*--kubeconfig/,
      );
      await expectText(panel('Pools'), /work 3 nodes/);
      const top = async () => (await panel('Savings').boundingBox()).y - (await page.getByRole('main').boundingBox()).y;
      const before = await top();
      await expectText(page.locator('.age'), /This is from \S+ ago/);
      expect(await top()).toBe(before);
      await panel('In the way').getByRole('link', { name: 'default/bare' }).click();
      await expectText(page.getByRole('main'), /is bound to a.*There is no record of why/);
      await page.goto(`${url}/ui#node=a`);
      await expectText(panel('If it were drained'), /This is from \S+ ago.*Lost \(1\)/);
      await page.goto(`${url}/ui#pod=gone`);
      await expectText(page.getByRole('main'), 'there is no pod default/gone');
    },
  );

  test('stays Live through 90 s of quiet, and gives the true age through 90 s of a hang', async () => {
    const proxy = await FaultProxy.start(stage.plane);
    const follow = async (kubeconfig) => {
      const child = stage.keep(new Child(process.execPath, [BERTH, 'ui', '--port', '0', '--kubeconfig', kubeconfig]));
      const url = await until('the address', () => /The page is at (\S+)\/ui/.exec(child.lines.join())?.[1], 60);
      const { page } = await open(url, '#view=none');
      await expectText(page.locator('.status'), /^Live/);
      return page;
    };
    const [quiet, hung] = await Promise.all([stage.plane.kubeconfig, proxy.kubeconfig].map(follow));
    // The watches have now been silent for longer than the hang will have lasted.
    await sleep(8000);
    const hang = proxy.on(
      () => true,
      () => undefined,
    );
    const { at } = await hang.struck();
    const seen = [];
    for (; Date.now() - at < 90_000; await sleep(400)) {
      const [calm, status, banner] = await Promise.all(
        [quiet.locator('.status'), hung.locator('.status'), hung.getByRole('alert')].map((each) => each.innerText()),
      );
      const [, minutes = 0, seconds = 0] = /^Read (?:(\d+)m)?(?:(\d+)s)? ago/.exec(status) ?? [];
      seen.push({ after: (Date.now() - at) / 1000, calm, age: 60 * Number(minutes) + Number(seconds), banner });
    }
    expect(seen.filter(({ calm }) => !calm.startsWith('Live'))).toEqual([]);
    const late = seen.filter(({ after }) => after > 15);
    expect(
      late.filter(({ after, age, banner }) => Math.abs(age - after) > 6 || !banner.includes('not in step')),
    ).toEqual([]);
  });

  test("says what it cannot judge without the right to list claims, with kube-scheduler's message", async () => {
    const message = 'persistentvolumeclaim "data" not found';
    const conditions = [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message }];
    const volumes = [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }];
    await stage.create(node('n'), pod('db', { volumes, status: { conditions } }));
    const token = await stage.plane.tokenFor('no-claims', [
      { apiGroups: [''], resources: ['nodes', 'pods'], verbs: ['list'] },
    ]);
    const { url } = await start('--kubeconfig', stage.plane.kubeconfigFor({ token }));
    const { page, panel } = await open(url, '#pod=db');
    await expectText(panel('What it waits for'), /"data" not found.*given no PersistentVolumeClaim objects/);
    expect(await page.locator('.headline').innerText()).toBe(
      'It is unschedulable, for a cause that berth cannot judge',
    );
    await page.goto(`${url}/ui#view=pending`);
    await expectText(page.getByRole('main'), /cannot judge this pod's volumes.*"data" not found/);
  });

  test('folds many warnings', async () => {
    const { plane } = stage;
    const rules = [{ apiGroups: [''], resources: ['nodes', 'pods'], verbs: ['list'] }];
    const { url } = await start('--kubeconfig', plane.kubeconfigFor({ token: await plane.tokenFor('few', rules) }));
    const { page } = await open(url);
    await page.getByText(/\d\d more warnings/).waitFor();
    expect((await page.getByRole('main').boundingBox()).y).toBeLessThan(200);
  });

  test('serves a snapshot with its time, on loopback, and has no verbs', async () => {
    await stage.create(node('n'), pod('p', { cpu: '9' }));
    const { stdout } = await berth(['snapshot', '--kubeconfig', stage.plane.kubeconfig]);
    const takenAt = /takenAt"?: ?['"]?([\d-]+)T([\d:]+)/.exec(stdout).slice(1).join(' ');
    const { child, url } = await start(
      '--snapshot',
      stage.plane.scratch.write('dump', stdout),
      '--policy',
      stage.writePolicy(policy()),
    );
    const { page, panel } = await open(url);
    await expectText(page.locator('.status'), `Snapshot from ${takenAt} UTC`);
    await expectText(panel('Pending pods'), 'Insufficient cpu');
    stage.writePolicy('profiles: [');
    await expectText(page.getByRole('alert'), /The policy is broken.*policy.yaml:1/);

    const statusOf = async (path, options = {}) => (await request(url + path, options)).statusCode;
    for (const verb of ['filter', 'prioritize', 'bind', 'preempt', 'explain'])
      expect(await statusOf(`/${verb}`, { method: 'POST' })).toBe(404);
    expect([
      url.split(':')[1],
      await statusOf('/'),
      await statusOf('/ui', { headers: { host: 'evil.example' } }),
    ]).toEqual(['//127.0.0.1', 302, 403]);
    expect(await child.stop('SIGINT')).toBe(0);
  });

  test('ends with the cause if it cannot read the cluster', async () => {
    const { plane } = stage;
    const failures = [
      [plane.kubeconfigFor({ token: 'wrong' }), 'does not accept the credentials'],
      [plane.kubeconfigFor({ token: await plane.tokenFor('nobody', []) }), 'missing permission: grant list on nodes'],
      [plane.kubeconfigFor({ token: 'any' }, `https://127.0.0.1:${await freePort()}`), 'ECONNREFUSED'],
    ];
    for (const [kubeconfig, cause] of failures)
      expect(await berth(['ui', '--port', '0', '--kubeconfig', kubeconfig])).toMatchObject({
        code: 2,
        stderr: expect.stringContaining(cause),
      });
  });
});

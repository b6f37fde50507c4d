// The page of `berth serve`, in Chromium, beside a real API server and kube-scheduler.
import { request } from 'undici';
import { describe, expect, test } from 'vitest';
import { SOON, expectText, useBrowser } from '../support/browser.ts';
import { allocatedClaim, slice } from '../support/device-objects.ts';
import { ZONE, budget, node, pod, podTerm, policy, priorityClass, required, times } from '../support/objects.ts';
import { has } from '../support/programs.ts';
import { HAS_DEVICES, useStage } from '../support/stage.ts';

const link = (within, name) => within.getByRole('link', { name, exact: true });

describe.skipIf(!has('chromium') || !has('kubernetes'))('the page', () => {
  const stage = useStage();
  const open = useBrowser();

  test('follows a pod from missing to pending to bound, and tells then from now', async () => {
    await stage.create(node('small', { cpu: '1' }));
    const server = await stage.start({ policy: policy({ name: 'services' }) });
    const { page, panel } = await open(server.url, '#pod=default%2Fweb');
    const main = page.getByRole('main');
    await expectText(main, 'there is no pod default/web');
    await stage.create(pod('web', { cpu: '2' }));
    await expectText(main, 'It does not fit');
    expect(await main.innerText()).not.toContain('there is no pod');

    await stage.create(node('large'));
    await expectText(main, 'It is bound to large');
    await stage.create(node('huge', { cpu: '64' }), pod('second', { cpu: '100m' }));
    await expectText(panel('How it would fare now'), 'Its node still fits, and 1 node would score better.');
    await expectText(
      panel('Why it went there'),
      /bound to large \S+ ago\. .*profile services\. It was the only node that fit: NodeResourcesFit refused 1 node\./,
    );

    await stage.settle(2);
    await stage.create(pod('third'));
    await stage.settle(3);
    const third = (await stage.plane.pods()).find(({ metadata }) => metadata.name === 'third');
    const { total, runnerUp } = JSON.parse(third.metadata.annotations['berth/placement']);
    await page.goto(`${server.url}/ui#pod=third`);
    await expectText(
      panel('Why it went there'),
      new RegExp(`It beat ${runnerUp.node} by \\d+ points, ${total} against ${runnerUp.total}, on NodeResourcesFit`),
    );
    expect(await main.innerText()).not.toContain('{');
    await stage.plane.api('PATCH', '/api/v1/namespaces/default/pods/third/status', { status: { phase: 'Succeeded' } });
    await expectText(main, /It has finished.*Why it went there.*It beat/);
  });

  test('gives kube-scheduler time to try again before it says that it disagrees', async () => {
    const conditions = [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }];
    await stage.create(node('n'), pod('web-0', { owner: 'web', status: { conditions } }));
    const { page } = await open((await stage.berth()).url);
    await page.clock.install();
    await page.getByLabel('Pod', { exact: true }).fill('replicaset/web');
    await page.keyboard.press('Enter');
    await expectText(page.locator('.headline'), 'It fits now, and waits for kube-scheduler to try again');
    await page.clock.runFor(12_000);
    await expectText(page.locator('.headline'), 'kube-scheduler disagrees');
  });

  test('says what a pod waits for, never shows one answer under another name, and goes back', async () => {
    await stage.create(
      node('n'),
      pod('gated', { schedulingGates: [{ name: 'example.com/quota' }] }),
      pod('foreign', { schedulerName: 'volcano' }),
    );
    const server = await stage.startWithConfig();
    const { page, panel } = await open(server.url);
    const main = page.getByRole('main');
    await expectText(panel('Pending pods'), /schedulerName is volcano/);
    await link(page, 'gated').click();
    await expectText(page.locator('.headline.bad'), 'It is held up');
    await expectText(panel('What it waits for'), 'example.com/quota');

    const held = [];
    await page.route('**/ui/pod?name=*foreign', (route) => void held.push(route), { times: 1 });
    await page.getByLabel('Pod', { exact: true }).fill('default/foreign');
    await page.keyboard.press('Enter');
    await expectText(main, /^Pod default\/foreign Loading…$/);
    await expect.poll(() => held.length, SOON).toBe(1);
    await held[0].continue();
    await expectText(page.locator('.headline.unsure'), 'waits for another scheduler');
    await expectText(panel('What it waits for'), 'Its schedulerName is volcano');

    await page.goBack();
    await expectText(main, 'It is held up');
    await page.goBack();
    await expectText(panel('Nodes'), '1 node, shaded by');
  });

  test('warns within seconds of a stopped berth, with the age of the data, and of a broken policy', async () => {
    await stage.create(node('n'));
    const server = await stage.berth({ policy: policy() });
    const { page } = await open(server.url);
    const [alert, status] = [page.getByRole('alert'), page.locator('.status')];
    await expectText(status, /^Live/);
    server.child.signal('SIGSTOP');
    await expect
      .poll(() => alert.innerText(), { timeout: 10_000 })
      .toMatch(/berth does not answer\. The data is \d+s old/);
    expect(await status.innerText()).not.toContain('Live');
    server.child.signal('SIGCONT');
    await expectText(status, /^Live/);

    stage.writePolicy(policy({ filters: { MaxPodsPerDomian: {} } }));
    await expectText(alert, /The policy is broken.*MaxPodsPerDomian/);
    stage.writePolicy(policy());
    await expectText(alert, /^$/);
  });

  test('groups pending pods by workload and cause, and finds each of over 100', async () => {
    const replicas = (owner, count, rest) => times(count, (index) => pod(`${owner}-${index}`, { owner, ...rest }));
    await stage.create(
      node('n'),
      replicas('train', 120, { cpu: '8' }),
      replicas('store', 2, { nodeSelector: { disk: 'ssd' } }),
    );
    await stage.create(
      pod('store-big', { owner: 'store', memory: '99Gi' }),
      pod('train-last', { owner: 'train', cpu: '8' }),
    );
    const server = await stage.berth();
    const { page, panel } = await open(server.url, '#view=pending', { viewport: { width: 700, height: 300 } });
    const pending = panel('Pending pods');
    await expectText(
      pending,
      /124 pending pods, in 3 groups\. ReplicaSet default\/train 121 pods.*Insufficient cpu.*store 2 pods.*selector.*store 1 pod.*Insufficient memory/,
    );
    await pending.getByRole('button', { name: 'Show 118 more' }).click();
    await expect.poll(() => pending.getByRole('link').count(), SOON).toBe(124);

    await link(pending, 'train-99').scrollIntoViewIfNeeded();
    await page.mouse.wheel(0, 100);
    const scrollY = () => page.evaluate('scrollY');
    await expect.poll(scrollY, SOON).toBeGreaterThan(50);
    await link(pending, 'train-99').hover();
    const left = await scrollY();
    await link(pending, 'train-99').click();
    await expectText(page.getByRole('main'), 'It does not fit');
    await page.goBack();
    await expect.poll(() => pending.getByRole('link').count(), SOON).toBe(124);
    await expect.poll(scrollY, SOON).toBe(left);

    await page.getByRole('searchbox').fill('store MEMORY');
    await expectText(pending, /1 of 124 pending pods, in 1 group.*store-big/);
    await page.getByRole('searchbox').fill('disk');
    await expectText(pending, /2 of 124 pending pods, in 1 group.*disk.*store-0/);
    await page.getByRole('searchbox').fill('n-last');
    await page.reload();
    await link(pending, 'train-last').click();
    await expectText(page.getByRole('main'), /^Pod default\/train-last It does not fit/);
  });

  test('sorts and filters nodes, and keeps the focus and the line of figures through a refresh', async () => {
    const labelled = (name, zone, pool, rest = {}) =>
      node(name, { labels: { [ZONE]: zone, 'karpenter.sh/nodepool': pool }, ...rest });
    const on = (nodeName, cpu, name = `on-${nodeName}`) => pod(name, { nodeName, cpu });
    await stage.create(labelled('a1', 'a', 'web'), labelled('a2', 'a', 'web'), labelled('b1', 'b', 'web'));
    await stage.create(
      labelled('b2', 'b', 'gpu', { capacity: { 'example.com/gpu': '2' } }),
      on('a2', '1'),
      on('b1', '3'),
    );
    const server = await stage.berth();
    const { page } = await open(server.url, '#view=nodes');
    const listed = page.locator('td:first-child');
    const choose = (label, value) => page.getByLabel(label, { exact: true }).selectOption(value);
    await expectText(listed, /^a1 a2 b1 b2$/);
    const conditions = [{ type: 'DiskPressure', status: 'True' }];
    await stage.plane.api('PATCH', '/api/v1/nodes/b2/status', { status: { conditions } });
    await expectText(page.getByRole('row', { name: 'b2' }), 'DiskPressure');
    for (const [label, value, expected] of [
      ['Fullness', '50', /^b1$/],
      ['Zone', 'a', /^a1 a2$/],
      ['Pool', 'gpu', /^b2$/],
      ['Resource', 'example.com/gpu', /^b2$/],
    ] as const) {
      await choose(label, value);
      await expectText(listed, expected);
      await choose(label, { index: 0 });
    }
    await choose('Sort by', 'fullest');
    // As in browsers that cannot move an element without taking the focus from it.
    await page.addInitScript('delete Element.prototype.moveBefore');
    await page.reload();
    await expectText(listed, /^b1 a2 a1 b2$/);

    // Each of the two cells is overtaken once, as either may be the one that is moved.
    const focused = () => page.evaluate('document.activeElement.dataset.node');
    await page.locator('[data-node=a2]').focus();
    await page.keyboard.press('ArrowRight');
    await expectText(page.locator('.pointed'), 'a1: cpu 0%');
    await stage.create(on('a1', '2'));
    await expectText(listed, /^b1 a1 a2 b2$/);
    await expectText(page.locator('.pointed'), 'a1: cpu 50%');
    expect(await focused()).toBe('a1');
    await stage.create(on('a2', '3', 'more'));
    await expectText(listed, /^a2 b1 a1 b2$/);
    expect(await focused()).toBe('a1');
    await page.keyboard.press('Enter');
    await expectText(page.getByRole('heading', { level: 1 }), 'Node a1');
  });

  test('shows what a node holds, and what draining it would do', async () => {
    const running = { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] };
    const replica = (app, rest = {}) =>
      pod(`${app}-0`, { owner: app, labels: { app }, nodeName: 'old', status: running, ...rest });
    const taints = [{ key: 'retired', effect: 'PreferNoSchedule' }];
    await stage.create(node('old', { labels: { rack: '7' }, taints }), node('new', { cpu: '1' }), budget('db'));
    await stage.create(replica('web'), replica('db'), replica('big', { cpu: '3' }));
    if (HAS_DEVICES) await stage.create(slice('old', [{}, {}]), allocatedClaim('model', 'old', ['d1']));
    const server = await stage.berth();
    const { page, panel } = await open(server.url);
    await page.locator('[data-node=old]').click();
    await expectText(panel('Resources'), 'cpu 3.2 of 4 80%');
    await expectText(panel('Pods'), /default\/big-0 ReplicaSet big cpu 3, memory 0\.0625Gi.*default\/web-0/);
    await expectText(panel('Taints'), 'retired:PreferNoSchedule');
    await expectText(panel('Labels'), 'rack=7');
    await expectText(panel('Devices'), HAS_DEVICES ? /old\/d0 free \S+old\/d1 default\/model/ : /^$/);
    await expectText(
      panel('If it were drained'),
      /Blocking the drain \(1\) default\/db-0.*Pending \(1\) default\/big-0.*Moved \(1\) default\/web-0 to new.*Fails: ReplicaSet default\/big.*berth serve reads no workloads/,
    );
    expect(await stage.plane.placed()).toEqual({ 'big-0': 'old', 'db-0': 'old', 'web-0': 'old' });

    for (const name of ['db-0', 'big-0']) await stage.plane.remove(pod(name));
    await expectText(panel('If it were drained').locator('.unsure').first(), '1 placed, 0 pending, 1 evicted');
  });

  test('shows the profiles, what each rule refuses, the violations and the plan', async () => {
    const only = (label, rest = {}) => ({ rule: 'Expression', expression: `'${label}' in node.labels`, ...rest });
    const rules = policy({
      name: 'services',
      match: { namespaces: ['default'] },
      filters: { 'on-ssd': only('ssd', { maxWait: '1h' }), 'on-spot': only('spot', { audit: true }) },
    });
    await stage.create(
      node('slow', { cpu: '8' }),
      node('fast', { labels: { ssd: '' } }),
      pod('stray', { owner: 'stray', nodeName: 'slow' }),
    );
    await stage.create(pod('big', { cpu: '6' }), pod('web'));
    const server = await stage.start({ policy: rules });
    await stage.settle(2);
    const { page, panel } = await open(server.url, '#view=policy', { viewport: { width: 1024, height: 768 } });
    await expectText(
      panel('Profiles'),
      /services For namespaces: default Filters on-ssd Expression, maxWait 1h expression: 'ssd' in node.labels on-spot Expression, audit.* default For every pod/,
    );
    const row = (rule) => panel('What each rule refuses').getByRole('row', { name: rule });
    await expectText(row('on-ssd'), /^on-ssd [1-9]\d* 0 1 0 1 0$/);
    await expectText(row('on-spot'), /^on-spot 0 [1-9]\d* 0 1 0 [12]$/);
    await expectText(
      panel('Running pods'),
      /1 pod must move.*Violations \(1\) default\/stray on slow: on-ssd.*Would break a rule in audit/,
    );
    await expectText(panel('Rebalance plan'), /1 move planned.*default\/stray from slow to fast/);
    await expectText(
      panel('Plan as if enforced'),
      /If the rules in audit were enforced.*Stuck.*--as-if-enforced .*--policy /,
    );
    expect(await panel('What each rule refuses').evaluate((each) => each.scrollWidth - each.clientWidth)).toBe(0);
    await row('on-ssd').getByRole('link').click();
    await expectText(page.getByRole('main'), /1 of 1 pending pod.*Pod default\/big/);
  });

  test('tells a held pod when its maxWait ends, and then why its node won', async () => {
    const filters = { 'on-ssd': { rule: 'Expression', expression: "'ssd' in node.labels", maxWait: '10s' } };
    await stage.create(node('small', { cpu: '1' }), node('large', { cpu: '8' }), node('medium'));
    const server = await stage.start({ policy: policy({ filters }) });
    const { panel } = await open(server.url, '#pod=web');
    await stage.create(pod('web', { cpu: '500m' }));
    await expectText(panel('What it waits for'), /The maxWait of on-ssd, 10s, ends in \d+s\. Then it fits\./);
    await expectText(
      panel('Why it went there'),
      /bound to large .*3 nodes fit\. It beat medium by \d+ points.*waited out the maxWait of on-ssd/,
    );
    expect(await panel('Why it went there').innerText()).not.toMatch(/few nodes|added its own scores/);
  });

  test('names the victims of a preemption, and what they were in the way of', async () => {
    const affinity = { podAntiAffinity: required(podTerm('rival')) };
    await stage.create(
      node('n'),
      priorityClass('over-rival', 100),
      pod('rival', { labels: { app: 'rival' }, nodeName: 'n', terminationGracePeriodSeconds: 0 }),
    );
    const server = await stage.start();
    await stage.create(pod('web', { priorityClassName: 'over-rival', affinity }));
    const { panel } = await open(server.url, '#pod=web');
    await expectText(
      panel('Why it went there'),
      /It took the place of rival\. Until then InterPodAffinity refused the node: .*anti-affinity/,
    );
  });

  test('works out plans in another process, under the policy in force', async () => {
    await stage.create(node('a'), node('b'), pod('web-0', { owner: 'web', nodeName: 'a' }));
    const server = await stage.berth({
      policy: policy({ scores: { NodeResourcesFit: { strategy: 'MostAllocated' } } }),
    });
    const children = () => server.child.children();
    const asked = request(`${server.url}/ui/cost`).then(({ body }) => body.json());
    await expect.poll(children, { ...SOON, interval: 5 }).not.toBe('');
    expect(await asked).toMatchObject({
      policy: expect.stringContaining('policy.yaml'),
      pools: [{ size: expect.stringContaining('2 nodes') }],
    });
    expect(children()).toBe('');
  });
});

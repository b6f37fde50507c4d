// What the page of `berth ui` says of small dumps, in Chromium.
import { basename, dirname } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { BERTH } from '../support/berth.ts';
import { expectText, useBrowser } from '../support/browser.ts';
import {
  budget,
  list,
  node,
  nodeTerm,
  pod,
  policy,
  priorityClass,
  replica,
  times,
  workload,
} from '../support/objects.ts';
import { Child, Scratch, run, until } from '../support/processes.ts';
import { has } from '../support/programs.ts';

const READY = { status: { phase: 'Running', conditions: [{ type: 'Ready', status: 'True' }] } };

describe.skipIf(!has('chromium'))('the page, on a dump', () => {
  const open = useBrowser();

  /** The files are named from the folder in which berth starts. */
  async function show(objects, hash, rules = policy()) {
    const scratch = new Scratch();
    const [dump, file] = [
      scratch.write('dump.json', list([...objects, budget('none')])),
      scratch.write('policy.json', rules),
    ];
    const script = `cd "$1" && exec "$2" "$3" ui --port 0 --snapshot ${basename(dump)} --policy ${basename(file)}`;
    const child = new Child('sh', ['-c', script, 'sh', dirname(dump), process.execPath, BERTH]);
    onTestFinished(async () => {
      await child.stop();
    });
    const url = await until('the address', () => /The page is at (\S+)\/ui/.exec(child.lines.join())?.[1], 60);
    return { url, ...(await open(url, hash, { permissions: ['clipboard-read', 'clipboard-write'] })) };
  }

  test('finds a workload of another namespace, and leads from a deleted pod to its replacement', async () => {
    const idle = workload('Deployment', 'api', 2, { namespace: 'shop', priorityClassName: 'gone' });
    const objects = [node('n'), idle, replica('web-new', 'n', READY), priorityClass('other', 1)];
    const { url, page, panel } = await show(objects, '#pod=deployment/api');
    await expectText(page.getByRole('main'), /Deployment shop\/api has no pod/);
    await page.goto(`${url}/ui#pod=deployment/nowhere`);
    await expectText(page.getByRole('main'), 'no Deployment nowhere in any namespace');
    await page.goto(`${url}/ui#pod=default/web-old`);
    await expectText(page.getByRole('main'), 'It no longer exists');
    await panel('Its workload').getByRole('link', { name: 'default/web-new' }).click();
    await expectText(page.getByRole('main'), 'It is bound to n');
  });

  test('headlines a drain with its own pods, the lost ones too, in one format of numbers', async () => {
    const own = [
      replica('web-0', 'old', { cpu: '1500m', memory: '1536Mi', ...READY }),
      pod('bare', { nodeName: 'old', ...READY }),
    ];
    const others = [pod('stuck', { cpu: '99' }), pod('waiting')];
    const { panel } = await show([node('old', { memory: '16Gi' }), node('new'), ...own, ...others], '#node=old');
    await expectText(panel('If it were drained').locator('.headline'), /^1 placed, 0 pending, 2 evicted, 1 lost$/);
    await expectText(panel('Resources'), /cpu 1\.6 of 4 .*memory 1\.56Gi of 16Gi/);
    await expectText(panel('Pods'), /cpu 1\.5, memory 1\.5Gi/);
  });

  test('says that a plan was cut, keeps it for Back, and copies a command that works from any folder', async () => {
    const nodes = [
      ...times(3, (index) => node(`hdd-${index}`, { cpu: '64' })),
      ...times(3, (index) => node(`ssd-${index}`, { cpu: '64', labels: { ssd: '' } })),
    ];
    const pods = times(210, (index) => replica(`web-${index}`, `hdd-${index % 3}`, { memory: '1Mi', ...READY }));
    const rules = policy({ filters: { 'on-ssd': { rule: 'Expression', expression: "'ssd' in node.labels" } } });
    const { page, panel } = await show([...nodes, ...pods], '#view=policy', rules);
    const plan = panel('Rebalance plan');
    await plan.getByRole('button', { name: 'Plan the moves' }).click();
    await expectText(plan.locator('.headline.unsure'), '200 moves planned; 10 more pods past the limit on moves');
    expect(await plan.innerText()).not.toMatch(/stuck/i);

    await plan.getByRole('link', { name: 'ssd-0' }).first().click();
    await expectText(page.getByRole('heading', { level: 1 }), 'Node ssd-0');
    await page.route('**/ui/plan*', () => undefined);
    await page.goBack();
    await expectText(plan.locator('.headline'), '200 moves planned');

    await plan.getByRole('button', { name: 'Copy' }).click();
    await expectText(plan.getByRole('button', { name: 'Copied' }), 'Copied');
    const line = String(await page.evaluate('navigator.clipboard.readText()'));
    const { stdout } = await run('sh', [
      '-c',
      `cd / && "$0" "$1" ${line.replace(/^berth /, '')}`,
      process.execPath,
      BERTH,
    ]);
    expect(stdout).toContain('210 moves planned');
  });

  test("opens a pool's own nodes, and Cost leads on to a command that does something", async () => {
    const nodes = times(3, (index) =>
      node(`n${index}`, { labels: { pool: 'work', tier: index === 0 ? 'dear' : 'cheap' } }),
    );
    const rules = { ...policy(), nodePools: [{ name: 'work', selector: { matchLabels: { tier: 'dear' } } }] };
    const pods = times(3, (index) =>
      replica(`web-${index}`, `n${index}`, { volumes: [{ name: 'v', emptyDir: {} }], ...READY }),
    );
    const { page, panel } = await show([...nodes, ...pods], '#view=cost', rules);
    await expectText(panel('Savings'), /No node of the 3 can be freed today.* berth (?:rebalance|savings --p)/);
    await expectText(panel('By namespace'), 'default');
    await panel('Pools').getByRole('link', { name: 'work', exact: true }).click();
    await expect
      .poll(() => page.locator('[data-node]').evaluateAll((all) => all.map((each) => each.dataset.node)))
      .toEqual(['n0']);
  });

  test("shows soft rules, rules that are switched off, and the policy's warnings", async () => {
    const affinity = {
      nodeAffinity: {
        preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, preference: nodeTerm('ssd', 'Exists') }],
      },
    };
    const rules = policy({ name: 'all', scores: { ImageLocality: false } }, { name: 'late' });
    const objects = [
      node('hdd'),
      node('ssd', { labels: { ssd: '' } }),
      replica('web-0', 'hdd', { affinity, ...READY }),
    ];
    const { panel } = await show(objects, '#view=policy', rules);
    await expectText(panel('Soft rules'), /1 workload could meet a soft rule better.*default\/web-0 on hdd.*--soft/);
    await expectText(panel('Profiles'), /policy.json:\d+:\d+: warning: .*Switched off ImageLocality \(score\)/);
  });
});

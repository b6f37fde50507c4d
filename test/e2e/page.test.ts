import { type Browser, chromium } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { BerthServer } from '../support/berth.ts';
import { ZONE, list, node, pod, policy, times } from '../support/objects.ts';
import { Scratch } from '../support/processes.ts';
import { has, program } from '../support/programs.ts';

const MARKUP = '<img src=x onerror="document.title=1">';
const SOON = { timeout: 20_000 };

describe.skipIf(!has('chromium'))('the page, in Chromium, at 5,000 nodes', () => {
  let browser: Browser;
  let server: BerthServer;

  beforeAll(async () => {
    const scratch = new Scratch();
    const nodes = times(5000, (index) =>
      node(`n${index}`, { labels: { [ZONE]: index ? `zone-${index % 3}` : MARKUP } }),
    );
    const pods = [
      pod('running', { nodeName: 'n1', cpu: '3' }),
      pod('huge', { cpu: '5' }),
      pod(`${MARKUP}&#`, { namespace: 'odd' }),
    ];
    const rules = policy({
      match: { namespaces: ['odd'] },
      filters: { Expression: { expression: 'false', reason: MARKUP } },
    });
    server = await BerthServer.start([
      '--snapshot',
      scratch.write('dump.json', list([...nodes, ...pods])),
      '--policy',
      scratch.write('policy.json', rules),
    ]);
    browser = await chromium.launch({ executablePath: program('chromium') });
  });
  afterAll(() => browser.close());

  async function open(hash = '') {
    const page = await browser.newPage();
    const trouble: string[] = [];
    page.on('pageerror', ({ message }) => trouble.push(message));
    page.on('console', (message) => trouble.push(message.text()));
    page.on('request', (request) => request.url().startsWith(server.url) || trouble.push(request.url()));
    await page.goto(`${server.url}/ui${hash}`);
    return { page, trouble, explanation: () => page.locator('#explanation').innerText() };
  }

  test('shows every node by zone, and explains a pending pod on a click', async () => {
    const { page, trouble, explanation } = await open();
    await expect.poll(() => page.locator('.cells i').count(), SOON).toBe(5000);
    expect(await page.locator('#zones h3').allInnerTexts()).toEqual([
      `${MARKUP} (1)`,
      'zone-0 (1666)',
      'zone-1 (1667)',
      'zone-2 (1666)',
    ]);
    await page.getByTitle('n1: ').hover();
    expect(await page.locator('#hover').innerText()).toBe('n1: cpu 75%, memory 0%, 1 pods');
    await page.getByRole('link', { name: 'default/huge' }).click();
    await expect.poll(explanation, SOON).toMatch(/5000 nodes: Insufficient cpu[^]*request at most 4 cpu: 4999 nodes/);
    expect(trouble).toEqual([]);
  });

  test('draws stacked score bars, and says when there is no such pod', async () => {
    const { page, explanation } = await open('#pod=default%2Frunning');
    const bar = page.locator('.bar').first().locator('i');
    await expect.poll(() => bar.count(), SOON).toBe(3);
    const widths = await bar.evaluateAll((parts) => parts.map((part) => part.getBoundingClientRect().width));
    expect(widths[0] / widths[1]).toBeCloseTo(300 / 62, 0);
    await page.getByLabel('Pod').fill('nobody');
    await page.keyboard.press('Enter');
    await expect.poll(explanation, SOON).toContain('there is no pod default/nobody');
  });

  test('shows names and reasons as text, and keeps the latest 200 decisions', async () => {
    for (const name of times(210, (index) => `p${index}`))
      await server.call('filter', { Pod: pod(name, { namespace: 'odd' }), NodeNames: ['n0'] });
    const { page, trouble, explanation } = await open();
    await expect.poll(() => page.locator('#decisions li').count(), SOON).toBe(200);
    await expect
      .poll(() => page.locator('#decisions li').first().innerText(), SOON)
      .toMatch(/odd\/p209\s+refused\s+0\/1 nodes are available: 1 <img/);
    await page.getByRole('link', { name: 'onerror' }).click();
    await expect.poll(explanation, SOON).toContain(`5000 nodes: ${MARKUP}`);
    expect([await page.locator('img').count(), await page.title(), trouble]).toEqual([0, 'berth', []]);
  });
});

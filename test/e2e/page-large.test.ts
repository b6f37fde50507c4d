import { beforeAll, describe, expect, test } from 'vitest';
import { BerthServer } from '../support/berth.ts';
import { SOON, expectText, useBrowser } from '../support/browser.ts';
import { ZONE, list, node, pod, policy, times } from '../support/objects.ts';
import { Scratch } from '../support/processes.ts';
import { has } from '../support/programs.ts';

const MARKUP = '<img src=x onerror="document.title=1">';

describe.skipIf(!has('chromium'))('the page, in Chromium, at 5,000 nodes', () => {
  const open = useBrowser();
  let server: BerthServer;

  beforeAll(async () => {
    const scratch = new Scratch();
    const nodes = times(5000, (index) =>
      node(`n${index}`, {
        labels: { [ZONE]: index ? `zone-${index % 3}` : MARKUP },
        memory: `${1000 + (index % 150)}Mi`,
      }),
    );
    const pods = [
      pod('running', { nodeName: 'n1', cpu: '3' }),
      pod('huge', { cpu: '5' }),
      pod('greedy', { memory: '2Gi' }),
      pod('long-name-'.repeat(20), { cpu: '5' }),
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
  });

  test('shows every node by zone, and explains a pending pod on a click', async () => {
    const { page, panel } = await open(server.url);
    await expect.poll(() => page.locator('.cells a').count(), SOON).toBe(5000);
    expect(await page.locator('.map h3').allInnerTexts()).toEqual([
      `${MARKUP} (1)`,
      'zone-0 (1666)',
      'zone-1 (1667)',
      'zone-2 (1666)',
    ]);
    await page.locator('[data-node=n1]').hover();
    await expectText(page.locator('.pointed'), 'n1: cpu 75%, memory 6%, 1 pod');
    await page.locator('.groups a', { hasText: 'huge' }).click();
    await expectText(panel('Nodes that do not fit'), '5000 nodes: Insufficient cpu');
    await expectText(panel('What would make it fit'), 'request at most 4 cpu: 4999 nodes');
  });

  test('draws stacked score bars, and says when there is no such pod', async () => {
    const { page } = await open(server.url, '#pod=default%2Frunning');
    const parts = page.locator('.bar').first().locator('i');
    await expect.poll(() => parts.count(), SOON).toBe(3);
    const drawn = await parts.evaluateAll((all) =>
      all.map((part) => [part.getBoundingClientRect().width, Number(part.title.split(': ')[1])]),
    );
    expect(drawn[0][1]).toBe(300);
    expect(drawn[0][0] / drawn[1][0]).toBeCloseTo(300 / drawn[1][1], 0);
    await page.getByLabel('Pod', { exact: true }).fill('nobody');
    await page.keyboard.press('Enter');
    await expectText(page.getByRole('main'), 'there is no pod default/nobody');
  });

  test('says how much of a long list of causes is left out', async () => {
    const causes = (await open(server.url, '#pod=greedy')).panel('Nodes that do not fit');
    await causes.getByRole('button', { name: 'Show 97 more' }).click();
    await expectText(causes, 'And 51 more.');
    expect(await causes.locator('.detail').count()).toBe(100);
  });

  test('shows names and reasons as text, and keeps the latest 200 decisions', async () => {
    for (const name of times(210, (index) => `p${index}`))
      await server.call('filter', { Pod: pod(name, { namespace: 'odd' }), NodeNames: ['n0'] });
    const { page, panel } = await open(server.url);
    const decisions = panel('Recent decisions');
    await expectText(decisions.locator('li').first(), 'odd/p209 refused 0/1 nodes are available: 1 <img');
    await decisions.locator('button', { hasText: 'Show 192 more' }).click();
    await expect.poll(() => decisions.locator('li').count(), SOON).toBe(200);
    await page.locator('.groups a', { hasText: 'onerror' }).click();
    await expectText(panel('Nodes that do not fit'), `5000 nodes: ${MARKUP}`);
    expect([await page.locator('img').count(), await page.title()]).toEqual([0, `Pod odd/${MARKUP}&# · berth`]);
  });

  test('never scrolls sideways on a phone', async () => {
    const { page } = await open(server.url, '', { viewport: { width: 320, height: 640 } });
    const views = {
      '#': 'long-name-',
      '#view=nodes': 'Show 200 more of 4980',
      '#view=pending': 'long-name-',
      '#view=policy': 'namespaces: odd',
      '#view=cost': 'In the way',
      '#node=n1': 'Lost',
      '#pod=running': 'its node',
      [`#pod=${'long-name-'.repeat(20)}`]: 'Insufficient cpu',
    };
    for (const [hash, text] of Object.entries(views)) {
      await page.goto(`${server.url}/ui${hash}`);
      await expectText(page.getByRole('main'), text);
      expect(await page.evaluate('document.documentElement.scrollWidth'), hash).toBe(320);
    }
  });

  test.for(['light', 'dark'] as const)(
    'in %s, each shade stands out from the card more than the last',
    async (colorScheme) => {
      const { page } = await open(server.url, '#view=nodes&least=50', { colorScheme });
      await expectText(page.locator('.key'), '0–24% 25–49% 50–74% 75–89% 90% or more');
      const [card, ...shades] = await page.locator('section, .key i:not(.cordoned, .unready)').evaluateAll((all) =>
        all.map((each) => {
          const [red, green, blue] = getComputedStyle(each)
            .backgroundColor.match(/\d+/g)
            .map((part) => (Number(part) / 255) ** 2.2);
          return 0.05 + 0.2126 * red + 0.7152 * green + 0.0722 * blue;
        }),
      );
      const contrasts = [1, ...shades.map((shade) => Math.max(shade / card, card / shade))];
      expect(contrasts.slice(1).map((each, index) => each / contrasts[index] > 1.25)).toEqual(times(5, () => true));
    },
  );
});

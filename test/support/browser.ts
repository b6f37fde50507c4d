// One Chromium for a test file, and a page for each test that notes whatever a page must never do.
import { type Browser, type BrowserContextOptions, type Locator, type Page, chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { program } from './programs.ts';

export const SOON = { timeout: 30_000 };

export interface OpenPage {
  readonly page: Page;
  /** The section with this title. */
  readonly panel: (title: string) => Locator;
}

/** Waits until the element's text is as expected. Runs of white space count as one space. */
export async function expectText(locator: Locator, expected: string | RegExp): Promise<void> {
  const text = async (): Promise<string> => (await locator.allInnerTexts()).join(' ').replaceAll(/\s+/g, ' ');
  await expect.poll(text, SOON).toMatch(expected);
}

/** Call it inside a `describe`. The test fails on a script error, a breach of the content policy, or a foreign request. */
export function useBrowser(): (origin: string, hash?: string, options?: BrowserContextOptions) => Promise<OpenPage> {
  let browser: Browser;
  beforeAll(async () => {
    browser = await chromium.launch({ executablePath: program('chromium') });
  });
  afterAll(() => browser.close());
  return async (origin, hash = '', options = {}) => {
    const page = await browser.newPage(options);
    const trouble: string[] = [];
    page.on('pageerror', ({ message }) => trouble.push(message));
    page.on(
      'console',
      (message) => message.text().startsWith('Failed to load resource') || trouble.push(message.text()),
    );
    page.on(
      'request',
      (request) =>
        (request.url().startsWith(`${origin}/ui`) && request.method() === 'GET') || trouble.push(request.url()),
    );
    onTestFinished(async () => {
      await page.close();
      expect(trouble).toEqual([]);
    });
    await page.goto(`${origin}/ui${hash}`);
    return { page, panel: (name) => page.getByRole('region', { name, exact: true }) };
  };
}

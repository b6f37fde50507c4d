// The one page. Its script and style are inline, and the browser is told to run and fetch nothing else.
import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';

const HEAD = `<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>berth</title><link rel="icon" href="data:,">`;

export interface Page {
  readonly html: string;
  readonly contentSecurityPolicy: string;
}

function hashOf(text: string): string {
  return `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
}

/** `npm run build` makes the two files from the folder browser. The path also holds from the bundle in cli. */
export async function loadPage(): Promise<Page> {
  const bundled = (name: string): Promise<string> =>
    readFile(new URL(`../page/browser/${name}`, import.meta.url), 'utf8');
  const [script, style] = await Promise.all([bundled('main.js'), bundled('style.css')]);
  return {
    html: `<!doctype html><html lang="en">${HEAD}<style>${style}</style><body><script type="module">${script}</script></html>`,
    contentSecurityPolicy: [
      "default-src 'none'",
      "connect-src 'self'",
      'img-src data:',
      `script-src ${hashOf(script)}`,
      `style-src ${hashOf(style)}`,
      "base-uri 'none'",
      "form-action 'none'",
      "frame-ancestors 'none'",
      "require-trusted-types-for 'script'",
    ].join('; '),
  };
}

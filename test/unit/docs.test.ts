import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/berth.ts';

test('every file that the architecture names is there', () => {
  const files = ['src', 'test', 'scripts'].flatMap((top) =>
    readdirSync(join(ROOT, top), { recursive: true, encoding: 'utf8' }).map((path) => `/${top}/${path}`),
  );
  const named = readFileSync(join(ROOT, 'docs/architecture.md'), 'utf8').match(/(?<=`)[\w/.-]+\.ts(?=`)/g);
  expect(named.filter((name) => !files.some((file) => file.endsWith(`/${name}`)))).toEqual([]);
});

// Each task page opens with commands that run in a checkout, and shows what they print.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, berth } from '../support/berth.ts';

test.for(['explain', 'deploy', 'what-if', 'cost', 'policy', 'rebalance', 'training'])(
  'the example of %s.md runs',
  async (page) => {
    const text = readFileSync(join(ROOT, 'docs', `${page}.md`), 'utf8');
    const [, script, shown = ''] = /^# .*\n\n```sh\n([^`]+)```\n(?:\n```\n([^`]+)```)?/.exec(text);
    let printed = '';
    for (const line of script.trim().split('\n')) {
      const { code, stdout, stderr } = await berth(
        line
          .split(' ')
          .slice(1)
          .map((word) => word.replace(/^examples\//, `${join(ROOT, 'examples')}/`)),
      );
      expect(code, stderr).toBeLessThan(2);
      printed += stdout.replaceAll(join(ROOT, '/'), '');
    }
    const parts = shown.split(/[\n…]/).map((part) => part.trim());
    expect(parts.filter((part) => !printed.includes(part))).toEqual([]);
  },
);

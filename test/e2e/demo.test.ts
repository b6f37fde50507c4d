import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { ROOT } from '../support/berth.ts';
import { Child, Scratch, run, until } from '../support/processes.ts';
import { has } from '../support/programs.ts';

const DEMO = ['--import', 'tsx', 'examples/demo/main.ts'];

describe('the demo', () => {
  test.skipIf(!has('kubernetes'))(
    'binds through a real kube-scheduler, stays up with --keep, and cleans up',
    async () => {
      const demo = new Child(process.execPath, [...DEMO, '--keep'], { cwd: ROOT });
      await demo.untilUp('the demo', async () => demo.lines.some((line) => line.endsWith('/ui')));
      const output = demo.lines.join('\n');
      expect(output.match(/berth bound it by the profile/g)).toHaveLength(10);
      expect(output.match(/(?<=default.)\w+(?=-\d +gpu\d +starts with its job)/g)).toEqual(
        Array(4).fill(expect.stringMatching(/^(one|two)$/)),
      );
      expect(output).toMatch(/(default.(one|two))-0 +- +waits.*\n(\1-\d +- +waits.*\n){3}/);
      expect(output).toMatch(/batch\/reindex +b-1 +evicted[^]*default\/analytics does not fit[^]*tolerate the taint/);

      expect(output).toMatch(
        / replaced +\d nodes?, [\d.]+ an hour[^]*1 move made[^]*shop\/cart-\S+ +\S+ -> \S+ +TaintToleration/,
      );
      const [, kubeconfig] = /KUBECONFIG=(.*)/.exec(output);
      expect([existsSync(kubeconfig), (await fetch(demo.lines.at(-1))).status]).toEqual([true, 200]);
      await demo.stop('SIGINT');
      await until('berth to end', () =>
        fetch(demo.lines.at(-1)).then(
          () => false,
          () => true,
        ),
      );
      expect(existsSync(kubeconfig)).toBe(false);
    },
  );

  test('falls back to the snapshot without binaries, and says so', async () => {
    const env = { PATH: '', KUBEBUILDER_ASSETS: '', XDG_CACHE_HOME: new Scratch().path };
    const { code, stdout } = await run(process.execPath, DEMO, { cwd: ROOT, env });
    expect([code, stdout]).toEqual([
      0,
      expect.stringMatching(
        /^No Kubernetes binaries[^]*default\/checkout +b-1 +by evicting batch\/reindex[^]*does not fit[^]*can be freed today[^]*1 move planned/,
      ),
    ]);
  });
});

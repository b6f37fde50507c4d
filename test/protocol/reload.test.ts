import { mkdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BerthServer } from '../support/berth.ts';
import { list, node, pod, policy } from '../support/objects.ts';
import { Scratch } from '../support/processes.ts';

const onlyOn = (name: string) => policy({ filters: { Expression: { expression: `node.name == '${name}'` } } });
const WITHIN = { timeout: 3000 };

async function serve(scratch: Scratch, path: string) {
  const server = await BerthServer.start([
    '--snapshot',
    scratch.write('dump.json', list([node('a'), node('b')])),
    '--policy',
    path,
  ]);
  return {
    server,
    passed: async () => (await server.call('filter', { Pod: pod('p'), NodeNames: ['a', 'b'] })).NodeNames,
  };
}

test('a broken or missing file keeps the last good policy and shows; a good edit takes over', async () => {
  const scratch = new Scratch();
  const path = scratch.write('policy.yaml', onlyOn('a'));
  const { server, passed } = await serve(scratch, path);
  scratch.write('policy.yaml', 'profiles: [{');
  await expect.poll(() => server.metric('berth_policy_last_reload_successful'), WITHIN).toBe(0);
  await expect.poll(() => server.lines.at(-1)).toMatch(/keeping the last good policy: .*policy.yaml:1:/);
  rmSync(path);
  await expect.poll(() => server.metric('berth_policy_reloads_total{result="error"}'), WITHIN).toBe(2);
  expect(await passed()).toEqual(['a']);

  scratch.write('policy.yaml', onlyOn('b'));
  await expect.poll(passed, WITHIN).toEqual(['b']);
  expect(await server.metric('berth_policy_last_reload_successful')).toBe(1);
});

test("it follows a ConfigMap volume's symlink swap, and reloads on SIGHUP", async () => {
  const scratch = new Scratch();
  const at = (name: string) => join(scratch.path, name);
  const publish = (name: string) => {
    mkdirSync(at(`..${name}`));
    scratch.write(`..${name}/policy.yaml`, onlyOn(name));
    symlinkSync(`..${name}`, at('..data_tmp'));
    renameSync(at('..data_tmp'), at('..data'));
  };
  publish('a');
  symlinkSync('..data/policy.yaml', at('policy.yaml'));
  const { server, passed } = await serve(scratch, at('policy.yaml'));
  publish('b');
  await expect.poll(passed, WITHIN).toEqual(['b']);

  server.child.signal('SIGHUP');
  await expect.poll(() => server.metric('berth_policy_reloads_total{result="ok"}'), WITHIN).toBe(2);
});

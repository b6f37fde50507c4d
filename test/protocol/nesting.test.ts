// Every file that a user gives has the same limit on nesting.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { objectsIn } from '../../src/cluster/dumps/documents.ts';
import { schedulerConfig } from '../../src/config/scheduler-config.ts';
import { requirePolicy } from '../../src/scheduling/policy/parse.ts';
import { InputError } from '../../src/util/errors.ts';
import { ROOT, berth } from '../support/berth.ts';
import { times } from '../support/objects.ts';
import { Scratch } from '../support/processes.ts';

const LIMIT = 256;
const TOO_DEEP = `nested more than ${LIMIT} deep`;
const HEAD = { apiVersion: 'kubescheduler.config.k8s.io/v1', kind: 'KubeSchedulerConfiguration' };
const YAML_HEAD = `apiVersion: ${HEAD.apiVersion}\nkind: ${HEAD.kind}\n`;

const lists = (depth: number, inner = '1') => '['.repeat(depth) + inner + ']'.repeat(depth);

/** Each makes a document with this many levels below its top one. */
const FORMS = {
  JSON: (depth) => JSON.stringify({ ...HEAD, a: '\\"[', b: 0 }).replace('0}', `${lists(depth)}}`),
  'flow style': (depth) => `${YAML_HEAD}b: ${lists(depth)}`,
  'block lists': (depth) => `${YAML_HEAD}b:\n${'- '.repeat(depth)}1`,
  'block maps': (depth) => `${YAML_HEAD}${times(depth + 1, (level) => `${' '.repeat(level)}b:`).join('\n')} 1`,
  aliases: (depth) => `${YAML_HEAD}a: &a ${lists(200)}\nb: ${lists(depth - 200, '*a')}`,
};

const readManifest = (text) => objectsIn(text, 'f', 'manifest');
const readPolicy = (text) => requirePolicy(text, 'f');
const readBase = (text) =>
  schedulerConfig({ url: 'http://127.0.0.1', mode: 'advise' }, { name: 'f', text }).document.toString();

describe.each(Object.entries(FORMS))('%s', (_form, nested) => {
  test('is read up to the limit', () => {
    const text = nested(LIMIT - 1);
    expect(readManifest(text)).toHaveLength(1);
    expect(readBase(text)).toContain('bindVerb');
    expect(() => readPolicy(text)).toThrow('unknown key "b"');
  });

  test.each([LIMIT, 3000])('is refused with %i more levels', (depth) => {
    for (const read of [readManifest, readPolicy, readBase]) {
      expect(() => read(nested(depth))).toThrow(TOO_DEEP);
      expect(() => read(nested(depth))).toThrow(InputError);
    }
    expect(() => readPolicy(nested(depth))).toThrow('f:1:1: error');
  });
});

test('brackets in a JSON string are not nesting', () => {
  expect(readManifest(JSON.stringify({ ...HEAD, a: '\\', b: `"${'['.repeat(1000)}` }))).toHaveLength(1);
});

test('a base that contains itself is refused', () => {
  expect(() => readBase(`${YAML_HEAD}a: &a [*a]`)).toThrow(TOO_DEEP);
});

describe('a command exits with 2 and one line', () => {
  const scratch = new Scratch();
  const snapshot = ['--snapshot', join(ROOT, 'examples/snapshot.yaml')];
  const endless = scratch.write('endless.json', '['.repeat(50_000_000));
  const nestedLists = `${'{"kind":"List","items":['.repeat(20_000)}${']}'.repeat(20_000)}`;
  const deepPod = `{"kind":"Pod","metadata":{"name":"p"},"spec":{"containers":[],"x":${lists(100_000)}}}`;

  test.each([
    ['a manifest', ['simulate', ...snapshot, '-f', scratch.write('pod.json', deepPod)]],
    ['Lists in Lists', ['simulate', '--snapshot', scratch.write('lists.json', nestedLists)]],
    ['a policy', ['simulate', ...snapshot, '--policy', scratch.write('policy.json', lists(100_000))]],
    ['a base', ['scheduler-config', '--base', endless]],
    ['a kubeconfig', ['snapshot', '--kubeconfig', endless]],
  ])('for %s', async (_title, args) => {
    const { code, stderr } = await berth(args);
    expect([code, stderr.trim().split('\n')]).toEqual([2, [expect.stringContaining(TOO_DEEP)]]);
  });
});

import { Ajv } from 'ajv';
import { expect, test } from 'vitest';
import { policyJsonSchema } from '../../../../src/scheduling/policy/json-schema.ts';
import { parsePolicy } from '../../../../src/scheduling/policy/parse.ts';
import { HOST, node, policy, workload } from '../../../support/objects.ts';
import { Scene } from '../../../support/scene.ts';

const FOR_ALL = {
  filters: {
    MaxPodsPerDomain: { topologyKey: HOST, max: 1, maxWait: '1m' },
    spot: { rule: 'Expression', expression: 'true', audit: true },
  },
  scores: { MostRequested: { weight: 7 } },
};

const parse = (...profiles) => parsePolicy(JSON.stringify({ ...policy(...profiles), ...FOR_ALL }, null, 1), 'policy');
const ownRules = ({ filters, scores }) => ({
  ...Object.fromEntries(filters.filter(({ upstream }) => !upstream).map((use) => [use.name, use])),
  packing: scores.find(({ name }) => name === 'NodeResourcesFit'),
});

test('they hold in every profile, and for the pods that none matches', () => {
  const { profiles, fallback } = parse({ match: { namespaces: ['a'] }, defaults: false }).policy;
  for (const profile of [...profiles, fallback])
    expect(ownRules(profile)).toMatchObject({
      MaxPodsPerDomain: { args: { max: 1 } },
      spot: { audit: true },
      packing: { weight: 7, args: { strategy: 'MostAllocated' } },
    });
});

test('a profile changes single settings, and switches rules off', () => {
  const changing = { match: { namespaces: ['a'] }, filters: { MaxPodsPerDomain: { max: 3 }, spot: { audit: false } } };
  const dropping = { name: 'b', filters: { spot: false }, scores: { MostRequested: false } };
  const [changed, dropped] = parse(
    { ...changing, scores: { NodeResourcesFit: { strategy: 'LeastAllocated' } } },
    dropping,
  ).policy.profiles.map(ownRules);
  expect(changed).toMatchObject({
    MaxPodsPerDomain: { args: { topologyKey: HOST, max: 3 }, maxWait: 60_000 },
    spot: { audit: false, args: { expression: 'true' } },
    packing: { weight: 7, args: { strategy: 'LeastAllocated' } },
  });
  expect([Object.keys(dropped), dropped.packing]).toEqual([['MaxPodsPerDomain', 'packing'], undefined]);
});

test('the JSON Schema takes such changes only where there are top-level rules', () => {
  const isValid = new Ajv({ strict: false, validateFormats: false }).compile(policyJsonSchema());
  const changing = policy({ filters: { MaxPodsPerDomain: { max: 3 }, spot: { audit: false } } });
  const misspelt = policy({ filters: { MaxPodsPerDomain: { mux: 3 } } });
  expect([{ ...changing, ...FOR_ALL }, changing, { ...misspelt, ...FOR_ALL }].map((each) => isValid(each))).toEqual([
    true,
    false,
    false,
  ]);
});

test('a simulation waits out a throttle there', () => {
  const scene = new Scene([node('a')], { ...policy(), filters: { StartupThrottle: { max: 1 } } });
  const inProfile = new Scene([node('a')], policy({ filters: { StartupThrottle: { max: 1 } } }));
  const web = [workload('Deployment', 'web', 3)];
  expect(scene.simulate(web).placed).toEqual(inProfile.simulate(web).placed);
});

test('a fault in one is reported once, where it is', () => {
  const profiles = ['a', 'b'].map((name) => `  - { name: ${name}, match: { namespaces: [${name}] } }`).join('\n');
  const text = `apiVersion: berth/v1\nkind: Policy\nscores:\n  ImageLocality: { weight: 0 }\nprofiles:\n${profiles}`;
  expect(parsePolicy(text, 'policy').diagnostics).toMatchObject([
    { severity: 'error', line: 4, message: expect.stringContaining('scores.ImageLocality.weight') },
  ]);
});

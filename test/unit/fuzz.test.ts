// Every parser either reads its input or refuses it in words. None fails in any other way.
import { readFileSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { objectsIn } from '../../src/cluster/dumps/documents.ts';
import { snapshotOf } from '../../src/cluster/snapshot/dump.ts';
import { schedulerConfig } from '../../src/config/scheduler-config.ts';
import { readBody } from '../../src/extender/protocol/body.ts';
import { parsePolicy } from '../../src/scheduling/policy/parse.ts';
import { InputError } from '../../src/util/errors.ts';
import { ROOT } from '../support/berth.ts';
import { mutationsOf } from '../support/mutations.ts';
import { budget, node, pod, workload } from '../support/objects.ts';
import { randomCluster } from '../support/random-cluster.ts';
import { Scene } from '../support/scene.ts';
import { claim, claimSpec } from '../support/storage-objects.ts';

fc.configureGlobal({ seed: 6, numRuns: 600 });

const recipes = join(ROOT, 'examples/recipes');
const policies = ['../policy.yaml', ...readdirSync(recipes)].map((name) =>
  parse(readFileSync(join(recipes, name), 'utf8')),
);
const { objects, probes } = randomCluster(2, 5);
const oneOfEachKind = [...new Map([...objects, budget('web')].map((each) => [each.kind, each])).values()];
const volumeClaimTemplates = [{ metadata: { name: 'data' }, spec: claimSpec('x') }];
const manifests = [
  ...probes,
  claim('c', claimSpec('x')),
  workload('StatefulSet', 's', 2, {}, { volumeClaimTemplates }),
  workload('DaemonSet', 'd', undefined, { hostNetwork: true }),
];
const base = {
  apiVersion: 'kubescheduler.config.k8s.io/v1',
  kind: 'KubeSchedulerConfiguration',
  profiles: [{ plugins: { score: {} } }],
  leaderElection: {},
  extenders: [{ urlPrefix: 'x' }],
};
const flag = fc.stringMatching(/^[a=:,!() x-]{0,12}(NoExecute)?$/);

test.each([
  ['snapshots', mutationsOf(oneOfEachKind, stringify), (text) => snapshotOf(objectsIn(text, 'f', 'dump'))],
  ['manifests', mutationsOf(manifests, stringify), (text) => new Scene([node('a')]).simulate(text)],
  [
    'scheduler configurations',
    mutationsOf([base], stringify),
    (text) =>
      String(
        schedulerConfig({ url: 'u', mode: 'decide', delegateFilters: true, leaderElect: true }, { name: 'f', text })
          .document,
      ),
  ],
  [
    'flags',
    fc.tuple(fc.constantFrom('taint', 'label', 'drain', 'addNode'), flag),
    ([name, text]) => new Scene([node('a', { labels: { x: 'a' } })]).simulate([], { [name]: [text] }),
  ],
])('%s', (_what, inputs: fc.Arbitrary<unknown>, read) => {
  const outcomes = new Set();
  fc.assert(
    fc.property(inputs, (input) => {
      try {
        read(input);
        outcomes.add('read');
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        outcomes.add('refused');
      }
    }),
  );
  expect(outcomes).toEqual(new Set(['read', 'refused']));
});

test('policies: one that loads can judge a pod, and one that does not has a placed error', () => {
  fc.assert(
    fc.property(mutationsOf(policies, stringify), (text) => {
      const { policy, diagnostics } = parsePolicy(text, 'f');
      const errors = diagnostics.filter(
        ({ severity, line, message }) =>
          severity === 'error' && line >= 1 && !/Cannot read|is not a function/.test(message),
      );
      const judged =
        policy && Object.assign(new Scene([node('a')]), { policy }).explain(pod('p', { owner: 'web' })).nodes;
      expect((judged ?? errors).length).toBeGreaterThan(0);
    }),
  );
});

test('a body split around its whole nodes holds what JSON.parse finds', () => {
  fc.assert(
    fc.property(
      fc.jsonValue(),
      fc.array(fc.dictionary(fc.string(), fc.jsonValue())),
      fc.nat(2),
      (Pod, items, indent) => {
        const text = JSON.stringify({ Pod, Nodes: { items }, other: { items } }, undefined, indent);
        const { call, wholeNodes } = readBody(Buffer.from(text));
        expect({ ...call.object(), Nodes: { items: wholeNodes.map((json) => JSON.parse(json.toString())) } }).toEqual(
          JSON.parse(text),
        );
      },
    ),
  );
});

import * as fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { explainInSteps } from '../../src/analysis/diagnosis/explain-pod.ts';
import { Cluster } from '../../src/cluster/cache/cluster.ts';
import { SelectorIndex } from '../../src/cluster/cache/selector-index.ts';
import { KINDS } from '../../src/cluster/model/kinds.ts';
import { readPod } from '../../src/cluster/model/pods/read-pod.ts';
import { formatAmount, parseMilli } from '../../src/cluster/model/resources/quantity.ts';
import { parseSelector } from '../../src/cluster/model/selector-text.ts';
import { formatSelector, matches } from '../../src/cluster/model/selector.ts';
import { Field } from '../../src/util/field.ts';
import { finish } from '../../src/util/steps.ts';
import { Dice } from '../support/dice.ts';
import { ZONE, node, pod, policy, times } from '../support/objects.ts';
import { randomCluster, randomNode, randomPod } from '../support/random-cluster.ts';
import { NOW, Scene } from '../support/scene.ts';

fc.configureGlobal({ seed: 20_260_601, numRuns: 500 });

const read = (manifest) =>
  KINDS.find(({ kind }) => kind === manifest.kind).read(Field.root(JSON.parse(JSON.stringify(manifest))));

describe('quantities', () => {
  test.each([
    ['100m', 100],
    ['1.5', 1500],
    ['.5', 500],
    ['5.', 5000],
    ['+1k', 1e6],
    ['1Ki', 1_024_000],
    ['129e6', 129e9],
    ['1E', 1e21],
    ['1e-9', 1],
    ['0.1234', 124],
    ['1n', 1],
    ['', undefined],
    ['Mi', undefined],
    ['1K', undefined],
    ['1 Gi', undefined],
    ['1GB', undefined],
    ['0x10', undefined],
    ['1e', undefined],
  ])('%j is %j thousandths', (text, expected) => expect(parseMilli(text)).toBe(expected));

  test('any number and suffix is its exact value, rounded up', () => {
    const suffixes = {
      '': [1n, 1n],
      n: [1n, 10n ** 9n],
      m: [1n, 1000n],
      k: [1000n, 1n],
      M: [10n ** 6n, 1n],
      Ki: [1024n, 1n],
      Gi: [2n ** 30n, 1n],
      e3: [1000n, 1n],
      'E-2': [1n, 100n],
    };
    fc.assert(
      fc.property(
        fc.nat(8000),
        fc.stringMatching(/^\d{1,12}$/),
        fc.constantFrom(...Object.entries(suffixes)),
        (whole, fraction, [suffix, [up, down]]) => {
          const [top, bottom] = [BigInt(`${whole}${fraction}`) * 1000n * up, 10n ** BigInt(fraction.length) * down];
          const milli = BigInt(parseMilli(`${whole}.${fraction}${suffix}`));
          expect([milli * bottom >= top, (milli - 1n) * bottom < top]).toEqual([true, true]);
        },
      ),
    );
  });

  test('a formatted amount reads back as no more, and within one percent', () => {
    fc.assert(
      fc.property(fc.integer({ min: 0, max: 2 ** 42 }), (bytes) => {
        const back = parseMilli(formatAmount('memory', bytes)) / 1000;
        expect([back <= bytes, back >= bytes * 0.99, parseMilli(formatAmount('cpu', bytes))]).toEqual([
          true,
          true,
          bytes,
        ]);
      }),
    );
  });
});

describe('selectors', () => {
  const [key, value] = [fc.constantFrom('a', 'b', 'x.io/c', 'constructor'), fc.constantFrom('1', '2', '3')];
  const labels = fc.array(fc.tuple(key, value), { maxLength: 4 }).map((pairs) => new Map(pairs));
  const requirement = fc.oneof(
    fc.record({
      key,
      operator: fc.constantFrom('In', 'NotIn'),
      values: fc.array(value, { minLength: 1, maxLength: 3 }),
    }),
    fc.record({ key, operator: fc.constantFrom('Exists', 'DoesNotExist'), values: fc.constant([]) }),
  );
  const selector = fc.array(requirement, { maxLength: 3 });
  const OPPOSITE = { In: 'NotIn', NotIn: 'In', Exists: 'DoesNotExist', DoesNotExist: 'Exists' };

  test('a requirement and its opposite never agree', () => {
    fc.assert(
      fc.property(requirement, labels, (one, given) => {
        expect(matches([one], given)).toBe(!matches([{ ...one, operator: OPPOSITE[one.operator] }], given));
      }),
    );
  });

  test('one that is written out reads back the same', () => {
    fc.assert(
      fc.property(fc.array(requirement, { minLength: 1, maxLength: 3 }), (given) => {
        expect(parseSelector(formatSelector(given))).toEqual(given);
      }),
    );
  });

  test('the index of pods finds what a scan finds', () => {
    fc.assert(
      fc.property(fc.array(labels, { maxLength: 12 }), selector, (all, wanted) => {
        const cluster = new Cluster();
        const pods = all.map((each, index) =>
          read(pod(`p${index}`, { nodeName: 'a', labels: Object.fromEntries(each) })),
        );
        for (const each of pods) cluster.set(each);
        const found = cluster.placements.matching(['default'], wanted).map((placement) => placement.pod.name);
        expect(found.toSorted()).toEqual(
          pods
            .filter((each) => matches(wanted, each.labels))
            .map(({ name }) => name)
            .toSorted(),
        );
      }),
    );
  });

  test('the index of selectors misses no match', () => {
    fc.assert(
      fc.property(fc.array(selector, { maxLength: 12 }), labels, (all, given) => {
        const index = new SelectorIndex();
        all.forEach((each, at) => index.add(each, at));
        expect(index.candidates(given)).toEqual(
          expect.arrayContaining(all.flatMap((each, at) => (matches(each, given) ? at : []))),
        );
      }),
    );
  });
});

describe('state', () => {
  const filters = {
    MaxPodsPerDomain: { topologyKey: ZONE, max: 2 },
    LimitOvercommit: { ratios: { 'example.com/gpu': 1 } },
  };
  const rules = new Scene([], policy({ filters, scores: { MostPods: true } })).policy;
  const { objects, probes } = randomCluster(7, 6);
  const storage = objects.filter(({ kind }) => kind !== 'Pod' && kind !== 'Node').map(read);
  // Details may name any one of several pods in the way.
  const judgements = (cluster: Cluster) =>
    probes.map((probe) =>
      finish(
        explainInSteps(readPod(Field.root(probe)), { policy: rules, stock: rules, names: [] }, { cluster, now: NOW }),
      ).nodes.map((each) => ({
        ...each,
        failures: each.failures.map(({ reason }) => reason),
      })),
    );
  const event = fc.record({
    type: fc.constantFrom(
      'pod',
      'pod',
      'pod',
      'pending pod',
      'delete pod',
      'node',
      'node',
      'delete node',
      'hold',
      'fork',
      'ask',
    ),
    pod: fc.nat(9).map((index) => `p${index}`),
    node: fc.nat(4).map((index) => `node-${index}`),
    uid: fc.nat(1),
    seed: fc.nat(),
  });

  test('after any sequence of events it equals the state rebuilt from scratch', () => {
    fc.assert(
      fc.property(fc.array(event, { minLength: 20, maxLength: 60 }), (events) => {
        const cluster = new Cluster();
        const latest = new Map();
        const set = (object) => [latest.set(object.key, object), cluster.set(object)];
        const remove = (kind, key: string) => [latest.delete(key), cluster.delete(kind, key)];
        storage.forEach((object) => cluster.set(object));
        for (const { type, pod: name, node: nodeName, uid, seed } of events) {
          const made = read(randomPod(new Dice(seed), name, nodeName));
          const placed = { ...made, namespace: 'default', key: `default/${name}`, uid: `${name}-${uid}` };
          if (type === 'pod') set(placed);
          if (type === 'pending pod') set({ ...placed, nodeName: '', nominatedNodeName: nodeName });
          if (type === 'delete pod') remove('Pod', placed.key);
          if (type === 'node') set(read(randomNode(new Dice(seed), nodeName)));
          if (type === 'delete node') remove('Node', nodeName);
          if (type === 'hold' && !cluster.placements.of(placed.uid))
            cluster.placements.place(placed, nodeName, NOW, true);
          if (type === 'fork') {
            const fork = cluster.fork();
            fork.set(placed);
            fork.set(read(node(nodeName)));
            fork.delete('Pod', `default/p${seed % 10}`);
            judgements(fork);
          }
          if (type === 'ask') judgements(cluster);
        }
        for (const held of cluster.placements.assumed()) cluster.placements.remove(held.pod.uid);

        const rebuilt = new Cluster();
        for (const object of [...storage, ...[...latest.values()].toReversed()]) rebuilt.set(object);
        expect(judgements(cluster)).toEqual(judgements(rebuilt));
      }),
      { numRuns: 100 },
    );
  });

  test('forks of forks judge like a cluster that went through the same events, and change nothing below', () => {
    fc.assert(
      fc.property(fc.array(event, { minLength: 20, maxLength: 60 }), (events) => {
        const plain = new Cluster();
        const layers = [{ cluster: new Cluster(), before: undefined }];
        const toBoth = (change) => [plain, layers.at(-1).cluster].forEach(change);
        for (const object of storage) toBoth((cluster) => cluster.set(object));
        for (const { type, pod: name, node: nodeName, uid, seed } of events) {
          const made = read(randomPod(new Dice(seed), name, nodeName));
          const placed = { ...made, namespace: 'default', key: `default/${name}`, uid: `${name}-${uid}` };
          const top = layers.at(-1);
          if (type === 'pod') toBoth((cluster) => cluster.set(placed));
          if (type === 'pending pod')
            toBoth((cluster) => cluster.set({ ...placed, nodeName: '', nominatedNodeName: nodeName }));
          if (type === 'delete pod') toBoth((cluster) => cluster.delete('Pod', placed.key));
          if (type === 'node') toBoth((cluster) => cluster.set(read(randomNode(new Dice(seed), nodeName))));
          if (type === 'delete node') toBoth((cluster) => cluster.delete('Node', nodeName));
          if (type === 'ask') judgements(top.cluster);
          if (type !== 'fork') continue;
          top.before = judgements(top.cluster);
          layers.push({ cluster: top.cluster.fork(), before: undefined });
        }
        const { cluster: last } = layers.pop();
        expect([judgements(last), last.stores.Pod.size]).toEqual([judgements(plain), plain.stores.Pod.size]);
        for (const { cluster, before } of layers) expect(judgements(cluster)).toEqual(before);
      }),
      { numRuns: 60 },
    );
  });

  test('a pod that asks for exabytes leaves the sums exact when it goes', () => {
    const { cluster } = new Scene([
      node('a'),
      ...times(2, (index) => pod(`p${index}`, { nodeName: 'a', memory: index ? '7Ei' : '1001' })),
    ]).snapshot;
    cluster.delete('Pod', 'default/p1');
    expect(cluster.nodes.get('a').requested.memory).toBe(1001);
  });
});

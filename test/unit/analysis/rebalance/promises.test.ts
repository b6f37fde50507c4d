import { describe, expect, it } from 'vitest';
import { check } from '../../../../src/analysis/check/check.ts';
import { rebalance } from '../../../../src/analysis/rebalance/rebalance.ts';
import { groupBy } from '../../../../src/util/collections.ts';
import { pod, times } from '../../../support/objects.ts';
import { Scene, WAIVED } from '../../../support/scene.ts';
import { SmallCluster, compareWithBruteForce } from '../../../support/small-cluster.ts';

const CLUSTERS = Number(process.env.CLUSTERS ?? 150);

function clusters(): [SmallCluster, string][] {
  return times(CLUSTERS, (seed) => [new SmallCluster(seed, { hasSplits: true, size: 1 + (seed % 3) }), `seed ${seed}`]);
}

const open = (small, layout, ...more) => new Scene([...small.objects(layout), ...more], small.policy).opened;

/** Makes the moves by the cluster's own arithmetic. None may strand a pod, or break a rule that held. */
function play(small, moves, seed) {
  let layout = small.start;
  for (const { name, from, to } of moves) {
    const index = small.pods.findIndex((each) => each.name === name);
    const host = small.hosts.find((each) => each.name === to);
    expect([layout[index].name, small.allows(layout, index, host)], `${seed}: ${name} to ${to}`).toEqual([from, true]);
    const before = small.brokenRules(layout);
    layout = layout.with(index, host);
    expect(before, seed).toEqual(expect.arrayContaining(small.brokenRules(layout)));
  }
  return layout;
}

describe('on seeded random clusters', () => {
  it('check names a pod for exactly the rules that are broken', () => {
    for (const [small, seed] of clusters()) {
      const found = check(open(small, small.start)).violations.map(({ name, rule }) => `${name.split('-')[0]} ${rule}`);
      const broken = small.brokenRules(small.start);
      // Of two pods that share a node, one that must go for its taint is named first, and settles the clash too.
      const settled = broken.filter((each) => found.includes(each.replace('InterPodAffinity', 'TaintToleration')));
      expect(new Set([...found, ...settled]), seed).toEqual(new Set(broken));
    }
  });

  it('a plan breaks nothing, says what stays broken, and leaves a second run nothing to do', () => {
    let made = 0;
    for (const [small, seed] of clusters()) {
      const { moves, stuck } = rebalance(open(small, small.start));
      const layout = play(small, moves, seed);
      const hard = stuck.filter(({ why }) => !why.startsWith('CapacitySplit'));
      expect(hard.length > 0, seed).toBe(small.brokenRules(layout).length > 0);
      expect(rebalance(open(small, layout)).moves, seed).toEqual([]);
      made += moves.length;
    }
    expect(made).toBeGreaterThan(CLUSTERS);
  });

  it('--free-nodes empties the nodes that it names, fills no empty one, and then rests', () => {
    let [freed, madeRoom] = [0, 0];
    for (const [small, seed] of clusters()) {
      const { moves, freedNodes } = rebalance(open(small, small.start), { ...WAIVED, freeNodes: true });
      const layout = play(small, moves, seed);
      const inUse = (each) => new Set(each.map(({ name }) => name));
      expect(new Set([...inUse(layout), ...freedNodes.map(({ name }) => name)]), seed).toEqual(inUse(small.start));
      expect(inUse(layout).size + freedNodes.length, seed).toBe(inUse(small.start).size);
      expect(rebalance(open(small, layout), { ...WAIVED, freeNodes: true }).moves, seed).toEqual([]);
      freed += freedNodes.length;
      madeRoom += moves.filter(({ why }) => why.startsWith('to make room')).length;
    }
    expect(freed).toBeGreaterThan(CLUSTERS / 4);
    expect(madeRoom).toBeGreaterThan(0);
  });

  it('--for ends with room for the pod, or moves nothing', () => {
    let helped = 0;
    for (const [small, seed] of clusters()) {
      const usable = small.hosts.filter(({ isTainted }) => !isTainted);
      const cpu = 1 + Math.max(0, ...usable.map((host) => small.freeCpu(small.start, host)));
      const { moves, room, ok } = rebalance(open(small, small.start, pod('wide', { cpu: String(cpu) })), {
        for: 'wide',
      });
      const layout = play(small, moves, seed);
      const roomy = usable.filter((host) => small.freeCpu(layout, host) >= cpu).map(({ name }) => name);
      expect([moves.length > 0, roomy.includes(room?.node)], seed).toEqual([ok, ok]);
      helped += Number(ok);
    }
    expect(helped).toBeGreaterThan(CLUSTERS / 10);
  });

  it('every move has a lasting reason, and leaves its workload no worse off', () => {
    const seen = new Set();
    for (let seed = 0; seed < CLUSTERS; seed++) {
      const small = new SmallCluster(seed, { hasHazards: true, size: 1 + (seed % 3) });
      const options = { freeNodes: seed % 2 === 0, downtime: seed % 5 !== 0 };
      const { moves, freedNodes = [], emptyNodes = [] } = rebalance(open(small, small.start), options);
      const end = play(small, moves, `seed ${seed}`);
      const harms = [...freedNodes, ...emptyNodes]
        .filter(({ name }) => small.hosts.find((each) => each.name === name).hazard === 'controlPlane')
        .map(({ name }) => `${name} is offered`);
      for (const { name, downtime } of moves) {
        const index = small.pods.findIndex((each) => each.name === name);
        const { app } = small.pods[index];
        const ready = small.pods.filter((each, at) => each.app === app && small.isReady(at));
        const mostOnANode = (layout) =>
          Math.max(...small.hosts.map((host) => small.hostsOf(app, layout).filter((each) => each === host).length));
        const found = {
          'has no lasting reason':
            !options.freeNodes && !small.brokenRules(small.start).some((rule) => rule.startsWith(`${app.name} `)),
          'is ready beside one that is not': app.hazard === 'lastIsUnready' && small.isReady(index),
          'is wrongly marked': downtime !== (small.isReady(index) && ready.length === 1),
          'causes downtime': downtime && !options.downtime,
          'is critical': options.freeNodes && app.hazard === 'critical',
          'is crowded':
            options.freeNodes &&
            ['prefersApart', 'softSpread'].includes(app.hazard) &&
            mostOnANode(end) > Math.max(mostOnANode(small.start), Math.ceil(ready.length / small.hosts.length)),
        };
        harms.push(...Object.keys(found).flatMap((harm) => (found[harm] ? `${name} ${harm}` : [])));
        seen.add(app.hazard);
      }
      expect(harms, `seed ${seed}`).toEqual([]);
    }
    expect(seen.size).toBe(5);
  });

  it('no move of any strategy makes a workload easier to lose, unless it is marked with a waiver that was given', () => {
    const marked = new Set();
    let safeMoves = 0;
    for (let seed = 0; seed < 3 * CLUSTERS; seed++) {
      const small = new SmallCluster(seed, {
        hasHazards: seed % 2 === 0,
        hasArchitectures: true,
        fewestPods: 1,
        size: 1 + (seed % 3),
      });
      const given = Object.fromEntries(
        Object.keys(WAIVED)
          .filter((_, at) => Math.floor(seed / 10) % 4 === at)
          .map((waiver) => [waiver, true]),
      );
      const strategy = [{ freeNodes: true }, { freeNodes: true }, { freeNodes: true }, { soft: true }, {}][seed % 5];
      const { moves } = rebalance(open(small, small.start), { ...strategy, ...given });
      const hasWaived = new Set();
      let layout = small.start;
      for (const { name, to, waivers } of moves) {
        const index = small.pods.findIndex((each) => each.name === name);
        const { app } = small.pods[index];
        const [before, host] = [small.hostsOf(app, layout), small.hosts.find((each) => each.name === to)];
        layout = layout.with(index, host);
        const [was, is] = [small.hostsOf(app, small.start), small.hostsOf(app, layout)];
        const counts = (hosts, key) => [...groupBy(hosts, (each) => each[key]).values()].map(({ length }) => length);
        const isGathered = (key) =>
          Math.max(...counts(is, key)) > Math.max(...counts(was, key), Math.ceil(was.length / 2));
        const onSpot = (hosts) => hosts.filter(({ isSpot }) => isSpot).length;
        const harms = {
          downtime:
            small.isReady(index) && small.pods.filter((each, at) => each.app === app && small.isReady(at)).length === 1,
          lessSpread:
            strategy.freeNodes &&
            (counts(is, 'zone').length < counts(was, 'zone').length || isGathered('zone') || isGathered('name')),
          toSpot: strategy.freeNodes && onSpot(is) > onSpot(was),
          otherArchitecture: !before.some(({ arch }) => arch === host.arch),
        };
        for (const waiver of waivers) {
          marked.add(waiver);
          hasWaived.add(`${app.name} ${waiver}`);
        }
        const unmarked = Object.keys(harms).filter((harm) => harms[harm] && !hasWaived.has(`${app.name} ${harm}`));
        expect([unmarked, waivers.filter((waiver) => !given[waiver])], `seed ${seed}: ${name}`).toEqual([[], []]);
        safeMoves += Number(strategy.freeNodes === true && waivers.length === 0);
      }
    }
    expect([marked.size, safeMoves > CLUSTERS / 2]).toEqual([3, true]);
  });

  it('--soft breaks nothing, and leaves a second run nothing to do', () => {
    let soft = 0;
    for (let seed = 0; seed < CLUSTERS; seed++) {
      const small = new SmallCluster(seed, { hasHazards: true, size: 1 + (seed % 3) });
      const { moves } = rebalance(open(small, small.start), { soft: true });
      const layout = play(small, moves, `seed ${seed}`);
      expect(rebalance(open(small, layout), { soft: true }).moves, `seed ${seed}`).toEqual([]);
      soft += moves.filter(({ why }) => why.startsWith('to meet its')).length;
    }
    expect(soft).toBeGreaterThan(CLUSTERS / 10);
  });

  it('a plan has hardly more moves than brute force finds', () => {
    const { mendable, mended, planned, fewest } = compareWithBruteForce(300);
    expect(mendable).toBeGreaterThan(50);
    expect(mended / mendable).toBeGreaterThan(0.95);
    expect(planned / fewest).toSatisfy((ratio) => ratio >= 1 && ratio < 1.05);
  });
});

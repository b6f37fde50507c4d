// Advice is tested by following it: the dump is edited as berth says, and the command runs afresh.
import { expect, test } from 'vitest';
import { patchesOf } from '../../../../src/analysis/changes/patches.ts';
import { WAIVER_FLAGS } from '../../../../src/analysis/rebalance/waivers.ts';
import { explain, savings } from '../../../../src/index.ts';
import { byHand, dumpOf, policyOf, randomPlatform, withPatches } from '../../../support/advice.ts';
import { Scene } from '../../../support/scene.ts';

const SEEDS = Number(process.env.CLUSTERS ?? 200);
const open = (platform) => new Scene(dumpOf(platform), policyOf(platform)).opened;

/** Advice that has a change to the policy comes with no patches, so each of its other changes is patched by itself. */
function follow(platform, { changes, patches }, usualApp) {
  if (patches) return withPatches(platform, patches);
  return changes.reduce((each, { workload = `/${usualApp}`, ...change }) => {
    const { cluster } = open(each).snapshot;
    const pod = cluster.stores.Pod.get(`default/${workload.split('/')[1]}-h-0`);
    return byHand(each, change) ?? withPatches(each, patchesOf([change], pod, cluster));
  }, platform);
}

test("each of explain's fixes makes the pod fit as many nodes as it says", () => {
  const types = new Set();
  for (let seed = 0; seed < SEEDS; seed++) {
    const platform = randomPlatform(seed, true);
    const app = Object.keys(platform.places).at(-1);
    const [{ fixes = [] }] = explain(open(platform), `${app}-h-1`);
    for (const fix of fixes) {
      const [{ nodes }] = explain(open(follow(platform, fix, app)), `${app}-h-1`);
      // A lower request for every replica also frees room on the nodes of the others.
      const fitting = nodes
        .filter(({ fits }) => fits)
        .map(({ name }) => name.replace('new', `${fix.changes[0].like}-copy-1`));
      expect(fitting, `seed ${seed}: ${fix.description}`).toEqual(expect.arrayContaining(fix.nodes));
      for (const { type } of fix.changes) types.add(type);
    }
  }
  expect([...types]).toEqual(
    expect.arrayContaining([
      'tolerate',
      'request',
      'uncordon',
      'label',
      'respellLabel',
      'dropNodeSelector',
      'dropHostPort',
      'raiseCap',
      'auditRule',
      'addNode',
    ]),
  );
});

test('each piece of advice from savings saves what it says', () => {
  const types = new Set();
  for (let seed = 0; seed < SEEDS; seed++) {
    const platform = randomPlatform(seed);
    const { rebalanced, blockers } = savings(open(platform));
    for (const release of blockers.flatMap((each) => each.release ?? [])) {
      const waivers = Object.entries(WAIVER_FLAGS).map(([waiver, flag]) => [
        waiver,
        release.changes.some((each) => each.flag === flag),
      ]);
      const after = savings(open(follow(platform, release)), Object.fromEntries(waivers)).rebalanced;
      expect(rebalanced.nodes - after.nodes, `seed ${seed}: ${release.description}`).toBe(release.frees.nodes);
      expect(release.description).not.toContain('control-plane');
      for (const { type } of release.changes) types.add(type);
    }
    for (const { pods, nodes } of blockers) {
      const { stores } = open(platform).snapshot.cluster;
      expect(
        pods.map((key) => stores.Pod.get(key).nodeName),
        `seed ${seed}`,
      ).toEqual(pods.length > 0 ? nodes : []);
    }
  }
  expect([...types]).toEqual(
    expect.arrayContaining([
      'annotate',
      'allowDisruption',
      'deleteBudget',
      'dropNodeSelector',
      'dropNodeAnnotation',
      'waive',
    ]),
  );
});

import { expect, test } from 'vitest';
import { controller, node, onNodes, pod, policy, spread, ZONE } from '../../../support/objects.ts';
import { Scene } from '../../../support/scene.ts';

const zoned = (name, options = {}) => node(name, { labels: { [ZONE]: name, disk: 'ssd' }, ...options });
const member = (name, options = {}) => pod(name, { owner: 'web', labels: { app: 'web' }, ...options });
const fixesOf = (scene, manifest) => scene.explain(manifest).fixes.map(({ description }) => description);

test('a cap can be raised, by no more than is needed', () => {
  const capped = policy({ filters: { MaxPodsPerDomain: { topologyKey: ZONE, max: 1 } } });
  const scene = new Scene([zoned('a'), member('one', { nodeName: 'a' }), member('two', { nodeName: 'a' })], capped);
  expect(fixesOf(scene, member('three'))).toContain("raise max of the policy's rule MaxPodsPerDomain to 3");
});

test('a spread can leave out a zone whose taint keeps the pod away', () => {
  const closed = zoned('b', { taints: [{ key: 'closed', effect: 'NoSchedule' }] });
  const scene = new Scene([zoned('a'), closed, member('one', { nodeName: 'a' })]);
  expect(
    fixesOf(scene, member('two', { topologySpreadConstraints: [spread('web', ZONE, 'DoNotSchedule')] })),
  ).toContain(`set nodeTaintsPolicy: Honor on the spread over ${ZONE}`);
});

test.each([{ disk: 'sdd' }, { disc: 'ssd' }])('the near miss %j gets the right spelling first', (nodeSelector) => {
  expect(fixesOf(new Scene([zoned('a')]), pod('web', { nodeSelector }))[0]).toMatch(/did you mean.*ssd/);
});

test("a new node is offered for a full cluster, but not for a DaemonSet's pod", () => {
  const scene = new Scene([zoned('a'), pod('full', { nodeName: 'a', cpu: '4' })]);
  const affinity = onNodes({ matchFields: [{ key: 'metadata.name', operator: 'In', values: ['a'] }] });
  expect(fixesOf(scene, pod('web'))).toEqual(['add a node like a']);
  expect(fixesOf(scene, pod('agent', { affinity, metadata: controller('DaemonSet', 'agent') }))).toEqual([]);
});

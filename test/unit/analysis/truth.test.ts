// Answers that must not be wrong or silent on what real platforms have.
import { expect, test } from 'vitest';
import { featuresOf } from '../../../src/cluster/model/release.ts';
import { check, rebalance, savings } from '../../../src/index.ts';
import { ZONE, node, object, pod, podTerm, policy, replica, required, workload } from '../../support/objects.ts';
import { pooled, withPools } from '../../support/pools.ts';
import { deadNode, running } from '../../support/running.ts';
import { Scene, WAIVED } from '../../support/scene.ts';
import { boundClaim, mounts, reachableFrom } from '../../support/storage-objects.ts';

const [a, b] = [node('a'), node('b')];

test('disks that hold pods in their zones are in the way', () => {
  const zones = ['a', 'b'].flatMap((zone) => [
    node(zone, { labels: { [ZONE]: zone } }),
    ...boundClaim(`data-${zone}`, reachableFrom(ZONE, zone)),
    replica(`store${zone}-0`, zone, { volumes: mounts(`data-${zone}`) }),
  ]);
  expect(savings(new Scene(zones).opened, WAIVED).blockers[0]).toMatchObject({
    reason: expect.stringMatching(/volume/i),
    release: { changes: [{ type: 'moveVolume' }], frees: { nodes: 1 } },
  });
});

test('a dead node has no free room, and a virtual one no cost', () => {
  const virtual = node('aci', { cpu: '10000', labels: { type: 'virtual-kubelet' } });
  const { now, pools } = savings(
    new Scene([a, deadNode('b'), virtual, pod('fixed', { nodeName: 'a', cpu: '3' })]).opened,
  );
  expect([now.nodes, pools.map(({ free }) => free.cpu)]).toEqual([2, [1000]]);
});

test('a pool whose selector matches no node is pointed out', () => {
  const scene = new Scene([pooled('work-0')], withPools({ wrok: { min: 3 } }));
  rebalance(scene.opened, { freeNodes: true });
  expect(scene.warnings).toContainEqual(expect.stringContaining('the pool wrok matches no node'));
});

test('an autoscaler with no real maximum is not judged at its peak', () => {
  const spec = { scaleTargetRef: { kind: 'Deployment', name: 'web' }, maxReplicas: 2 ** 31 - 1 };
  const scene = new Scene([
    a,
    ...running(workload('Deployment', 'web', 1), ['a']),
    object('autoscaling/v2', 'HorizontalPodAutoscaler', 'web', { spec }),
  ]);
  expect(scene.simulate([], { peak: true }).unjudged).toEqual([expect.stringContaining('over 150000')]);
});

test("an expression that reads the pod's name through cel.bind is judged for each pod", () => {
  const rules = policy({ filters: { Expression: { expression: "cel.bind(p, pod, !p.name.endsWith('-0'))" } } });
  expect(new Scene([a], rules).simulate([workload('Deployment', 'web', 4)]).placed).toHaveLength(3);
});

test.each([
  ['runs elsewhere', [replica('cache-0', 'b')], 1],
  ['runs beside it', [replica('cache-0', 'a'), replica('cache-1', 'b')], 0],
  ['is about to be placed', [replica('cache-0', 'b'), replica('cache-1', undefined)], 0],
  ['is nowhere', [], 0],
])('check of a pod whose required company %s', (_, others, count) => {
  const reader = replica('reader-0', 'a', { affinity: { podAffinity: required(podTerm('cache')) } });
  expect(check(new Scene([a, b, reader, ...others]).opened).violations).toHaveLength(count);
});

test('a pod that missed the webhook is held to the policy, if the webhook is for its namespace', () => {
  const violationsWith = (matchLabels) => {
    const hook = object('admissionregistration.k8s.io/v1', 'MutatingWebhookConfiguration', 'berth', {
      metadata: { labels: { 'helm.sh/chart': 'berth-0.3.0' }, annotations: { 'berth/scheduler-name': 'berth' } },
      webhooks: [
        {
          name: 'pods',
          namespaceSelector: { matchLabels },
          rules: [{ apiGroups: [''], resources: ['pods'], operations: ['CREATE'] }],
        },
      ],
    });
    const scene = new Scene(
      [a, hook, replica('web-0', 'a')],
      policy({ filters: { Expression: { expression: 'false' } } }),
    );
    return check({ ...scene.opened, schedulerNames: ['berth'] }).violations.length;
  };
  expect([violationsWith({}), violationsWith({ opted: 'in' })]).toEqual([1, 0]);
});

test("a pool grows from zero in the zone that a disk names by its driver's label", () => {
  const key = 'topology.ebs.csi.aws.com/zone';
  const template = { allocatable: { cpu: 4, memory: '16Gi' }, zones: ['a', 'b'] };
  const scene = new Scene(
    [
      pooled('work-0', { labels: { [key]: 'a' } }),
      ...boundClaim('notes', reachableFrom(key, 'b')),
      pod('wiki', { volumes: mounts('notes') }),
    ],
    withPools({ work: { template } }),
  );
  expect(scene.simulate([], { autoscale: true }).addedNodes).toHaveLength(1);
});

test("a dump with only another namespace's accounts does not fail a drain", () => {
  const account = object('v1', 'ServiceAccount', 'collector', { metadata: { namespace: 'other' } });
  const router = running(workload('Deployment', 'router', 1, { serviceAccountName: 'router' }), ['a']);
  expect(new Scene([a, b, account, ...router]).simulate([], { drain: ['a'] }).ok).toBe(true);
});

test("kube-scheduler's own feature gates can be passed on, but not a slip for one that berth follows", () => {
  const featureGates = {
    SchedulerQueueingHints: true,
    InPlacePodVerticalScalingExclusiveCPUs: true,
    DRAExtendedResource: true,
  };
  expect(featuresOf({ featureGates })).toEqual({ ...featuresOf({}), DRAExtendedResource: true });
  expect(() => featuresOf({ featureGates: { DRAExtendedResources: true } })).toThrow(
    'did you mean DRAExtendedResource?',
  );
});

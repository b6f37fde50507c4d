// The pods that berth makes from manifests, against those that the API server and the controllers make.
import { beforeAll, describe, expect, test } from 'vitest';
import { readPod } from '../../src/cluster/model/pods/read-pod.ts';
import { snapshotOf } from '../../src/cluster/snapshot/dump.ts';
import { Field } from '../../src/util/field.ts';
import { collectionPath } from '../support/control-plane.ts';
import {
  HOST,
  node,
  object,
  pod,
  podTerm,
  preferred,
  priorityClass,
  required,
  spread,
  workload,
} from '../support/objects.ts';
import { Child, until } from '../support/processes.ts';
import { hasProgram, has, program } from '../support/programs.ts';
import { Scene, manifestsOf } from '../support/scene.ts';
import { useStage } from '../support/stage.ts';
import { claimSpec } from '../support/storage-objects.ts';
import { podsFor } from '../support/workload-pods.ts';

const classes = [
  object('v1', 'Namespace', 'limited'),
  priorityClass('usual', 5, { globalDefault: true }),
  priorityClass('polite', 9, { preemptionPolicy: 'Never' }),
  object('node.k8s.io/v1', 'RuntimeClass', 'sandbox', {
    handler: 'sandbox',
    overhead: { podFixed: { cpu: '250m', memory: '120Mi' } },
    scheduling: { nodeSelector: { sandbox: 'yes' }, tolerations: [{ key: 'sandbox', operator: 'Exists' }] },
  }),
];
const limitRange = object('v1', 'LimitRange', 'defaults', {
  metadata: { namespace: 'limited' },
  spec: {
    limits: [
      {
        type: 'Container',
        max: { memory: '2Gi' },
        min: { 'ephemeral-storage': '1Mi' },
        default: { cpu: '2' },
        defaultRequest: { cpu: '300m' },
      },
    ],
  },
});
const keyed = (list: string) => podTerm('web', HOST, { [list]: ['version', 'absent'] });

const COMPARED_WHOLE = [
  'requests',
  'limits',
  'priority',
  'priorityClassName',
  'mayPreempt',
  'nodeSelector',
  'nodeAffinity',
  'podTerms',
  'hostPorts',
  'claims',
  'namespace',
] as const;

/** What scheduling reads, without what differs from one creation to the next. */
function essence(made) {
  const tolerations = made.tolerations.map((each) => JSON.stringify(each)).toSorted();
  const spreads = made.spread.map(({ selector }) => new Set(selector.map((each) => JSON.stringify(each))));
  const labelKeys = [...made.labels.keys()]
    .filter((key) => key !== 'pod-template-generation')
    .map(String)
    .toSorted();
  return {
    ...Object.fromEntries(COMPARED_WHOLE.map((field) => [field, made[field]])),
    tolerations,
    spreads,
    labelKeys,
    owner: made.controller?.kind,
  };
}

function predict(objects, manifest) {
  return podsFor(manifestsOf([manifest]), snapshotOf(manifestsOf(objects))).map((each) => essence(each.pod));
}

describe.skipIf(!has('kubernetes'))('beside the real', () => {
  const stage = useStage();
  beforeAll(() => stage.create(classes));

  test("API server's dry run", async () => {
    await stage.create(limitRange);
    const cases = {
      plain: {},
      'requests-from-limits': { requests: { cpu: '1' }, limits: { cpu: '2', memory: '1Gi', 'example.com/gpu': '1' } },
      'limit-range': {
        namespace: 'limited',
        requests: {},
        initContainers: [{ name: 'init', image: 'i', restartPolicy: 'Always' }],
      },
      'limit-before-range': { namespace: 'limited', requests: {}, limits: { cpu: '1500m' } },
      'pod-level': { requests: { cpu: '200m' }, resources: { limits: { cpu: '2', memory: '1Gi' } } },
      priority: { priorityClassName: 'polite' },
      critical: { priorityClassName: 'system-cluster-critical' },
      runtime: { runtimeClassName: 'sandbox', nodeSelector: { disk: 'ssd' } },
      tolerant: { tolerations: [{ key: 'node.kubernetes.io/not-ready', operator: 'Exists' }] },
      'host-network': { hostNetwork: true, container: { ports: [{ containerPort: 53, protocol: 'UDP' }] } },
      'label-keys': {
        labels: { app: 'web', version: '2' },
        affinity: {
          podAffinity: required(keyed('matchLabelKeys')),
          podAntiAffinity: preferred(5, keyed('mismatchLabelKeys')),
        },
        topologySpreadConstraints: [spread('web', HOST, 'DoNotSchedule', { matchLabelKeys: ['version'] })],
      },
    };
    for (const [name, options] of Object.entries(cases)) {
      const manifest = pod(name, options);
      const real = await stage.plane.api('POST', `${collectionPath(manifest)}?dryRun=All`, manifest);
      expect.soft(predict([...classes, limitRange], manifest), name).toEqual([essence(readPod(Field.root(real)))]);
    }
  });

  test('API server, for what a class or a quota refuses', async () => {
    const hard = { 'limits.example.com/a': '1', 'example.com/a': '1', 'requests.example.com/b': '1' };
    const status = { hard, used: Object.fromEntries(Object.keys(hard).map((name) => [name, '0'])) };
    const quota = object('v1', 'ResourceQuota', 'team', { metadata: { namespace: 'limited' }, spec: { hard }, status });
    const stored = await stage.plane.api('POST', collectionPath(quota), quota);
    await stage.plane.api('PUT', `${collectionPath(quota)}/team/status`, { ...stored, status });
    const two = (name) => ({ namespace: 'limited', limits: { [name]: '2' } });
    const overhead = { cpu: '0.25', memory: '120Mi' };
    const cases = [
      [false, { preemptionPolicy: 'Never' }],
      [false, { preemptionPolicy: 'PreemptLowerPriority', priorityClassName: 'polite' }],
      [true, { preemptionPolicy: 'Never', priorityClassName: 'polite' }],
      [false, { overhead }],
      [false, { overhead: { cpu: '250m' }, runtimeClassName: 'sandbox' }],
      [true, { overhead, runtimeClassName: 'sandbox' }],
      [false, two('example.com/b')],
      [true, two('example.com/a')],
    ];
    const scene = new Scene([...classes, object('v1', 'Namespace', 'default'), quota]);
    for (const [isAdmitted, options] of cases) {
      const manifest = pod('p', options);
      const real = () =>
        stage.plane.api('POST', `${collectionPath(manifest)}?dryRun=All`, manifest).then(
          () => true,
          () => false,
        );
      // Admission learns of the quota through a watch.
      await expect.poll(real).toBe(isAdmitted);
      expect.soft(scene.simulate([manifest]).pending, JSON.stringify(options)).toHaveLength(Number(isAdmitted));
    }
  });

  test.skipIf(!hasProgram('kube-controller-manager'))('controllers', async () => {
    const nodes = [
      node('a'),
      node('b', { unschedulable: true }),
      node('c', { taints: [{ key: 'x', effect: 'NoSchedule' }] }),
    ];
    const { template } = workload('Job', 'job', 1, { restartPolicy: 'Never' }).spec;
    const workloads = [
      workload('Deployment', 'deployment', 2),
      workload('DaemonSet', 'daemons', undefined, { hostNetwork: true }),
      workload(
        'StatefulSet',
        'set',
        2,
        {},
        {
          podManagementPolicy: 'Parallel',
          volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claimSpec('x') }],
        },
      ),
      object('batch/v1', 'Job', 'job', { spec: { parallelism: 3, completions: 2, template } }),
    ];
    await stage.create(nodes, workloads);
    const flags = [
      `--kubeconfig=${stage.plane.kubeconfig}`,
      '--leader-elect=false',
      '--secure-port=0',
      '--controllers=deployment,replicaset,daemonset,statefulset,job',
    ];
    stage.keep(new Child(program('kube-controller-manager'), flags));
    await until('eight pods', async () => (await stage.plane.pods()).length >= 8, 60);

    const real = (await stage.plane.pods()).map((each) => readPod(Field.root(each)));
    for (const manifest of workloads) {
      const made = real.filter(({ labels }) => labels.get('app') === manifest.metadata.name).map(essence);
      expect.soft(new Set(predict([...classes, ...nodes], manifest)), manifest.kind).toEqual(new Set(made));
    }
  });
});

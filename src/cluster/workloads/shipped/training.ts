// The kinds of training and batch operators. Each entry follows the source of its operator.
import type { KindEntry, PodSetEntry } from '../kind-entry.ts';

function container(name: string, cpu: string, memory: string): string {
  const amounts = `{'cpu': '${cpu}', 'memory': '${memory}'}`;
  return `{'name': '${name}', 'resources': {'requests': ${amounts}, 'limits': ${amounts}}}`;
}

const JOB_SET: KindEntry = {
  group: 'jobset.x-k8s.io',
  kind: 'JobSet',
  like: 'Job',
  together: true,
  nameLabel: 'jobset.sigs.k8s.io/jobset-name',
  suspended: 'spec.suspend',
  unsupported: {
    'its exclusive topology': `([metadata] + spec.replicatedJobs.map(job, job.template.?metadata.orValue({})))
      .exists(each, 'alpha.jobset.sigs.k8s.io/exclusive-topology' in each.?annotations.orValue({}))`,
    'Jobs that wait for others to complete':
      "spec.replicatedJobs.exists(job, job.?dependsOn.orValue([]).exists(other, other.status == 'Complete'))",
    'its volumeClaimPolicies': 'spec.volumeClaimPolicies',
  },
  podSets: [
    {
      each: 'spec.replicatedJobs',
      name: 'item.name',
      template: 'item.template.spec.template',
      count: `item.?replicas.orValue(1) * cel.bind(parallelism, item.template.spec.?parallelism.orValue(1),
        [parallelism, item.template.spec.?completions.orValue(parallelism)].min())`,
      labels: {
        'jobset.sigs.k8s.io/jobset-name': 'metadata.name',
        'jobset.sigs.k8s.io/replicatedjob-name': 'item.name',
      },
    },
  ],
};

function kubeflowJob(kind: string, replicaSpecs: string, podSet: Partial<PodSetEntry> = {}): KindEntry {
  const labels = {
    'training.kubeflow.org/job-name': 'metadata.name',
    'training.kubeflow.org/replica-type': 'key.lowerAscii()',
  };
  return {
    group: 'kubeflow.org',
    kind,
    like: 'Job',
    together: true,
    suspended: 'spec.runPolicy.suspend',
    unsupported: { 'its elasticPolicy': 'spec.elasticPolicy' },
    podSets: [
      {
        each: `spec.${replicaSpecs}`,
        name: 'key.lowerAscii()',
        template: 'item.template',
        count: 'item.?replicas.orValue(1)',
        labels,
        ...podSet,
      },
    ],
  };
}

/** The training operator serves v1, and the MPI operator v2beta1. They label their pods differently. */
const IS_V1 = "apiVersion.endsWith('/v1')";

const MPI_JOB = kubeflowJob('MPIJob', 'mpiReplicaSpecs', {
  count: "key == 'Launcher' ? 1 : item.?replicas.orValue(0)",
  labels: {
    'training.kubeflow.org/job-name': 'metadata.name',
    'training.kubeflow.org/replica-type': `${IS_V1} ? key.lowerAscii() : ''`,
    'training.kubeflow.org/job-role': `${IS_V1} ? '' : key.lowerAscii()`,
  },
  pod: {
    spec: {
      initContainers: [
        `${IS_V1} && key == 'Launcher' ? [{'name': 'kubectl-delivery', 'resources':
          {'limits': {'cpu': '100m', 'memory': '512Mi', 'ephemeral-storage': '5Gi'}}}] : []`,
      ],
    },
  },
});

/** `spec` is where the cluster's spec lies. */
function rayPodSets(spec: string): PodSetEntry[] {
  const autoscaler = `has(${spec}.autoscalerOptions) && has(${spec}.autoscalerOptions.resources)
    ? {'name': 'autoscaler', 'resources': ${spec}.autoscalerOptions.resources} : ${container('autoscaler', '500m', '512Mi')}`;
  return [
    {
      name: "'head'",
      template: `${spec}.headGroupSpec.template`,
      count: '1',
      labels: { 'ray.io/node-type': "'head'" },
      pod: { spec: { containers: [`${spec}.enableInTreeAutoscaling ? [${autoscaler}] : []`] } },
    },
    {
      each: `${spec}.workerGroupSpecs`,
      name: 'item.groupName',
      template: 'item.template',
      count: `item.?suspend.orValue(false) ? 0 : item.?numOfHosts.orValue(1) *
        [[item.?replicas.orValue(0), item.?minReplicas.orValue(0)].max(), item.?maxReplicas.orValue(2147483647)].min()`,
      labels: { 'ray.io/node-type': "'worker'", 'ray.io/group': 'item.groupName' },
      pod: { spec: { initContainers: [container('wait-gcs-ready', '200m', '256Mi')] } },
    },
  ];
}

const RAY = { group: 'ray.io', movable: false, suspended: 'spec.suspend' };

const LWS = 'leaderworkerset.sigs.k8s.io';
const GROUP_SIZE = 'spec.leaderWorkerTemplate.?size.orValue(1)';

function leaderOrWorkers(podSet: PodSetEntry): PodSetEntry {
  return {
    each: 'range(spec.?replicas.orValue(1))',
    pod: {
      metadata: {
        labels: { [`${LWS}/group-key`]: "metadata.name + '-' + key" },
        annotations: { [`${LWS}/size`]: `string(${GROUP_SIZE})` },
      },
    },
    claims: [
      `spec.leaderWorkerTemplate.volumeClaimTemplates.map(claim, {'name': claim.metadata.name,
        'size': claim.spec.resources.requests.storage, 'storageClass': claim.spec.?storageClassName.orValue(''),
        'accessModes': claim.spec.accessModes})`,
    ],
    ...podSet,
    labels: { [`${LWS}/name`]: 'metadata.name', [`${LWS}/group-index`]: 'key', ...podSet.labels },
  };
}

export const TRAINING_KINDS: readonly KindEntry[] = [
  JOB_SET,
  kubeflowJob('PyTorchJob', 'pytorchReplicaSpecs'),
  kubeflowJob('TFJob', 'tfReplicaSpecs'),
  kubeflowJob('XGBoostJob', 'xgbReplicaSpecs'),
  kubeflowJob('PaddleJob', 'paddleReplicaSpecs'),
  kubeflowJob('JAXJob', 'jaxReplicaSpecs'),
  MPI_JOB,
  { ...RAY, kind: 'RayCluster', like: 'ReplicaSet', podSets: rayPodSets('spec') },
  {
    ...RAY,
    kind: 'RayJob',
    like: 'Job',
    together: true,
    finished: "status.jobDeploymentStatus in ['Complete', 'Failed']",
    unsupported: { 'its submitterPodTemplate': 'spec.submitterPodTemplate' },
    podSets: rayPodSets('spec.rayClusterSpec'),
  },
  {
    group: 'leaderworkerset.x-k8s.io',
    kind: 'LeaderWorkerSet',
    shortName: 'lws',
    like: 'StatefulSet',
    nameLabel: `${LWS}/name`,
    unsupported: {
      'its exclusive topology': "metadata.annotations.exists(key, key.endsWith('exclusive-topology'))",
      'its maxSurge': "!(spec.rolloutStrategy.rollingUpdateConfiguration.maxSurge in [0, '0%'])",
    },
    podSets: [
      leaderOrWorkers({
        name: "'leader-' + key",
        template: 'spec.leaderWorkerTemplate.?leaderTemplate.orValue(spec.leaderWorkerTemplate.workerTemplate)',
        count: '1',
        firstIndex: 'item',
        labels: { [`${LWS}/worker-index`]: "'0'" },
      }),
      leaderOrWorkers({
        name: "'workers-' + key",
        template: 'spec.leaderWorkerTemplate.workerTemplate',
        count: `${GROUP_SIZE} - 1`,
        podPrefix: "metadata.name + '-' + key",
        firstIndex: '1',
      }),
    ],
  },
  {
    group: 'batch.volcano.sh',
    kind: 'Job',
    shortName: 'vcjob',
    like: 'Job',
    together: true,
    finished: "status.state.phase in ['Completed', 'Failed', 'Terminated', 'Aborted']",
    unsupported: { 'its volumes': 'spec.volumes', 'its networkTopology': 'spec.networkTopology' },
    podSets: [
      {
        each: 'spec.tasks',
        name: "item.?name.orValue('default' + key)",
        template: 'item.template',
        count: 'item.?replicas.orValue(0)',
        labels: {
          'volcano.sh/job-name': 'metadata.name',
          'volcano.sh/task-spec': "item.?name.orValue('default' + key)",
        },
        pod: {
          spec: {
            schedulerName: "spec.?schedulerName.orValue('volcano')",
            priorityClassName: 'spec.priorityClassName',
          },
        },
      },
    ],
  },
];

// Every kind that berth knows without a policy.
import { words } from '../../../util/text.ts';
import type { KindEntry } from '../kind-entry.ts';
import { STATEFUL_KINDS } from './stateful.ts';
import { TRAINING_KINDS } from './training.ts';

const BY_REVISION = { revisionLabel: 'controller-revision-hash' };

export const BUILT_IN_KINDS: readonly KindEntry[] = [
  { group: '', kind: 'ReplicationController', shortName: 'rc', like: 'ReplicaSet' },
  { group: 'apps', kind: 'ReplicaSet', shortName: 'rs', like: 'ReplicaSet' },
  {
    group: 'apps',
    kind: 'Deployment',
    shortName: 'deploy',
    like: 'Deployment',
    child: 'ReplicaSet',
    revisionLabel: 'pod-template-hash',
  },
  { group: 'apps', kind: 'StatefulSet', shortName: 'sts', like: 'StatefulSet', ...BY_REVISION },
  { group: 'apps', kind: 'DaemonSet', shortName: 'ds', like: 'DaemonSet', ...BY_REVISION },
  { group: 'batch', kind: 'Job', like: 'Job' },
  { group: 'batch', kind: 'CronJob', shortName: 'cj', like: 'CronJob', child: 'Job', revisionLabel: 'controller-uid' },
];

/** Their specs have the fields of a built-in kind. */
const CONTROLLER_KINDS: readonly KindEntry[] = [
  {
    group: 'argoproj.io',
    kind: 'Rollout',
    shortName: 'ro',
    like: 'Deployment',
    child: 'ReplicaSet',
    revisionLabel: 'rollouts-pod-template-hash',
  },
  {
    group: 'apps.openshift.io',
    kind: 'DeploymentConfig',
    shortName: 'dc',
    like: 'Deployment',
    child: 'ReplicationController',
    revisionLabel: 'deployment',
  },
  {
    group: 'apps.kruise.io',
    kind: 'CloneSet',
    shortName: 'clone',
    like: 'Deployment',
    strategy: { maxSurge: 0, maxUnavailable: '20%' },
    ...BY_REVISION,
  },
  {
    group: 'apps.kruise.io',
    kind: 'StatefulSet',
    shortName: 'asts',
    like: 'StatefulSet',
    unsupported: { 'its reserveOrdinals': 'spec.reserveOrdinals' },
    ...BY_REVISION,
  },
  { group: 'apps.kruise.io', kind: 'DaemonSet', shortName: 'ads', like: 'DaemonSet', ...BY_REVISION },
];

/** These make pods from what another object, a chart or a repository says. */
const INDIRECT_KINDS: readonly KindEntry[] = Object.entries({
  'trainer.kubeflow.org': 'TrainJob',
  'helm.toolkit.fluxcd.io': 'HelmRelease',
  'kustomize.toolkit.fluxcd.io': 'Kustomization',
  'helm.cattle.io': 'HelmChart',
  'argoproj.io': 'Application ApplicationSet Workflow CronWorkflow',
  'kafka.strimzi.io': 'Kafka',
  'ray.io': 'RayService',
  'serving.kserve.io': 'InferenceService',
  'sparkoperator.k8s.io': 'SparkApplication',
  'tekton.dev': 'PipelineRun TaskRun',
}).flatMap(([group, kinds]) => words(kinds).map((kind) => ({ group, kind })));

export const OPERATOR_KINDS: readonly KindEntry[] = [
  ...CONTROLLER_KINDS,
  ...TRAINING_KINDS,
  ...STATEFUL_KINDS,
  ...INDIRECT_KINDS,
];

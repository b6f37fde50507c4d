import { type Collection, collection } from '../model/kinds.ts';

/** The built-in controller that a kind behaves like. */
export type Behaviour = 'Pod' | 'ReplicaSet' | 'Deployment' | 'StatefulSet' | 'DaemonSet' | 'Job' | 'CronJob';

export interface WorkloadKind extends Collection {
  readonly like: Behaviour;
  /** As kubectl has it. */
  readonly shortName?: string;
  /** The kind of the objects that it makes, and that own its pods. */
  readonly child?: 'ReplicaSet' | 'ReplicationController' | 'Job';
  /** The label that tells its pods' revisions apart. */
  readonly revisionLabel?: string;
}

function kindOf(
  kind: string,
  apiVersion: string,
  like: Behaviour,
  rest: Omit<WorkloadKind, keyof Collection | 'like'> = {},
): WorkloadKind {
  return { ...collection(kind, apiVersion, 'namespaced'), like, ...rest };
}

const BY_REVISION = { revisionLabel: 'controller-revision-hash' };

export const POD_KIND = kindOf('Pod', 'v1', 'Pod', { shortName: 'po' });

export const BUILT_IN_WORKLOADS: readonly WorkloadKind[] = [
  kindOf('ReplicationController', 'v1', 'ReplicaSet', { shortName: 'rc' }),
  kindOf('ReplicaSet', 'apps/v1', 'ReplicaSet', { shortName: 'rs' }),
  kindOf('Deployment', 'apps/v1', 'Deployment', {
    shortName: 'deploy',
    child: 'ReplicaSet',
    revisionLabel: 'pod-template-hash',
  }),
  kindOf('StatefulSet', 'apps/v1', 'StatefulSet', { shortName: 'sts', ...BY_REVISION }),
  kindOf('DaemonSet', 'apps/v1', 'DaemonSet', { shortName: 'ds', ...BY_REVISION }),
  kindOf('Job', 'batch/v1', 'Job'),
  kindOf('CronJob', 'batch/v1', 'CronJob', { shortName: 'cj', child: 'Job', revisionLabel: 'controller-uid' }),
];

/** With those of Argo Rollouts, OpenShift and OpenKruise. */
export const WORKLOAD_KINDS: readonly WorkloadKind[] = [
  ...BUILT_IN_WORKLOADS,
  kindOf('Rollout', 'argoproj.io/v1alpha1', 'Deployment', {
    shortName: 'ro',
    child: 'ReplicaSet',
    revisionLabel: 'rollouts-pod-template-hash',
  }),
  kindOf('DeploymentConfig', 'apps.openshift.io/v1', 'Deployment', {
    shortName: 'dc',
    child: 'ReplicationController',
    revisionLabel: 'deployment',
  }),
  kindOf('CloneSet', 'apps.kruise.io/v1alpha1', 'Deployment', { shortName: 'clone', ...BY_REVISION }),
  kindOf('StatefulSet', 'apps.kruise.io/v1beta1', 'StatefulSet', BY_REVISION),
  kindOf('DaemonSet', 'apps.kruise.io/v1alpha1', 'DaemonSet', BY_REVISION),
];

/** The kind that kubectl takes a word for: Deployment, deployments.apps or deploy. */
export function kindNamed(word: string): WorkloadKind | undefined {
  const [name] = word.toLowerCase().split('.');
  return [POD_KIND, ...WORKLOAD_KINDS].find(({ kind, plural, shortName }) =>
    [kind.toLowerCase(), plural, shortName].includes(name),
  );
}

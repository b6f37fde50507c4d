// What tells the built-in controllers apart. Other folders ask for one of these traits, and never for a kind's name.

export const BEHAVIOUR_NAMES = ['ReplicaSet', 'Deployment', 'StatefulSet', 'DaemonSet', 'Job', 'CronJob'] as const;

export interface Behaviour {
  readonly name: 'Pod' | (typeof BEHAVIOUR_NAMES)[number];
  /** It is a pod that no controller makes. */
  readonly isBare?: true;
  /** It has one pod for each node. */
  readonly isPerNode?: true;
  /** Its pods finish. */
  readonly runsToEnd?: true;
  /** It makes a new Job from time to time. */
  readonly isScheduled?: true;
  /** A replacement has the name, and so the claims, of the pod before it. */
  readonly keepsNames?: true;
  /** It has a number of replicas, which an autoscaler can set and a disruption budget can read. */
  readonly hasScale?: true;
  /** It replaces the pods of an earlier template. */
  readonly rollsOut?: true;
}

export const BEHAVIOURS: { readonly [Name in Behaviour['name']]: Behaviour } = {
  Pod: { name: 'Pod', isBare: true, keepsNames: true },
  ReplicaSet: { name: 'ReplicaSet', hasScale: true },
  Deployment: { name: 'Deployment', hasScale: true, rollsOut: true },
  StatefulSet: { name: 'StatefulSet', hasScale: true, rollsOut: true, keepsNames: true },
  DaemonSet: { name: 'DaemonSet', isPerNode: true, rollsOut: true },
  Job: { name: 'Job', runsToEnd: true },
  CronJob: { name: 'CronJob', runsToEnd: true, isScheduled: true },
};

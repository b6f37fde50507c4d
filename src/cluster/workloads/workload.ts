// An object that a controller makes pods for, from a manifest or from the cluster.
import { NONE } from '../../util/collections.ts';
import type { Field } from '../../util/field.ts';
import { jobSize } from '../model/groupings.ts';
import { type Owner, readController } from '../model/meta.ts';
import { type Selector, readLabelSelector, selectorOf } from '../model/selector.ts';
import { type IntOrPercent, readIntOrPercent } from './int-or-percent.ts';
import { digestOf } from './template-digest.ts';
import type { WorkloadKind } from './workload-kinds.ts';

/** As many as Kubernetes supports in a cluster. */
export const MOST_PODS = 150_000;

export interface WorkloadName {
  readonly namespace: string;
  readonly kind: string;
  readonly name: string;
}

export interface Strategy {
  readonly type: 'RollingUpdate' | 'Recreate' | 'OnDelete';
  readonly maxSurge: IntOrPercent;
  readonly maxUnavailable: IntOrPercent;
  /** A StatefulSet's pods below this index keep their revision. */
  readonly partition: number;
}

export interface JobState {
  /** It has ended, or some of its pods have succeeded. */
  readonly hasRun: boolean;
  /** How many more of its pods may fail before the Job does. */
  readonly retriesLeft: number;
  /** What its podFailurePolicy makes of an evicted pod. */
  readonly onDisruption: string;
  readonly backoffLimitPerIndex: number | undefined;
}

export interface Workload extends WorkloadName {
  readonly type: WorkloadKind;
  /** Of a workload in the cluster, only what a snapshot keeps. */
  readonly object: Field;
  readonly controller: Owner | undefined;
  readonly createdAt: number | undefined;
  /** How many pods it runs at once. Undefined for a DaemonSet, and where `replicas` is left out. */
  readonly replicas: number | undefined;
  /** A Deployment that is paused, or a Job or CronJob that is suspended. */
  readonly paused: boolean;
  readonly strategy: Strategy;
  /** A StatefulSet that makes each pod only when those before it are ready. */
  readonly ordered: boolean;
  readonly firstIndex: number;
  readonly selector: Selector;
  /** Snapshots of release 0.1.0 have neither this nor the digest. */
  readonly template: Field | undefined;
  readonly digest: string | undefined;
  readonly claimTemplates: readonly Field[];
  /** The revision that a StatefulSet is bringing its pods to. */
  readonly updateRevision: string;
  readonly job: JobState | undefined;
  /** What the API server said when it last refused one of the pods. */
  readonly createFailure: string | undefined;
}

export function workloadKey({ kind, namespace, name }: WorkloadName): string {
  return `${kind} ${namespace}/${name}`;
}

/** The part that holds the pod template. */
export function specOf({ like }: WorkloadKind, object: Field): Field {
  return like === 'CronJob' ? object.at('spec').at('jobTemplate').at('spec') : object.at('spec');
}

function isSuspended(object: Field, spec: Field): boolean {
  return spec.at('suspend').flag() || object.at('spec').at('suspend').flag();
}

function readReplicas({ like }: WorkloadKind, object: Field, spec: Field): number | undefined {
  if (like === 'Pod') return 1;
  if (!like.endsWith('Job')) return spec.at('replicas').optional((field) => field.integer());
  if (isSuspended(object, spec)) return 0;
  return jobSize(spec, object.at('status'));
}

function readStrategy({ kind, like }: WorkloadKind, spec: Field): Strategy {
  const strategy = spec.at(spec.at('updateStrategy').present ? 'updateStrategy' : 'strategy');
  const type = strategy.at('type').value;
  const rolling =
    ['rollingUpdate', 'rollingParams', 'canary'].map((key) => strategy.at(key)).find(({ present }) => present) ??
    strategy;
  const [surge, unavailable] = strategy.at('blueGreen').present
    ? (['100%', 0] as const)
    : kind === 'CloneSet'
      ? ([0, '20%'] as const)
      : like === 'Deployment'
        ? (['25%', '25%'] as const)
        : ([0, 1] as const);
  return {
    type: type === 'Recreate' || type === 'OnDelete' ? type : 'RollingUpdate',
    maxSurge: readIntOrPercent(rolling.at('maxSurge'), surge),
    maxUnavailable: readIntOrPercent(rolling.at('maxUnavailable'), unavailable),
    partition: like === 'StatefulSet' ? rolling.at('partition').integer() : 0,
  };
}

function readJob(spec: Field, status: Field, finished: boolean): JobState {
  const isAboutDisruption = (rule: Field): boolean =>
    rule
      .at('onPodConditions')
      .items()
      .some((condition) => condition.at('type').value === 'DisruptionTarget');
  const backoffLimitPerIndex = spec.at('backoffLimitPerIndex').optional((field) => field.integer());
  const backoffLimit = spec.at('backoffLimit').integer(backoffLimitPerIndex === undefined ? 6 : Infinity);
  return {
    hasRun: finished || status.at('succeeded').integer() > 0,
    retriesLeft: backoffLimit - status.at('failed').integer(),
    onDisruption:
      spec.at('podFailurePolicy').at('rules').items().find(isAboutDisruption)?.at('action').text() ?? 'Count',
    backoffLimitPerIndex,
  };
}

function readSelector(spec: Field): Selector {
  const field = spec.at('selector');
  if (!field.present) return selectorOf(spec.at('template').at('metadata').at('labels').textMap());
  const isPlain = !field.at('matchLabels').present && !field.at('matchExpressions').present;
  return isPlain ? selectorOf(field.textMap()) : readLabelSelector(field);
}

export function readWorkload(type: WorkloadKind, object: Field): Workload {
  const [metadata, spec, status] = [object.at('metadata'), specOf(type, object), object.at('status')];
  const template = type.like === 'Pod' ? object : spec.at('template');
  const condition = (...types: string[]): Field | undefined =>
    status
      .at('conditions')
      .items()
      .find((each) => types.includes(each.at('type').text()) && each.at('status').value === 'True');
  const finished = condition('Complete', 'Failed') !== undefined;
  return {
    type,
    object,
    kind: type.kind,
    name:
      metadata.at('name').text(metadata.at('generateName').text().replace(/-$/, '')) ||
      metadata.at('name').fail('is required'),
    namespace: metadata.at('namespace').text('default'),
    controller: readController(metadata),
    createdAt: metadata.at('creationTimestamp').time(),
    replicas: finished ? 0 : readReplicas(type, object, spec),
    paused: spec.at('paused').flag() || isSuspended(object, spec),
    strategy: readStrategy(type, spec),
    ordered: type.like === 'StatefulSet' && spec.at('podManagementPolicy').value !== 'Parallel',
    firstIndex: spec.at('ordinals').at('start').integer(),
    selector: readSelector(spec),
    template: template.optional((field) => field),
    digest: spec.at('templateDigest').text() || template.optional(digestOf),
    claimTemplates: type.like === 'StatefulSet' ? spec.at('volumeClaimTemplates').items() : NONE,
    updateRevision: status.at('updateRevision').text(),
    job: type.like === 'Job' ? readJob(spec, status, finished) : undefined,
    createFailure: condition('ReplicaFailure')?.at('message').text(),
  };
}

// An object that a controller makes pods for, from a manifest or from the cluster.
import { NONE } from '../../util/collections.ts';
import { Field } from '../../util/field.ts';
import { jobSize } from '../model/groupings.ts';
import { type Owner, readController } from '../model/meta.ts';
import { type Labels, type Selector, matches, readLabelSelector, selectorOf } from '../model/selector.ts';
import { BEHAVIOURS } from './behaviours.ts';
import { type IntOrPercent, readIntOrPercent } from './int-or-percent.ts';
import { type PodSetSpec, conditionOf, interpret } from './interpret.ts';
import { QUEUE_LABEL } from './pod-group.ts';
import { digestOf } from './template-digest.ts';
import { type QualifiedKind, type WorkloadKind, qualify } from './workload-kinds.ts';

export interface WorkloadName extends QualifiedKind {
  readonly namespace: string;
  readonly name: string;
}

export interface Strategy {
  readonly type: 'RollingUpdate' | 'Recreate' | 'OnDelete';
  readonly maxSurge: IntOrPercent;
  readonly maxUnavailable: IntOrPercent;
  /** Every old pod stays until every new one is available. */
  readonly keepsOldPods: boolean;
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
  /** It replaces a pod only once that has ended, and not while it is terminating. */
  readonly awaitsEnd: boolean;
}

interface WorkloadObject extends WorkloadName {
  readonly type: WorkloadKind;
  /** Of a workload in the cluster, only what a snapshot keeps. */
  readonly object: Field;
  readonly controller: Owner | undefined;
  readonly createdAt: number | undefined;
}

export interface Workload extends WorkloadObject {
  readonly podSets: readonly PodSet[];
  /** What berth cannot tell of its pods. */
  readonly unsupported: readonly string[];
}

/** The pods of a workload that have one template. Its name is the workload's. */
export interface PodSet extends WorkloadObject {
  /** Tells it from the workload's other pod sets. */
  readonly role: string;
  /** With the fields of the built-in kind that it is like. */
  readonly spec: Field;
  /** Whether a pod of the workload is one of this set. */
  readonly includes: (labels: Labels) => boolean;
  /** The name of a pod without its index. */
  readonly podPrefix: string;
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

export function workloadKey({ kind, group, namespace, name }: WorkloadName): string {
  return `${kind}${group === undefined ? '' : `.${group}`} ${namespace}/${name}`;
}

export function podSetKey(podSet: WorkloadName & Pick<PodSet, 'role'>): string {
  return `${workloadKey(podSet)} ${podSet.role}`;
}

/** Without the other fields of what is given. */
export function nameOfWorkload({ namespace, kind, group, name }: WorkloadName): WorkloadName {
  return group === undefined ? { namespace, kind, name } : { namespace, kind, group, name };
}

/** The Deployment whose template a Rollout borrows. */
export function lenderOf({ namespace, spec }: PodSet): WorkloadName | undefined {
  return spec
    .at('workloadRef')
    .optional((reference) => ({ namespace, kind: 'Deployment', name: reference.at('name').text() }));
}

export function claimNameOf(template: Field, podName: string): string {
  const usual = `${template.at('metadata').at('name').required().text()}-$(pod)`;
  return template.at('claimName').text(usual).replace('$(pod)', podName);
}

function readReplicas({ like }: WorkloadKind, object: Field, spec: Field, isSuspended: boolean): number | undefined {
  if (like.isBare) return 1;
  if (isSuspended) return 0;
  if (like.runsToEnd) return jobSize(spec, object.at('status'));
  return like.isPerNode ? undefined : spec.at('replicas').optional((field) => field.integer());
}

function readStrategy({ like, strategy: usual }: WorkloadKind, spec: Field): Strategy {
  const strategy = spec.at(spec.at('updateStrategy').present ? 'updateStrategy' : 'strategy');
  const type = strategy.at('type').value;
  const rolling =
    ['rollingUpdate', 'rollingParams', 'canary'].map((key) => strategy.at(key)).find(({ present }) => present) ??
    strategy;
  // A canary whose traffic is routed has no use for maxSurge and maxUnavailable.
  const keepsOldPods =
    strategy.at('blueGreen').present ||
    (rolling.at('trafficRouting').present && !rolling.at('dynamicStableScale').flag());
  const limits = keepsOldPods ? Field.root({}) : rolling;
  const { maxSurge, maxUnavailable } = keepsOldPods
    ? ({ maxSurge: '100%', maxUnavailable: 0 } as const)
    : (usual ??
      (like === BEHAVIOURS.Deployment
        ? ({ maxSurge: '25%', maxUnavailable: '25%' } as const)
        : { maxSurge: 0, maxUnavailable: 1 }));
  return {
    type: type === 'Recreate' || type === 'OnDelete' ? type : 'RollingUpdate',
    maxSurge: readIntOrPercent(limits.at('maxSurge'), maxSurge),
    maxUnavailable: readIntOrPercent(limits.at('maxUnavailable'), maxUnavailable),
    keepsOldPods,
    partition: like.keepsNames ? rolling.at('partition').integer() : 0,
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
    awaitsEnd: spec.at('podFailurePolicy').present || spec.at('podReplacementPolicy').value === 'Failed',
  };
}

function readSelector(spec: Field): Selector {
  const field = spec.at('selector');
  if (!field.present) return selectorOf(spec.at('template').at('metadata').at('labels').textMap());
  const isPlain = !field.at('matchLabels').present && !field.at('matchExpressions').present;
  return isPlain ? selectorOf(field.textMap()) : readLabelSelector(field);
}

function readPodSet(
  head: WorkloadObject,
  { name: role, spec, template }: PodSetSpec,
  finished: boolean,
): Omit<PodSet, 'includes'> {
  const { type, object } = head;
  const { like } = type;
  const status = object.at('status');
  const isSuspended = spec.at('suspend').flag() || object.at('spec').at('suspend').flag();
  return {
    ...head,
    role,
    spec,
    podPrefix: spec.at('podPrefix').text(role === '' || like.keepsNames ? head.name : `${head.name}-${role}`),
    replicas: finished ? 0 : readReplicas(type, object, spec, isSuspended),
    paused: spec.at('paused').flag() || isSuspended,
    strategy: readStrategy(type, spec),
    ordered: like === BEHAVIOURS.StatefulSet && spec.at('podManagementPolicy').value !== 'Parallel',
    firstIndex: spec.at('ordinals').at('start').integer(),
    selector: readSelector(spec),
    template: template.optional((field) => field),
    digest: spec.at('templateDigest').text() || template.optional(digestOf),
    claimTemplates: like === BEHAVIOURS.StatefulSet || type.podSets ? spec.at('volumeClaimTemplates').items() : NONE,
    updateRevision: status.at('updateRevision').text(),
    job: like === BEHAVIOURS.Job ? readJob(spec, status, finished) : undefined,
    createFailure: conditionOf(object, 'ReplicaFailure')?.at('message').text(),
  };
}

export function readWorkload(given: WorkloadKind, object: Field): Workload {
  const metadata = object.at('metadata');
  const type = given.isBuiltIn ? given : { ...given, apiVersion: object.at('apiVersion').text(given.apiVersion) };
  const head = {
    type,
    object,
    ...qualify(given),
    name:
      metadata.at('name').text(metadata.at('generateName').text().replace(/-$/, '')) ||
      metadata.at('name').fail('is required'),
    namespace: metadata.at('namespace').text('default'),
    controller: readController(metadata),
    createdAt: metadata.at('creationTimestamp').time(),
  };
  const { podSets: specs, finished, unsupported } = interpret(type, object);
  const all = specs.map((spec) => readPodSet(head, spec, finished));
  // A lone pod set has all the pods, unless its entry names labels. Otherwise a pod is in the first that selects it.
  const hasAll = all.length === 1 && !type.podSets?.some(({ labels }) => labels);
  const podSets = all.map((podSet) => ({
    ...podSet,
    includes: (labels: Labels) =>
      hasAll || (matches(podSet.selector, labels) && all.find(({ selector }) => matches(selector, labels)) === podSet),
  }));
  return { ...head, podSets, unsupported };
}

/** `byWorkload` has pods by the key of their workload. */
export function podsOfSet<T extends { readonly labels: Labels }>(
  podSet: PodSet,
  byWorkload: ReadonlyMap<string, readonly T[]>,
): T[] {
  return (byWorkload.get(workloadKey(podSet)) ?? []).filter(({ labels }) => podSet.includes(labels));
}

/** The queue in which Kueue keeps a workload suspended, if it does. */
export function queueOf({ paused, type, object }: PodSet): string | undefined {
  const queue = object.at('metadata').at('labels').at(QUEUE_LABEL).text();
  return paused && !type.like.isScheduled && queue !== '' ? queue : undefined;
}

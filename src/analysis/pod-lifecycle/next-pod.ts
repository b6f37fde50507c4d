// The pod that a controller makes next: in place of one that goes, or as one more replica. Every command asks here.
import { keyOf } from '../../cluster/model/meta.ts';
import { type StricterPart, stricterPart } from '../../cluster/model/pods/placement-fields.ts';
import { annotationsBeforeBinding } from '../../cluster/model/pods/placement-record.ts';
import {
  type Pod,
  belongsToNode,
  isHealthy,
  otherGates,
  pinnedTo,
  renamedPod,
  unplaced,
} from '../../cluster/model/pods/pod.ts';
import { NO_RESOURCES } from '../../cluster/model/resources/resources.ts';
import type { AdmissionHook } from '../../cluster/snapshot/admission-hooks.ts';
import type { Snapshot } from '../../cluster/snapshot/snapshot.ts';
import type { PodSet } from '../../cluster/workloads/workload.ts';
import { FieldError } from '../../util/field.ts';
import { ApiServer, type NewPod } from '../api-server/api-server.ts';
import { PodFactory } from '../api-server/pod-factory.ts';
import { hasRevision } from '../manifests/diff.ts';
import { admittedFields, injectedFields, resizedFields } from './admitted.ts';
import { nextSchedulerOf } from './next-scheduler.ts';

/** Why a replacement would not be like the pod that it replaces. */
export type TemplateChange =
  | { readonly code: 'newerTemplate' }
  | { readonly code: 'stricterTemplate'; readonly part: StricterPart }
  | { readonly code: 'templateNamesNode' }
  | { readonly code: 'unknownScheduler'; readonly names: readonly string[] }
  | { readonly code: 'templateGate'; readonly gate: string }
  | { readonly code: 'unreadableTemplate'; readonly detail: string };

export interface Replacement extends NewPod {
  readonly change?: TemplateChange;
}

/** `index` is a StatefulSet's ordinal. */
export type ReplicaMaker = (name: string, index?: number) => NewPod;

/**
 * A pod that runs shows that the hooks which are older than it let such a pod through, and what they give it. `base` is
 * a pod of its own template, if that is another than the one of `made`.
 */
function withEvidence(made: NewPod, running: Pod, base?: NewPod): NewPod {
  const isTried = ({ createdAt, mutates }: AdmissionHook): boolean =>
    createdAt <= (running.createdAt ?? Infinity) && (!base || mutates);
  const isMended =
    made.isMendedIn?.(running) &&
    (base ?? made).isMendedIn &&
    made.hooks?.some((hook) => hook.mutates && isTried(hook));
  return {
    ...made,
    hooks: made.hooks?.filter((hook) => !isTried(hook)),
    ...(isMended && { refusal: undefined, isMendedIn: undefined }),
  };
}

/** `like` is a pod of the revision that the new ones join, if one runs. */
export function replicaMaker(factory: PodFactory, like: Pod | undefined): ReplicaMaker {
  let shared: Partial<Pod> | undefined;
  return (name, index) => {
    const made = factory.make(name, index);
    if (!like || factory.isAdmitted) return made;
    shared ??= {
      ...admittedFields(made.pod, like),
      ...(made.isResized && resizedFields(made.pod, like)),
      schedulerName: nextSchedulerOf(made, like, factory.hooks) ?? like.schedulerName,
      annotations: new Map([...annotationsBeforeBinding(like), ...made.pod.annotations]),
    };
    const hasMoreLabels = [...like.labels.keys()].some((key) => !made.pod.labels.has(key));
    const labels = hasMoreLabels ? new Map([...like.labels, ...made.pod.labels]) : made.pod.labels;
    return { ...withEvidence(made, like), pod: { ...made.pod, ...shared, labels } };
  };
}

/** The same pod, as it would be if it were new. */
function copyOf(pod: Pod, now: number): Pod {
  return {
    ...(belongsToNode(pod) && pod.nodeName !== '' ? pinnedTo(unplaced(pod), pod.nodeName) : unplaced(pod)),
    annotations: annotationsBeforeBinding(pod),
    createdAt: now,
    waitingSince: now,
    startedAt: undefined,
    scheduledAt: undefined,
    started: true,
    ready: undefined,
    terminating: false,
    endsAt: undefined,
    waitingReason: undefined,
    deviceClaims: pod.deviceClaims.map((use) => (use.templateName === '' ? use : { ...use, claimName: '' })),
  };
}

function ordinalOf(pod: Pod, { podPrefix }: PodSet): number {
  return Number(pod.name.slice(podPrefix.length + 1));
}

/** Whether the pod's StatefulSet still waits for an earlier pod. */
export function waitsForEarlierPod(pod: Pod, { cluster, cluster: { workloads } }: Snapshot): boolean {
  const set = workloads.podSetOf(pod);
  if (!set?.ordered) return false;
  for (let index = ordinalOf(pod, set) - 1; index >= set.firstIndex; index--) {
    const earlier = cluster.stores.Pod.get(keyOf(pod.namespace, `${set.podPrefix}-${index}`));
    if (!earlier || !isHealthy(earlier)) return true;
  }
  return false;
}

export class NextPods {
  readonly #api: ApiServer;
  /** A pod of each controller's template. */
  readonly #previews = new WeakMap<PodSet, NewPod>();

  readonly #isCautious: boolean;

  /** If `isCautious`, a replacement is taken to be no smaller than its pod, as a webhook that should shrink it may fail. */
  constructor(api: ApiServer, isCautious = false) {
    this.#api = api;
    this.#isCautious = isCautious;
  }

  /** It keeps the pod's name and UID, so that a report can follow it. Without the template it is like the pod. */
  replacing(pod: Pod, now: number): Replacement {
    const copy = copyOf(pod, now);
    const controller = this.#api.snapshot.cluster.workloads.podSetOf(pod);
    if (!controller) return { pod: copy };
    try {
      return hasRevision(pod, controller)
        ? this.#ofSameRevision(pod, copy, controller)
        : { ...this.#ofNewRevision(pod, copy, controller), change: { code: 'newerTemplate' } };
    } catch (error) {
      if (!(error instanceof FieldError)) throw error;
      return { pod: copy, change: { code: 'unreadableTemplate', detail: error.message } };
    }
  }

  /** More pods of a workload of the cluster, like `like` if that is given. Undefined if berth knows too little. */
  replicasOf(podSet: PodSet | undefined, like: Pod | undefined, now: number): ReplicaMaker | undefined {
    const source = [like && this.#api.snapshot.cluster.workloads.podSetOf(like), podSet].find((each) => each?.template);
    const model = like && source && !hasRevision(like, source) ? undefined : like;
    const factory = source && this.#factoryOf(source, model);
    if (factory) return replicaMaker(factory, model);
    const hasOwnClaims = like?.claims.some(({ name }) => name.includes(like.name));
    return like && !hasOwnClaims ? (name) => ({ pod: renamedPod(copyOf(like, now), name) }) : undefined;
  }

  /** Pods of a changed template, with what webhooks gave `outdated`, which is a pod of an earlier one. */
  successorsOf(outdated: Pod, factory: PodFactory): ReplicaMaker {
    const controller = this.#api.snapshot.cluster.workloads.podSetOf(outdated);
    const isKnown = controller && hasRevision(outdated, controller) && !factory.isAdmitted;
    const base = isKnown ? this.#previewOf(controller, outdated) : undefined;
    if (!base) return replicaMaker(factory, undefined);
    let shared: Partial<Pod> | undefined;
    return (name, index) => {
      const made = factory.make(name, index);
      const keepsScheduler = made.pod.schedulerName === base.pod.schedulerName;
      shared ??= {
        ...injectedFields(made.pod, outdated, base.pod, base.isMendedIn?.(outdated) ?? false),
        ...(keepsScheduler && { schedulerName: this.#schedulerOf(made, outdated) ?? outdated.schedulerName }),
      };
      return { ...withEvidence(made, outdated, base), pod: { ...made.pod, ...shared } };
    };
  }

  /** A pod of the template that this one was made from, with nothing from webhooks. Undefined if that is not known. */
  templatePodOf(pod: Pod): NewPod | undefined {
    const controller = this.#api.snapshot.cluster.workloads.podSetOf(pod);
    try {
      return controller && hasRevision(pod, controller) ? this.#previewOf(controller, pod) : undefined;
    } catch (error) {
      if (!(error instanceof FieldError)) throw error;
      return undefined;
    }
  }

  #previewOf(controller: PodSet, pod: Pod): NewPod | undefined {
    const factory = this.#previews.has(controller) ? undefined : this.#factoryOf(controller, pod);
    if (factory) this.#previews.set(controller, factory.preview(pod.name));
    return this.#previews.get(controller);
  }

  #schedulerOf(made: NewPod, running: Pod): string | undefined {
    return nextSchedulerOf(made, running, this.#api.snapshot.admission.hooks);
  }

  #factoryOf(podSet: PodSet, like: Pod | undefined): PodFactory | undefined {
    return podSet.template && new PodFactory(podSet, podSet.template, this.#api, { like, isStored: true });
  }

  #ofSameRevision(pod: Pod, copy: Pod, controller: PodSet): Replacement {
    const preview = this.#previewOf(controller, pod);
    if (!preview) return { pod: copy };
    const { pod: made, isResized } = preview;
    const part = stricterPart(isResized ? { ...made, requests: NO_RESOURCES } : made, pod);
    const schedulerName = this.#schedulerOf(preview, pod);
    const next = {
      ...copy,
      ...((part ?? isResized) && { ...admittedFields(made, pod), ...pinOf(copy) }),
      ...(isResized && !this.#isCautious && resizedFields(made, pod)),
      schedulerName: schedulerName ?? pod.schedulerName,
    };
    const { refusal, isMendedIn, hooks } = withEvidence(preview, pod);
    const replacement = { pod: next, refusal, isMendedIn, hooks };
    if (made.nodeName !== '')
      return { ...replacement, pod: { ...next, nodeName: made.nodeName }, change: { code: 'templateNamesNode' } };
    // Whatever let the running pod through its gate is taken to do so again.
    const [gate] = otherGates(made);
    if (gate !== undefined) return { ...replacement, change: { code: 'templateGate', gate } };
    if (schedulerName === undefined)
      return { ...replacement, change: { code: 'unknownScheduler', names: [pod.schedulerName, made.schedulerName] } };
    return { ...replacement, change: part && { code: 'stricterTemplate', part } };
  }

  /** Only a StatefulSet says which revision it is heading for. Its pods below the partition keep theirs. */
  #ofNewRevision(pod: Pod, copy: Pod, controller: PodSet): NewPod {
    const index = ordinalOf(pod, controller);
    const made =
      index - controller.firstIndex < controller.strategy.partition
        ? undefined
        : this.#factoryOf(controller, undefined)?.preview(pod.name, index);
    if (!made) return { pod: copy };
    const { uid, controller: owner, createdAt, waitingSince } = copy;
    const schedulerName = this.#schedulerOf(made, pod) ?? pod.schedulerName;
    const { refusal, isMendedIn, hooks } = withEvidence(made, pod, made);
    return {
      pod: { ...made.pod, uid, controller: owner, createdAt, waitingSince, schedulerName },
      refusal,
      isMendedIn,
      hooks,
    };
  }
}

function pinOf(pod: Pod): Partial<Pod> {
  return belongsToNode(pod) ? { nodeAffinity: pod.nodeAffinity } : {};
}

/** For a caller that only asks what replaces a pod, which changes nothing. */
export function nextPodsIn(snapshot: Snapshot): NextPods {
  return new NextPods(new ApiServer(snapshot, () => undefined), true);
}

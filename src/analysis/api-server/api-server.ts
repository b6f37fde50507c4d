// Takes in new pods and claims as the API server would: completed by admission, or refused.
import { keyOf } from '../../cluster/model/meta.ts';
import { keepsOut } from '../../cluster/model/nodes/taints.ts';
import { DEFAULT_SCHEDULER, type Pod } from '../../cluster/model/pods/pod.ts';
import { readPod } from '../../cluster/model/pods/read-pod.ts';
import { isExtendedResource } from '../../cluster/model/resources/resources.ts';
import type { AdmissionHook, AdmissionRequest } from '../../cluster/snapshot/admission-hooks.ts';
import type { Snapshot } from '../../cluster/snapshot/snapshot.ts';
import { VERTICAL_AUTOSCALER } from '../../cluster/workloads/vertical-autoscaler.ts';
import { POD_KIND } from '../../cluster/workloads/workload-kinds.ts';
import type { Trust } from '../../scheduling/policy/policy.ts';
import { compact, NONE } from '../../util/collections.ts';
import type { Warn } from '../../util/errors.ts';
import { Field } from '../../util/field.ts';
import { didYouMean } from '../../util/spelling.ts';
import { claimCharge } from './admission/charges.ts';
import { classRefusal, priorityRefusal } from './admission/classes.ts';
import { type OnUnknownClass, accountOf, admit, append } from './admission/defaults.ts';
import { claimSizeRefusal, podSizeRefusal } from './admission/limits.ts';
import { applyNamespaceDefaults } from './admission/namespace-defaults.ts';
import { podSecurityRefusal } from './admission/pod-security.ts';
import { Quotas } from './admission/quota.ts';
import type { LateRefusal } from './admission/refusal.ts';
import { assignedFields } from './admission/scheduler-name.ts';
import { resize, VERTICAL_WEBHOOK } from './admission/vertical.ts';
import { type NewClaim, claimFrom, storeClaim } from './claims.ts';
import { DryRuns } from './dry-run/dry-runs.ts';
import { TrustCheck } from './trust.ts';

export interface NewPod {
  readonly pod: Pod;
  /** Why the API server would refuse it, or one of its claims, however little of a quota were in use. */
  readonly refusal?: string;
  /** Set if a webhook that sees it may mend what it is refused for. It tells whether one did so for a running pod. */
  readonly isMendedIn?: LateRefusal['isMendedIn'];
  /** Why a kubelet would not start it on any node. */
  readonly startProblem?: string;
  /** A VerticalPodAutoscaler has set its requests. */
  readonly isResized?: boolean;
  /** The webhooks and policies that see it, and whose answer berth does not have. */
  readonly hooks?: readonly AdmissionHook[];
  /** The webhook or policy of berth's chart that gave it its scheduler. */
  readonly assignedBy?: AdmissionHook;
}

/**
 * - `manifest`: from the user's files.
 * - `stored`: from a workload of the cluster.
 * - `server`: the real API server has admitted it already.
 */
export type PodSource = 'manifest' | 'stored' | 'server';

export interface ApiServerOptions {
  /** By default an unknown class is an error. */
  readonly onUnknownClass?: OnUnknownClass;
  readonly dryRuns?: DryRuns;
  readonly trust?: Trust;
}

export class ApiServer {
  readonly quotas: Quotas;
  readonly dryRuns: DryRuns | undefined;
  readonly trust: TrustCheck;
  readonly #onUnknownClass: OnUnknownClass;
  /** Every cluster has some, so a dump with none has left them out. */
  readonly #knowsNamespaces: boolean;
  /** Every namespace has an account, and a dump may have those of only some namespaces. */
  readonly #withKnownAccounts: ReadonlySet<string>;

  constructor(
    readonly snapshot: Snapshot,
    readonly warn: Warn,
    { onUnknownClass, dryRuns, trust }: ApiServerOptions = {},
  ) {
    this.quotas = new Quotas(snapshot);
    this.dryRuns = dryRuns;
    this.trust = new TrustCheck(trust);
    this.#knowsNamespaces = snapshot.cluster.stores.Namespace.size > 0;
    this.#withKnownAccounts = new Set(
      Array.from(snapshot.admission.serviceAccounts.values(), ({ namespace }) => namespace),
    );
    this.#onUnknownClass =
      onUnknownClass ??
      ((field, kind, problem) => {
        const lacking = `${problem}, and berth was given no ${kind} objects at all; add them to the dump or the manifests`;
        field.fail(snapshot.cluster.kinds.has(kind) ? problem : lacking);
      });
  }

  /** Completes the JSON in place, and stores nothing. A stored template's unknown class is a refusal, not an error. */
  admit(json: Field, source: PodSource): NewPod {
    const { admission, cluster } = this.snapshot;
    const spec = json.at('spec');
    let unknownClass: string | undefined;
    const note: OnUnknownClass = (_field, kind, problem) => {
      if (cluster.kinds.has(kind)) unknownClass = problem;
    };
    const wrongPriority = source === 'manifest' ? priorityRefusal(spec, this.snapshot) : undefined;
    admit(json, admission, source === 'manifest' ? this.#onUnknownClass : note);
    const hooks = source === 'server' ? NONE : this.hooksSeeing(POD_KIND, json, 'CREATE');
    const isUnassigned = spec.at('schedulerName').text(DEFAULT_SCHEDULER) === DEFAULT_SCHEDULER;
    for (const { assigns } of hooks) if (assigns) Object.assign(spec.object(), assignedFields(json, assigns));
    const readJson = (): Pod => cluster.workloads.withBehaviour(readPod(json));
    if (source === 'server') return { pod: readJson() };
    const namespace = cluster.stores.Namespace.get(json.at('metadata').at('namespace').text());
    const conflict = namespace && applyNamespaceDefaults(spec, namespace, this.warn);
    const read = readJson();
    const isResized = this.#resize(read, spec);
    const pod = this.#tolerateExtendedResources(read, json) || isResized ? readJson() : read;
    const isFollowed = ({ assigns, names }: AdmissionHook): boolean =>
      assigns !== undefined || (names.includes(VERTICAL_WEBHOOK) && cluster.kinds.has(VERTICAL_AUTOSCALER.kind));
    const others = hooks.filter((hook) => !isFollowed(hook));
    const certain =
      unknownClass ??
      wrongPriority ??
      (source === 'manifest' ? classRefusal(spec, this.snapshot) : undefined) ??
      this.namespaceRefusal(pod.namespace) ??
      conflict ??
      this.#accountRefusal(spec, pod.namespace, source) ??
      podSizeRefusal(spec, admission.limitRanges.group(pod.namespace)) ??
      this.quotas.uncovered(pod);
    // These two judge the pod as the mutating webhooks have left it.
    const later = compact([podSecurityRefusal(json, pod.namespace, cluster), this.quotas.omission(pod, spec)]);
    const mayBeMended =
      certain === undefined &&
      later.length > 0 &&
      later.every(({ isMendedIn }) => isMendedIn) &&
      others.some(({ mutates }) => mutates);
    return {
      pod,
      hooks: others,
      isResized,
      assignedBy: isUnassigned ? hooks.find(({ assigns }) => assigns?.schedulerName === pod.schedulerName) : undefined,
      refusal: certain ?? later[0]?.reason,
      isMendedIn: mayBeMended ? (running) => later.every(({ isMendedIn }) => isMendedIn?.(running)) : undefined,
    };
  }

  /** The object must have its namespace. */
  hooksSeeing(
    collection: AdmissionRequest['collection'],
    object: Field,
    operation: AdmissionRequest['operation'],
  ): AdmissionHook[] {
    const metadata = object.at('metadata');
    const namespaceLabels = this.snapshot.cluster.namespaceLabels(metadata.at('namespace').text());
    return this.snapshot.admission.hooks.seeing({
      collection,
      operation,
      labels: metadata.at('labels').textMap(),
      namespaceLabels,
    });
  }

  /** Why nothing can be created in the namespace, if so. */
  namespaceRefusal(name: string): string | undefined {
    const { stores, placements } = this.snapshot.cluster;
    const namespace = stores.Namespace.get(name);
    if (namespace) return namespace.terminating ? `the namespace ${name} is being deleted` : undefined;
    if (name === 'default' || placements.namespaces().includes(name)) return undefined;
    if (this.#knowsNamespaces)
      return `there is no namespace ${name}${
        didYouMean(
          name,
          Array.from(stores.Namespace.values(), ({ key }) => key),
        ) || '; create it, or add it to the manifests'
      }`;
    this.warn(
      'berth was given no Namespace objects, so it takes each namespace to exist, and to enforce no Pod Security level',
    );
    return undefined;
  }

  /** Returns why the claim is refused, if it is. One that exists is left as it is. */
  createClaim(given: NewClaim): string | undefined {
    const { cluster, admission } = this.snapshot;
    const claim = claimFrom(given, cluster);
    if (!claim) return undefined;
    // An ephemeral claim is charged with its pod.
    const refusal =
      claimSizeRefusal(claim, admission.limitRanges.group(claim.namespace)) ??
      (given.ownerUid === undefined ? this.quotas.admit(claimCharge(claim)) : undefined);
    if (refusal !== undefined) return refusal;
    if (storeClaim(claim, cluster).bindsInTime)
      this.warn(
        `new claims of class "${claim.className}" bind at once; berth supposes that their volumes land where their pods fit`,
      );
    return undefined;
  }

  #accountRefusal(spec: Field, namespace: string, source: PodSource): string | undefined {
    const name = accountOf(spec);
    // A controller makes the default one in each namespace.
    if (name === 'default' || this.snapshot.admission.serviceAccounts.get(keyOf(namespace, name))) return undefined;
    const isNew =
      this.#withKnownAccounts.size > 0 && !this.snapshot.cluster.placements.namespaces().includes(namespace);
    if (isNew || this.#withKnownAccounts.has(namespace))
      return `there is no ServiceAccount ${name} in the namespace ${namespace}`;
    if (source === 'manifest')
      this.warn(
        `berth was given no ServiceAccount objects of the namespace ${namespace}, so it takes those that pods name to exist`,
      );
    return undefined;
  }

  #resize(pod: Pod, spec: Field): boolean {
    const { cluster, admission } = this.snapshot;
    const autoscaler = cluster.workloads.hasVerticalAutoscalers
      ? cluster.workloads.verticalAutoscalerOf(pod)
      : undefined;
    return autoscaler?.isActive === true && resize(spec, autoscaler, admission.limitRanges.group(pod.namespace));
  }

  /** No object says whether this admission plugin is on, so it is assumed only where a taint calls for it. */
  #tolerateExtendedResources({ requests, tolerations }: Pod, json: Field): boolean {
    const nodes = this.snapshot.cluster.nodes.all();
    const isInTheWay = (resource: string): boolean =>
      nodes.some(({ taints }) =>
        taints.some((taint) => taint.key === resource && taint.effect === 'NoSchedule' && keepsOut(taint, tolerations)),
      );
    const keys = [...requests.other.keys()].filter(isExtendedResource).filter(isInTheWay);
    for (const key of keys) {
      append(json.at('spec'), 'tolerations', { key, operator: 'Exists', effect: 'NoSchedule' });
      this.warn(
        `berth assumes that the admission plugin ExtendedResourceToleration is on, so a pod that requests ${key} tolerates that taint`,
      );
    }
    return keys.length > 0;
  }
}

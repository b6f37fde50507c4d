// Takes in new pods and claims as the API server would: completed by admission, or refused.
import { keepsOut } from '../model/nodes/taints.ts';
import { type Pod, readPod } from '../model/pods/pod.ts';
import { isExtendedResource } from '../model/resources/resources.ts';
import type { Snapshot } from '../snapshot/snapshot.ts';
import type { Warn } from '../util/errors.ts';
import type { Field } from '../util/field.ts';
import { type OnUnknownClass, admit, append } from './admission.ts';
import { type NewClaim, claimFrom } from './claims.ts';
import { claimSizeRefusal, podSizeRefusal } from './limits.ts';
import { Quotas } from './quota.ts';

export interface NewPod {
  readonly pod: Pod;
  /** Why the API server would refuse it, or one of its claims, however little of a quota were in use. */
  readonly refusal?: string;
}

export class ApiServer {
  readonly quotas: Quotas;
  readonly #onUnknownClass: OnUnknownClass;

  /** By default an unknown class is an error. */
  constructor(
    readonly snapshot: Snapshot,
    readonly warn: Warn,
    onUnknownClass?: OnUnknownClass,
  ) {
    this.quotas = new Quotas(snapshot);
    this.#onUnknownClass =
      onUnknownClass ??
      ((field, kind, problem) => {
        const lacking = `${problem}, and berth was given no ${kind} objects at all; add them to the dump or the manifests`;
        field.fail(snapshot.cluster.kinds.has(kind) ? problem : lacking);
      });
  }

  /** Completes the JSON in place, and stores nothing. A stored template's unknown class is a refusal, not an error. */
  admit(json: Field, isStored = false): NewPod {
    const { admission, cluster } = this.snapshot;
    const spec = json.at('spec');
    let unknownClass: string | undefined;
    const note: OnUnknownClass = (_field, kind, problem) => {
      if (cluster.kinds.has(kind)) unknownClass = problem;
    };
    admit(json, admission, isStored ? note : this.#onUnknownClass);
    const read = readPod(json);
    const pod = this.#tolerateExtendedResources(read, json) ? readPod(json) : read;
    return {
      pod,
      refusal:
        unknownClass ??
        podSizeRefusal(spec, admission.limitRanges.group(pod.namespace)) ??
        this.quotas.omission(pod, spec),
    };
  }

  /** Returns why the claim is refused, if it is. One that exists is left as it is. */
  createClaim(given: NewClaim): string | undefined {
    const { cluster, admission } = this.snapshot;
    const claim = claimFrom(given, cluster);
    if (!claim) return undefined;
    const refusal = claimSizeRefusal(claim, admission.limitRanges.group(claim.namespace)) ?? this.quotas.refusal(claim);
    if (refusal !== undefined) return refusal;
    this.quotas.charge(claim, 1);
    cluster.set(claim);
    if (claim.bindsInTime)
      this.warn(
        `new claims of class "${claim.className}" bind at once; berth supposes that their volumes land where their pods fit`,
      );
    return undefined;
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

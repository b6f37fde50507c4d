// The API server's ResourceQuota admission.
import { isCritical, type Pod } from '../../../cluster/model/pods/pod.ts';
import { formatMilli } from '../../../cluster/model/resources/quantity.ts';
import type { ResourceQuota } from '../../../cluster/model/resources/resource-quota.ts';
import { amountOf } from '../../../cluster/model/resources/resources.ts';
import { holds, matches } from '../../../cluster/model/selector.ts';
import type { Snapshot } from '../../../cluster/snapshot/snapshot.ts';
import { entryOf, increment } from '../../../util/collections.ts';
import { Field } from '../../../util/field.ts';
import { type Charge, chargesOf, claimCharge, deviceCharge, objectCharge, podCharge } from './charges.ts';
import { containersOf } from './defaults.ts';
import type { LateRefusal } from './refusal.ts';

function covers({ namespace, scopes }: ResourceQuota, charge: Charge): boolean {
  return charge.namespace === namespace && (charge.scopes ? matches(scopes, charge.scopes) : scopes.length === 0);
}

/** What the status lacks is counted from the cluster's objects. */
function initialUsage(quota: ResourceQuota, { cluster, cluster: { workloads } }: Snapshot): Map<string, number> {
  if ([...quota.hard.keys()].every((name) => quota.used.has(name))) return new Map(quota.used);
  const { stores } = cluster;
  const own = <T extends { readonly namespace: string }>(all: Iterable<T>): T[] =>
    [...all].filter(({ namespace }) => namespace === quota.namespace);
  const pods = own(stores.Pod.values());
  // A claim that a pod owns is charged with that pod. A pod that is yet to be created has its key for a UID.
  const uids = new Set(pods.map(({ uid }) => uid));
  const isShared = ({ ownerUid = '' }: { readonly ownerUid: string | undefined }): boolean =>
    !uids.has(ownerUid) && !ownerUid.includes('/');
  const charges = [
    ...pods.flatMap((pod) => chargesOf(pod, cluster)),
    ...own(stores.PersistentVolumeClaim.values()).filter(isShared).map(claimCharge),
    ...own(stores.ResourceClaim.values())
      .filter(isShared)
      .map(({ namespace, name, spec }) => deviceCharge(namespace, name, spec)),
    ...own(workloads.values()).map(({ type, namespace }) => objectCharge(type, namespace)),
  ];
  const counted = new Map<string, number>();
  for (const { usage } of charges.filter((charge) => covers(quota, charge)))
    for (const [name, amount] of usage) increment(counted, name, amount);
  return new Map([...counted, ...quota.used]);
}

/** What is in use of each quota, as objects come and go. Tell it of a change before the cluster has that. */
export class Quotas {
  readonly #snapshot: Snapshot;
  readonly #used = new Map<string, Map<string, number>>();

  constructor(snapshot: Snapshot) {
    this.#snapshot = snapshot;
  }

  /** Why the object may not be created, if it may not. */
  refusal(object: Pod | Charge): string | undefined {
    for (const quota of this.#snapshot.admission.quotas.group(object.namespace)) {
      const used = new Map(this.#usedOf(quota));
      for (const { subject, usage } of this.#chargesTo(quota, object)) {
        for (const [name, amount] of usage) {
          const [hard = Infinity, before = 0] = [quota.hard.get(name), used.get(name)];
          const show = (milli: number): string => formatMilli(name, milli);
          if (before + amount > hard)
            return `${subject} would exceed the ResourceQuota ${quota.name}: ${name} is ${show(before)} of ${show(hard)}, and it needs ${show(amount)}`;
          increment(used, name, amount);
        }
      }
    }
    return undefined;
  }

  /** A quota on cpu or memory takes only pods that name an amount for every container, or for the whole pod. */
  omission(pod: Pod, spec: Field): LateRefusal | undefined {
    for (const quota of spec.at('resources').present ? [] : this.#snapshot.admission.quotas.group(pod.namespace)) {
      for (const name of covers(quota, podCharge(pod)) ? quota.hard.keys() : []) {
        const [, kind = 'requests', resource] = /^(?:(requests|limits)\.)?(cpu|memory)$/.exec(name) ?? [];
        const silent =
          resource && containersOf(spec).find((each) => !each.at('resources').at(kind).at(resource).present);
        if (silent)
          return {
            reason: `the ResourceQuota ${quota.name} needs container ${silent.at('name').text()} to set ${kind}.${resource}`,
            isMendedIn: (running) => amountOf(kind === 'limits' ? running.limits : running.requests, resource) > 0,
          };
      }
    }
    return undefined;
  }

  /** GKE admits a critical pod only where a quota is about its class. Its own quota in kube-system shows that. */
  uncovered(pod: Pod): string | undefined {
    const { quotas } = this.#snapshot.admission;
    if (!isCritical(pod) || !quotas.get('kube-system/gcp-critical-pods')) return undefined;
    const isAboutClass = (quota: ResourceQuota): boolean =>
      quota.scopes.some((scope) => scope.key === 'PriorityClass' && holds(scope, pod.priorityClassName));
    return [...quotas.group(pod.namespace)].some(isAboutClass)
      ? undefined
      : `GKE admits the class ${pod.priorityClassName} only in a namespace that has a ResourceQuota with that scope`;
  }

  charge(object: Pod | Charge, sign: 1 | -1): void {
    for (const quota of this.#snapshot.admission.quotas.group(object.namespace))
      for (const { usage } of this.#chargesTo(quota, object))
        for (const [name, amount] of usage) increment(this.#usedOf(quota), name, sign * amount);
  }

  /** Charges it, or says why it cannot. */
  admit(charge: Charge): string | undefined {
    const refusal = this.refusal(charge);
    if (refusal === undefined) this.charge(charge, 1);
    return refusal;
  }

  #chargesTo(quota: ResourceQuota, object: Pod | Charge): Charge[] {
    return ('usage' in object ? [object] : chargesOf(object, this.#snapshot.cluster)).filter((each) =>
      covers(quota, each),
    );
  }

  #usedOf(quota: ResourceQuota): Map<string, number> {
    return entryOf(this.#used, quota.key, () => initialUsage(quota, this.#snapshot));
  }
}

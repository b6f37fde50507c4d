// The API server's ResourceQuota admission, for pods and claims.
import type { Cluster } from '../cache/cluster.ts';
import type { Pod } from '../model/pods/pod.ts';
import { formatMilli } from '../model/resources/quantity.ts';
import type { ResourceQuota } from '../model/resources/resource-quota.ts';
import { type MilliList, type Resources, amountsOf } from '../model/resources/resources.ts';
import { matches } from '../model/selector.ts';
import type { PersistentVolumeClaim } from '../model/storage/storage.ts';
import type { Snapshot } from '../snapshot/snapshot.ts';
import { entryOf, increment } from '../util/collections.ts';
import type { Field } from '../util/field.ts';
import { containersOf } from './admission.ts';

const ONE = 1000;

type Counted = Pod | PersistentVolumeClaim;

function usageOf(object: Counted): MilliList {
  if (object.kind === 'PersistentVolumeClaim') {
    const ofClass = `${object.className}.storageclass.storage.k8s.io/`;
    return new Map([
      ...['', 'count/', ofClass].map((prefix) => [`${prefix}persistentvolumeclaims`, ONE] as const),
      ...['', ofClass].map((prefix) => [`${prefix}requests.storage`, ONE * object.bytes] as const),
    ]);
  }
  const named = (resources: Resources, ...prefixes: string[]): (readonly [string, number])[] =>
    amountsOf(resources).flatMap(([name, amount]) =>
      prefixes.map((prefix) => [prefix + name, name === 'cpu' ? amount : ONE * amount] as const),
    );
  return new Map([
    ['pods', ONE],
    ['count/pods', ONE],
    ...named(object.requests, '', 'requests.'),
    ...named(object.limits, 'limits.'),
  ]);
}

function covers({ namespace, scopes }: ResourceQuota, object: Counted): boolean {
  if (object.namespace !== namespace) return false;
  if (scopes.length === 0 || object.kind !== 'Pod') return scopes.length === 0;
  const own = new Map([
    [object.hasDeadline ? 'Terminating' : 'NotTerminating', ''],
    [object.bestEffort ? 'BestEffort' : 'NotBestEffort', ''],
  ]);
  if (object.priorityClassName !== '') own.set('PriorityClass', object.priorityClassName);
  if (object.podTerms.some((term) => term.namespaceSelector ?? term.namespaces.some((name) => name !== namespace)))
    own.set('CrossNamespacePodAffinity', '');
  return matches(scopes, own);
}

/** What the status lacks is counted from the cluster's objects. */
function initialUsage(quota: ResourceQuota, { stores }: Cluster): Map<string, number> {
  const counted = new Map<string, number>();
  const isComplete = [...quota.hard.keys()].every((name) => quota.used.has(name));
  for (const object of isComplete ? [] : [...stores.Pod.values(), ...stores.PersistentVolumeClaim.values()]) {
    if (covers(quota, object)) for (const [name, amount] of usageOf(object)) increment(counted, name, amount);
  }
  return new Map([...counted, ...quota.used]);
}

/** What is in use of each quota, as pods and claims come and go. Tell it of a change before the cluster has that. */
export class Quotas {
  readonly #snapshot: Snapshot;
  readonly #used = new Map<string, Map<string, number>>();

  constructor(snapshot: Snapshot) {
    this.#snapshot = snapshot;
  }

  /** Why the object may not be created, if it may not. */
  refusal(object: Counted): string | undefined {
    for (const quota of this.#covering(object)) {
      for (const [name, amount] of usageOf(object)) {
        const [hard, used = 0] = [quota.hard.get(name), this.#usedOf(quota).get(name)];
        if (hard === undefined || used + amount <= hard) continue;
        const show = (milli: number): string => formatMilli(name, milli);
        const subject = object.kind === 'Pod' ? 'it' : `claim ${object.name}`;
        return `${subject} would exceed the ResourceQuota ${quota.name}: ${name} is ${show(used)} of ${show(hard)}, and it needs ${show(amount)}`;
      }
    }
    return undefined;
  }

  /** A quota on cpu or memory takes only pods that name an amount for every container, or for the whole pod. */
  omission(pod: Pod, spec: Field): string | undefined {
    for (const quota of spec.at('resources').present ? [] : this.#covering(pod)) {
      for (const name of quota.hard.keys()) {
        const [, kind = 'requests', resource] = /^(?:(requests|limits)\.)?(cpu|memory)$/.exec(name) ?? [];
        const silent =
          resource && containersOf(spec).find((each) => !each.at('resources').at(kind).at(resource).present);
        if (silent)
          return `the ResourceQuota ${quota.name} needs container ${silent.at('name').text()} to set ${kind}.${resource}`;
      }
    }
    return undefined;
  }

  charge(object: Counted, sign: 1 | -1): void {
    for (const quota of this.#covering(object))
      for (const [name, amount] of usageOf(object)) increment(this.#usedOf(quota), name, sign * amount);
  }

  #covering(object: Counted): ResourceQuota[] {
    return [...this.#snapshot.admission.quotas.group(object.namespace)].filter((quota) => covers(quota, object));
  }

  #usedOf(quota: ResourceQuota): Map<string, number> {
    return entryOf(this.#used, quota.key, () => initialUsage(quota, this.#snapshot.cluster));
  }
}

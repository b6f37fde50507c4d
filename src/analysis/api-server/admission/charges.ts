// What each object counts towards a ResourceQuota.
import { Cluster } from '../../../cluster/cache/cluster.ts';
import { type Collection, collection, groupOf } from '../../../cluster/model/collection.ts';
import type { ClaimSpec } from '../../../cluster/model/devices/resource-claims.ts';
import { keyOf } from '../../../cluster/model/meta.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import {
  type MilliList,
  type Resources,
  amountsOf,
  isExtendedResource,
} from '../../../cluster/model/resources/resources.ts';
import type { Labels } from '../../../cluster/model/selector.ts';
import type { PersistentVolumeClaim } from '../../../cluster/model/storage/storage.ts';
import { groupBy, increment, largest } from '../../../util/collections.ts';
import { Field } from '../../../util/field.ts';
import { words } from '../../../util/text.ts';

const ONE = 1000;
/** What a quota charges for `allocationMode: All`. */
const MOST_DEVICES = 32;
/** The kinds that a quota may also count under their bare name. */
const BARE_COUNTS = words(
  'pods services secrets configmaps replicationcontrollers resourcequotas persistentvolumeclaims',
);

export interface Charge {
  readonly namespace: string;
  /** What a message calls it. */
  readonly subject: string;
  readonly usage: MilliList;
  /** Only a pod is in any scope. */
  readonly scopes?: Labels;
}

function countsOf(apiVersion: string, kind: string): [string, number][] {
  const { plural } = collection(kind, apiVersion, 'namespaced');
  const group = groupOf(apiVersion);
  const names =
    group === '' ? [`count/${plural}`, ...BARE_COUNTS.filter((each) => each === plural)] : [`count/${plural}.${group}`];
  return names.map((name) => [name, ONE]);
}

/** For an object that only counts as one more, or for a Service with its spec. */
export function objectCharge(
  { apiVersion, kind }: Pick<Collection, 'apiVersion' | 'kind'>,
  namespace: string,
  spec?: Field,
): Charge {
  const usage = new Map(countsOf(apiVersion, kind));
  const type = kind === 'Service' && apiVersion === 'v1' ? spec?.at('type').value : undefined;
  if (type === 'LoadBalancer') usage.set('services.loadbalancers', ONE);
  if (type === 'NodePort' || (type === 'LoadBalancer' && spec?.at('allocateLoadBalancerNodePorts').value !== false))
    usage.set('services.nodeports', ONE * (spec?.at('ports').items().length ?? 0));
  return { namespace, subject: `a new ${kind}`, usage };
}

export function claimCharge({ namespace, name, className, bytes }: PersistentVolumeClaim): Charge {
  const ofClass = `${className}.storageclass.storage.k8s.io/`;
  const usage = new Map([
    ...countsOf('v1', 'PersistentVolumeClaim'),
    [`${ofClass}persistentvolumeclaims`, ONE],
    ...['', ofClass].map((prefix) => [`${prefix}requests.storage`, ONE * bytes] as const),
  ]);
  return { namespace, subject: `claim ${name}`, usage };
}

/** Of a request's alternatives, each class is charged the most that it could give. */
export function deviceCharge(namespace: string, name: string, { requests }: ClaimSpec): Charge {
  const usage = new Map(countsOf('resource.k8s.io/v1', 'ResourceClaim'));
  for (const [className, alike] of requests.flatMap(({ alternatives }) => [
    ...groupBy(alternatives, (each) => each.className),
  ])) {
    const most = largest(alike.map(({ count }) => (count === 'all' ? MOST_DEVICES : count)));
    increment(usage, `${className}.deviceclass.resource.k8s.io/devices`, ONE * most);
  }
  return { namespace, subject: `device claim ${name}`, usage };
}

/** Only a resource that can be overcommitted has a quota on limits, and an extended one has no short name. */
function isCountedUnder(prefix: string, resource: string): boolean {
  if (isExtendedResource(resource)) return prefix === 'requests.';
  return prefix !== 'limits.' || !resource.startsWith('hugepages-');
}

export function podCharge(pod: Pod): Charge {
  const { namespace } = pod;
  const named = (resources: Resources, ...prefixes: string[]): (readonly [string, number])[] =>
    amountsOf(resources).flatMap(([name, amount]) =>
      prefixes
        .filter((prefix) => isCountedUnder(prefix, name))
        .map((prefix) => [prefix + name, name === 'cpu' ? amount : ONE * amount] as const),
    );
  const scopes = new Map([
    [pod.activeDeadlineSeconds === undefined ? 'NotTerminating' : 'Terminating', ''],
    [pod.bestEffort ? 'BestEffort' : 'NotBestEffort', ''],
  ]);
  if (pod.priorityClassName !== '') scopes.set('PriorityClass', pod.priorityClassName);
  if (pod.podTerms.some((term) => term.namespaceSelector ?? term.namespaces.some((name) => name !== namespace)))
    scopes.set('CrossNamespacePodAffinity', '');
  const usage = new Map([
    ...countsOf('v1', 'Pod'),
    ...named(pod.requests, '', 'requests.'),
    ...named(pod.limits, 'limits.'),
  ]);
  return { namespace, subject: 'it', usage, scopes };
}

/** What a quota stops counting once a pod's grace period is over, even if the pod and its claims stay. */
export function lapsingCharge(pod: Pod): Charge {
  const charge = podCharge(pod);
  return { ...charge, usage: new Map([...charge.usage].filter(([name]) => name !== 'count/pods')) };
}

/** With the claims that come and go with the pod. */
export function chargesOf(pod: Pod, { stores }: Cluster): Charge[] {
  const volumes = pod.claims.flatMap(({ key, ephemeral }) =>
    ephemeral ? (stores.PersistentVolumeClaim.get(key) ?? []) : [],
  );
  const devices = pod.deviceClaims.flatMap(({ name, templateName }) => {
    const template = stores.ResourceClaimTemplate.get(keyOf(pod.namespace, templateName));
    return template ? deviceCharge(pod.namespace, name, template.spec) : [];
  });
  return [podCharge(pod), ...volumes.map(claimCharge), ...devices];
}

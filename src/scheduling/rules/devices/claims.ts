// The device claims of a pod: those that it names, and the one that its extended resources stand for.
import type { Cluster } from '../../../cluster/cache/cluster.ts';
import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import type { DeviceClass } from '../../../cluster/model/devices/devices.ts';
import type { ClaimSpec, DeviceClaimUse, ResourceClaim } from '../../../cluster/model/devices/resource-claims.ts';
import { keyOf } from '../../../cluster/model/meta.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import type { Features } from '../../../cluster/model/release.ts';
import { NONE, NO_ENTRIES } from '../../../util/collections.ts';
import { compareText } from '../../../util/text.ts';
import type { PodRefusal } from '../rule.ts';

const CLASS_PREFIX = 'deviceclass.resource.kubernetes.io/';

/** The class whose devices stand for an extended resource. The API server drops that field unless the feature is on. */
export function backingClass(resource: string, features: Features, { stores }: Cluster): DeviceClass | undefined {
  if (features.DRAExtendedResource && resource.startsWith(CLASS_PREFIX))
    return stores.DeviceClass.get(resource.slice(CLASS_PREFIX.length));
  const classes = [...stores.DeviceClass.values()].filter(
    ({ extendedResourceName }) => extendedResourceName === resource,
  );
  return classes.toSorted((a, b) => b.createdAt - a.createdAt || compareText(a.name, b.name))[0];
}

/** A claim that Kubernetes is yet to make for the pod. */
function futureClaim({ name: podName, namespace, uid }: Pod, suffix: string, spec: ClaimSpec): ResourceClaim {
  const name = `${podName}-${suffix}`;
  // No real key has a space, so this cannot pass for another claim.
  const key = `${keyOf(namespace, name)} (new)`;
  const identity = { key, name, namespace, uid: key, resourceVersion: '' };
  return {
    kind: 'ResourceClaim',
    ...identity,
    spec,
    terminating: false,
    ownerUid: uid,
    allocation: undefined,
    reservedFor: NONE,
  };
}

function resolve(
  pod: Pod,
  { name, claimName, templateName }: DeviceClaimUse,
  { stores }: Cluster,
): ResourceClaim | PodRefusal {
  if (claimName === '') {
    const template = stores.ResourceClaimTemplate.get(keyOf(pod.namespace, templateName));
    const future = template && futureClaim(pod, name, template.spec);
    if (future) return stores.ResourceClaim.get(future.key) ?? future;
    return {
      refusal: `pod "${pod.key}": ResourceClaim not created yet`,
      code: 'deviceClaimNotCreated',
      detail: `there is no ResourceClaimTemplate ${templateName}`,
    };
  }
  const key = keyOf(pod.namespace, claimName);
  const claim = stores.ResourceClaim.get(key);
  if (!claim)
    return {
      refusal: `could not find ResourceClaim "${key}"`,
      code: 'missingDeviceClaim',
      detail: 'no scheduler tries the pod until it exists',
    };
  if (claim.terminating)
    return {
      refusal: `resourceclaim "${claimName}" is being deleted`,
      code: 'terminatingDeviceClaim',
      detail: 'it has a deletionTimestamp',
    };
  if (templateName === '' || claim.ownerUid === pod.uid) return claim;
  return {
    refusal: `ResourceClaim ${key} was not created for pod ${pod.key} (pod is not owner)`,
    code: 'foreignDeviceClaim',
    detail: 'its owner is another',
  };
}

/** The claims that the pod names, or why it has to wait for one. */
export function claimsOf(pod: Pod, cluster: Cluster): ResourceClaim[] | PodRefusal {
  const claims = new Map<string, ResourceClaim>();
  for (const use of pod.deviceClaims) {
    const claim = resolve(pod, use, cluster);
    if ('refusal' in claim) return claim;
    claims.set(claim.key, claim);
  }
  return [...claims.values()];
}

/** Returns the claim for the pod's extended resources that a node lacks and that a class backs. Undefined if none is backed. */
export function extendedClaim(
  pod: Pod,
  features: Features,
  cluster: Cluster,
): ((node: NodeInfo) => ResourceClaim) | undefined {
  const requests = [...pod.requests.other].flatMap(([name, count]) => {
    const className = count > 0 ? backingClass(name, features, cluster)?.name : undefined;
    return className === undefined
      ? []
      : {
          name,
          alternatives: [
            { name, className, count, selectors: NONE, adminAccess: false, capacity: NO_ENTRIES, tolerations: NONE },
          ],
        };
  });
  if (requests.length === 0) return undefined;
  return (node) =>
    futureClaim(pod, 'extended-resources', {
      requests: requests.filter(({ name }) => node.allocatableOf(name) === 0),
      constraints: NONE,
      unjudged: undefined,
    });
}

/** A kind without which the pod's claims cannot be judged, if the cluster lacks one. */
export function missingDeviceKind(pod: Pod, { kinds, stores }: Cluster): string | undefined {
  if (pod.deviceClaims.length === 0) return undefined;
  const needsTemplate = pod.deviceClaims.some(
    ({ claimName, templateName }) =>
      claimName === '' && !stores.ResourceClaimTemplate.get(keyOf(pod.namespace, templateName)),
  );
  const missing = ['ResourceSlice', 'DeviceClass', ...(needsTemplate ? ['ResourceClaimTemplate'] : [])].find(
    (kind) => !kinds.has(kind),
  );
  if (missing !== undefined || kinds.has('ResourceClaim')) return missing;
  // If no pod names a claim, no device is taken.
  const namesClaim = ({ deviceClaims, namespace }: Pod): boolean =>
    deviceClaims.some(({ claimName }) => claimName !== '' && !stores.ResourceClaim.get(keyOf(namespace, claimName)));
  return namesClaim(pod) || [...stores.Pod.values()].some(namesClaim) ? 'ResourceClaim' : undefined;
}

// What a pod takes of a node, for estimates that do not run the filters. An estimate may only propose.
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { NO_RESOURCES, type Resources, withAmount } from '../../cluster/model/resources/resources.ts';
import { NONE } from '../../util/collections.ts';
import type { Profile } from '../policy/policy.ts';
import type { Context } from '../rules/rule.ts';
import { nodeResourcesFit } from '../rules/upstream/node-resources-fit.ts';

/** The pod's requests, without those that its profile does not hold against a node's allocatable. */
export function countedRequests(pod: Pod, profile: Profile, context: Context): Resources {
  const use = profile.filters.find(({ rule, audit }) => rule === nodeResourcesFit && !audit);
  // Every profile counts the usual resources alike.
  if (use && pod.requests.other.size === 0) return pod.requests;
  const filter = use?.prepare(pod, context);
  const counted = (filter && 'check' in filter && filter.counted) || NONE;
  return counted.reduce((sum, [resource, amount]) => withAmount(sum, resource, amount), NO_RESOURCES);
}

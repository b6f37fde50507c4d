// What the filter Gang says of a member, once the search has spoken.
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { plural } from '../../util/text.ts';
import { type Context, type NodeFilter, type PodRefusal, unresolvable } from '../rules/rule.ts';
import { sharesDomain } from './domains.ts';
import type { Gang } from './gang-request.ts';
import { partsOf } from './parts.ts';
import type { GroupPlacement, Shortfall } from './search.ts';

const ELSEWHERE = unresolvable("node(s) were not the one that the pod has in its group's placement");
const OTHER_DOMAIN = unresolvable("node(s) were not in the domain of the pod's group");

export function onlyNode(nodeName: string, title: string): NodeFilter {
  return {
    check: ({ name }) => (name === nodeName ? undefined : ELSEWHERE),
    detail: () => `all of ${title} fits with this pod on ${nodeName}`,
  };
}

/** Such as "rack=b has room for 3 of its 4 pods". */
export function describeShortfall({ domain, fitting, required, isCutShort }: Shortfall, count: number): string {
  const where = domain?.name
    ? `${domain.name} comes closest, with`
    : required.length > 0 && fitting === 0
      ? `no ${required.join(' and ')} has`
      : 'the cluster has';
  const room = fitting === 0 && required.length > 0 && !domain?.name ? 'any' : fitting;
  return `${where} room for ${room} of its ${plural(count, 'pod')}${isCutShort ? ', and the search stopped at its bound' : ''}`;
}

/** kube-scheduler writes the refusal on the pod each time that it changes, so the numbers that change are in the detail. */
export function refusalOf({ group, members, missing }: Gang, shortfall?: Shortfall): PodRefusal {
  const { title, size = 0 } = group;
  if (!shortfall) {
    const detail = `${missing} of them ${missing === 1 ? 'is' : 'are'} not created yet, gated, or another scheduler's`;
    return { refusal: `${title} waits until it has all of its ${size} pods`, code: 'groupIncomplete', detail };
  }
  const where = shortfall.required.length > 0 ? ` in one ${shortfall.required.join(' and ')}` : '';
  return {
    refusal: `${title} has no room for all of its ${size} pods${where}`,
    code: 'groupDoesNotFit',
    detail: describeShortfall(shortfall, members.length),
  };
}

/** For a pod beyond those that its group needs. It starts alone once they have, in their domain. */
export function filterOfExtra(pod: Pod, found: Gang, { cluster }: Context): NodeFilter | PodRefusal | undefined {
  const { group, members, placed, settings } = found;
  if (members.length > 0) {
    const detail = `it starts once ${group.size} of them have a node`;
    return { refusal: `${group.title} starts with its older pods`, code: 'groupStartsFirst', detail };
  }
  const [part] = partsOf([{ pod }], placed, settings, cluster);
  if (!part?.required.length) return undefined;
  return {
    check: (node) => (sharesDomain(node, part) ? undefined : OTHER_DOMAIN),
    detail: () => `${group.title} must stay in one ${part.required.join(' and ')}`,
  };
}

/** `search` is asked only if the group is complete. */
export function gangFilter(
  pod: Pod,
  found: Gang,
  search: () => GroupPlacement | Shortfall,
  context: Context,
): NodeFilter | PodRefusal | undefined {
  if (found.missing > 0) return refusalOf(found);
  if (!found.members.some((member) => member.pod.uid === pod.uid)) return filterOfExtra(pod, found, context);
  const outcome = search();
  if (!('places' in outcome)) return refusalOf(found, outcome);
  const place = outcome.places.find((each) => each.pod.uid === pod.uid);
  return place && !found.use.audit ? onlyNode(place.node, found.group.title) : undefined;
}

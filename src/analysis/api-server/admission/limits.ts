// Why the API server would refuse a pod or a claim for its size.
import { peakOf, readContainerAmounts } from '../../../cluster/model/pods/pod-resources.ts';
import type { Bounds, LimitRange } from '../../../cluster/model/resources/limit-range.ts';
import { formatMilli } from '../../../cluster/model/resources/quantity.ts';
import { type MilliList, readMilliList } from '../../../cluster/model/resources/resources.ts';
import type { PersistentVolumeClaim } from '../../../cluster/model/storage/storage.ts';
import type { Field } from '../../../util/field.ts';
import { containersOf } from './defaults.ts';

interface Sized {
  readonly type: 'Container' | 'Pod' | 'PersistentVolumeClaim';
  /** What a message calls it. */
  readonly subject: string;
  readonly requests: MilliList;
  readonly limits: MilliList;
}

function breachOf({ min, max, maxLimitRequestRatio }: Bounds, { requests, limits }: Sized): string | undefined {
  for (const [name, least] of min) {
    const request = requests.get(name) ?? 0;
    if (request < least)
      return `requests ${formatMilli(name, request)} of ${name}, below the minimum of ${formatMilli(name, least)}`;
  }
  for (const [name, most] of max) {
    const limit = limits.get(name);
    if (limit === undefined || limit > most)
      return `asks for ${limit === undefined ? 'unlimited' : formatMilli(name, limit)} ${name}, above the maximum of ${formatMilli(name, most)}`;
  }
  for (const [name, ratio] of maxLimitRequestRatio) {
    const [request, limit] = [requests.get(name), limits.get(name)];
    if (!request || !limit || 1000 * limit > ratio * request)
      return `needs a ${name} limit of at most ${ratio / 1000} times its request`;
  }
  return undefined;
}

function refusalOf(ranges: Iterable<LimitRange>, parts: readonly Sized[]): string | undefined {
  for (const { name, bounds } of ranges) {
    for (const part of parts) {
      const breach = bounds.map((each) => each.type === part.type && breachOf(each, part)).find(Boolean);
      if (breach) return `the LimitRange ${name} refuses it: ${part.subject} ${breach}`;
    }
  }
  return undefined;
}

/** `spec` has its defaults already. */
export function podSizeRefusal(spec: Field, ranges: Iterable<LimitRange>): string | undefined {
  const amountsOf = (owner: Field, kind: string): MilliList => readMilliList(owner.at('resources').at(kind));
  const containers = containersOf(spec).map((container): Sized => ({
    type: 'Container',
    subject: `container ${container.at('name').text()}`,
    requests: amountsOf(container, 'requests'),
    limits: amountsOf(container, 'limits'),
  }));
  for (const { subject, requests, limits } of containers) {
    const [name, request = 0] = [...requests].find(([each, amount]) => amount > (limits.get(each) ?? Infinity)) ?? [];
    if (name !== undefined)
      return `${subject} requests ${formatMilli(name, request)} of ${name}, above its limit of ${formatMilli(name, limits.get(name) ?? 0)}, which may be a LimitRange's default`;
  }
  const total = (kind: string): MilliList =>
    new Map([
      ...peakOf(readContainerAmounts(spec, (container) => amountsOf(container, kind))),
      ...amountsOf(spec, kind),
    ]);
  return refusalOf(ranges, [
    ...containers,
    { type: 'Pod', subject: 'the pod', requests: total('requests'), limits: total('limits') },
  ]);
}

export function claimSizeRefusal(
  { name, bytes }: PersistentVolumeClaim,
  ranges: Iterable<LimitRange>,
): string | undefined {
  const size = new Map([['storage', 1000 * bytes]]);
  return refusalOf(ranges, [{ type: 'PersistentVolumeClaim', subject: `claim ${name}`, requests: size, limits: size }]);
}

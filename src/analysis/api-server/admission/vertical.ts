// What the webhook of a VerticalPodAutoscaler does to a new pod.
import { type LimitRange, quantitiesOf } from '../../../cluster/model/resources/limit-range.ts';
import { readMilli } from '../../../cluster/model/resources/quantity.ts';
import { recommendationFor, type VerticalAutoscaler } from '../../../cluster/workloads/vertical-autoscaler.ts';
import { largest, smallest } from '../../../util/collections.ts';
import { Field } from '../../../util/field.ts';

export const VERTICAL_WEBHOOK = 'vpa.k8s.io';

/** Changes the spec in place, and returns whether there was a recommendation. It keeps within the LimitRanges. */
export function resize(spec: Field, autoscaler: VerticalAutoscaler, ranges: Iterable<LimitRange>): boolean {
  const bounds = [...ranges].flatMap((range) => range.bounds.filter(({ type }) => type === 'Container'));
  let isResized = false;
  for (const container of spec.at('containers').items()) {
    const { requests: targets, scalesLimits } = recommendationFor(autoscaler, container.at('name').text());
    const resources = container.at('resources');
    const requests = { ...quantitiesOf(resources.at('requests')) };
    const limits = { ...quantitiesOf(resources.at('limits')) };
    for (const [name, target] of targets) {
      const [request, limit] = [
        readMilli(resources.at('requests').at(name)),
        readMilli(resources.at('limits').at(name)),
      ];
      const ratio = limit > 0 && request > 0 ? limit / request : 1;
      const least = largest(bounds.map(({ min }) => min.get(name) ?? 0));
      const most = scalesLimits
        ? smallest(bounds.map(({ max }) => max.get(name) ?? Infinity)) / ratio
        : limit || Infinity;
      const amount = Math.floor(Math.min(most, Math.max(least, target)));
      requests[name] = `${amount}m`;
      if (scalesLimits && limit > 0) limits[name] = `${Math.floor(amount * ratio)}m`;
    }
    if (targets.size === 0) continue;
    container.object().resources = { ...resources.optional((given) => given.object()), requests, limits };
    isResized = true;
  }
  return isResized;
}

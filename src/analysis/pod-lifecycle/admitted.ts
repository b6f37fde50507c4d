// A running pod has what its template asks for, and what webhooks added to that. The next pod gets both.
import { isDeepStrictEqual } from 'node:util';
import { type Pod, belongsToNode } from '../../cluster/model/pods/pod.ts';
import { type Resources, amountOf, amountsOf, largerOf, withAmount } from '../../cluster/model/resources/resources.ts';

function bothAffinities(made: Pod, running: Pod): Pod['nodeAffinity'] {
  const [a, b] = [made.nodeAffinity, running.nodeAffinity];
  if (belongsToNode(running)) return a;
  if (!a || !b || isDeepStrictEqual(a, b)) return a ?? b;
  return a.flatMap((x) => b.map((y) => ({ labels: [...x.labels, ...y.labels], fields: [...x.fields, ...y.fields] })));
}

/** The fields of `made` that change once it has what `running` was given. */
export function admittedFields(made: Pod, running: Pod): Partial<Pod> {
  const longer = <
    K extends 'nodePreferences' | 'podTerms' | 'spread' | 'tolerations' | 'hostPorts' | 'images' | 'emptyDirs',
  >(
    key: K,
  ): Pod[K] => (running[key].length > made[key].length ? running : made)[key];
  // Without the PriorityClass objects, only the running pod has its priority.
  const { priority, priorityClassName, mayPreempt } = made.priority === 0 ? running : made;
  return {
    requests: largerOf(made.requests, running.requests),
    limits: largerOf(made.limits, running.limits),
    overhead: largerOf(made.overhead, running.overhead),
    scoredWhenPlaced: largerOf(made.scoredWhenPlaced, running.scoredWhenPlaced),
    scoredWhenIncoming: largerOf(made.scoredWhenIncoming, running.scoredWhenIncoming),
    bestEffort: made.bestEffort && running.bestEffort,
    emptyDirs: longer('emptyDirs'),
    nodeSelector: new Map([...running.nodeSelector, ...made.nodeSelector]),
    nodeAffinity: bothAffinities(made, running),
    nodePreferences: longer('nodePreferences'),
    podTerms: longer('podTerms'),
    spread: longer('spread'),
    tolerations: longer('tolerations'),
    hostPorts: longer('hostPorts'),
    images: longer('images'),
    priority,
    priorityClassName,
    mayPreempt,
  };
}

const SIZES = ['requests', 'limits', 'scoredWhenPlaced', 'scoredWhenIncoming'] as const;

/** For a pod that a VerticalPodAutoscaler sizes. The running pod tells more only if it has another container. */
export function resizedFields(made: Pod, running: Pod): Partial<Pod> {
  const hasSidecar = running.images.length > made.images.length;
  return Object.fromEntries(SIZES.map((key) => [key, hasSidecar ? largerOf(made[key], running[key]) : made[key]]));
}

function plusExcess(amounts: Resources, running: Resources, base: Resources): Resources {
  return amountsOf(running).reduce(
    (sum, [name, amount]) => withAmount(sum, name, amountOf(sum, name) + Math.max(0, amount - amountOf(base, name))),
    amounts,
  );
}

/** The sizes of `running` if its template gave `made`, and not `base`. What a sidecar adds stays. */
export function sizesAfterResize(made: Pod, running: Pod, base: Pod): Partial<Pod> {
  const hasSidecar = running.images.length > made.images.length;
  return Object.fromEntries(
    SIZES.map((key) => [key, hasSidecar ? plusExcess(made[key], running[key], base[key]) : made[key]]),
  );
}

/** For a pod of a changed template. It gets what `running` has beyond `base`, a pod of its own template. */
export function injectedFields(made: Pod, running: Pod, base: Pod, isMended: boolean): Partial<Pod> {
  const beyond = <T>(own: readonly T[], had: readonly T[], given: readonly T[]): T[] => [
    ...own,
    ...had.filter((item) => ![...given, ...own].some((other) => isDeepStrictEqual(item, other))),
  ];
  // Without another container, a difference in size comes from a resize or from a default that has changed since.
  const sizes = running.images.length > base.images.length || isMended ? SIZES : [];
  return {
    ...Object.fromEntries(sizes.map((key) => [key, plusExcess(made[key], running[key], base[key])])),
    ...(sizes.length > 0 && {
      bestEffort: made.bestEffort && running.bestEffort,
      images: beyond(made.images, running.images, base.images),
    }),
    emptyDirs: beyond(made.emptyDirs, running.emptyDirs, base.emptyDirs),
    nodeSelector: new Map([
      ...[...running.nodeSelector].filter(([key]) => !base.nodeSelector.has(key)),
      ...made.nodeSelector,
    ]),
    tolerations: beyond(made.tolerations, running.tolerations, base.tolerations),
  };
}

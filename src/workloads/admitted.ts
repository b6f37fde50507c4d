// A running pod has what its template asks for, and what webhooks added to that. The next pod gets both.
import { isDeepStrictEqual } from 'node:util';
import { type Pod, belongsToNode } from '../model/pods/pod.ts';
import { amountOf, amountsOf, largerOf } from '../model/resources/resources.ts';

/** The part in which a template asks for more than a pod of its revision has, as after a resize in place. */
export type StricterPart = { readonly resource: string } | 'nodeSelector' | 'nodeAffinity' | 'podTerms';

/** Webhooks add to a pod, so a template that asks for less than the pod does is no sign of a change. */
export function stricterPart(made: Pod, running: Pod): StricterPart | undefined {
  const [resource] = amountsOf(made.requests).find(([name, amount]) => amount > amountOf(running.requests, name)) ?? [];
  if (resource !== undefined) return { resource };
  if ([...made.nodeSelector].some(([key, value]) => running.nodeSelector.get(key) !== value)) return 'nodeSelector';
  // A DaemonSet's controller replaces the node affinity.
  if (made.nodeAffinity && !belongsToNode(running) && !isDeepStrictEqual(made.nodeAffinity, running.nodeAffinity))
    return 'nodeAffinity';
  return made.podTerms.length > running.podTerms.length ? 'podTerms' : undefined;
}

function bothAffinities(made: Pod, running: Pod): Pod['nodeAffinity'] {
  const [a, b] = [made.nodeAffinity, running.nodeAffinity];
  if (belongsToNode(running)) return a;
  if (!a || !b || isDeepStrictEqual(a, b)) return a ?? b;
  return a.flatMap((x) => b.map((y) => ({ labels: [...x.labels, ...y.labels], fields: [...x.fields, ...y.fields] })));
}

/** The fields of `made` that change once it has what `running` was given. */
export function admittedFields(made: Pod, running: Pod): Partial<Pod> {
  const longer = <K extends 'nodePreferences' | 'podTerms' | 'spread' | 'tolerations' | 'hostPorts' | 'images'>(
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
    hasEmptyDir: made.hasEmptyDir || running.hasEmptyDir,
    nodeSelector: new Map([...running.nodeSelector, ...made.nodeSelector]),
    nodeAffinity: bothAffinities(made, running),
    nodePreferences: longer('nodePreferences'),
    podTerms: longer('podTerms'),
    spread: longer('spread'),
    tolerations: longer('tolerations'),
    hostPorts: longer('hostPorts'),
    images: longer('images'),
    schedulerName: running.schedulerName,
    priority,
    priorityClassName,
    mayPreempt,
  };
}

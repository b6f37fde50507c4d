import { keyOf } from '../../../cluster/model/meta.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { countWhere, largest, sortedByRank } from '../../../util/collections.ts';
import { type ControllerFor, rolloutStatus, scalingStatus } from './workload-controller.ts';

function ordinalOf({ name }: Pick<Pod, 'name'>): number {
  return Number(name.slice(name.lastIndexOf('-') + 1));
}

/** The simulation itself holds a new pod back until those before it are ready. */
export const statefulSetController: ControllerFor = (change, simulation) => {
  const { podSet, current, outdated, to, make, makeOutdated } = change;
  const { namespace, podPrefix, firstIndex, ordered, strategy, type } = podSet;
  // An operator may leave gaps between the indexes of its pods.
  const kept = type.podSets ? sortedByRank([...current, ...outdated], (pod) => [ordinalOf(pod)]).slice(0, to) : [];
  const firstFree = largest(
    kept.map((pod) => ordinalOf(pod) + 1 || 0),
    firstIndex,
  );
  const added = Array.from({ length: to - kept.length }, (_, offset) => ({
    name: `${podPrefix}-${firstFree + offset}`,
  }));
  const members = [...kept, ...added].map(({ name }) => ({
    name,
    index: ordinalOf({ name }),
    key: keyOf(namespace, name),
  }));
  const keys = new Set(members.map(({ key }) => key));
  const condemned = sortedByRank(
    [...current, ...outdated].filter(({ key }) => !keys.has(key)),
    (pod) => [-ordinalOf(pod)],
  );
  /** Pods beyond its count that stay Terminating. */
  const hanging = (): Pod[] => simulation.neverEndingOf(podSet).filter(({ key }) => !keys.has(key));
  const updatable = strategy.type === 'OnDelete' ? [] : members.slice(strategy.partition).toReversed();
  const stale = new Set(outdated.map(({ key }) => key));
  const isRollout = updatable.some(({ key }) => stale.has(key));
  const isUnavailable = ({ key }: { readonly key: string }): boolean => !simulation.isAvailable(key);
  let missing = members.filter(({ key }) => simulation.pod(key)?.terminating ?? true);

  function replace({ name, index, key }: (typeof members)[number]): void {
    simulation.delete(key, 'changed');
    simulation.create((index - firstIndex < strategy.partition ? makeOutdated : make)(name, index));
    stale.delete(key);
  }

  return {
    sync() {
      if (missing.length > 0) {
        missing.forEach(replace);
        missing = [];
        return true;
      }
      if (ordered && members.some(isUnavailable)) return false;
      const [last] = condemned;
      if (ordered && hanging().some((pod) => !last || ordinalOf(pod) > ordinalOf(last))) return false;
      if (last) {
        for (const { key } of condemned.splice(0, ordered ? 1 : condemned.length)) simulation.delete(key, 'scaledDown');
        return true;
      }
      // From the last pod down, each only when the one after it is ready.
      const next = updatable.find((member) => stale.has(member.key) || isUnavailable(member));
      if (!next || !stale.has(next.key)) return false;
      replace(next);
      return true;
    },
    status() {
      const [pod] = hanging();
      if (pod && (to < change.from || (ordered && isRollout)))
        return { code: 'notScaledDown', cause: { code: 'neverEnds', pod } };
      const awaited = (ordered ? members : updatable).find(isUnavailable);
      const cause = { code: 'awaitsPod', pod: awaited?.name ?? '', isOutdated: stale.has(awaited?.key ?? '') } as const;
      if (!isRollout) return condemned.length > 0 ? { code: 'notScaledDown', cause } : scalingStatus(change);
      return rolloutStatus(
        countWhere(updatable, (each) => !stale.has(each.key) && !isUnavailable(each)),
        updatable.length,
        cause,
      );
    },
  };
};

import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { scaled } from '../../../cluster/workloads/int-or-percent.ts';
import { ReplicaSet } from './replica-set.ts';
import { type ControllerFor, type StallCause, rolloutStatus, scalingStatus } from './workload-controller.ts';

export const deploymentController: ControllerFor = (change, simulation) => {
  const { podSet, current, outdated, exists, changesTemplate, from, to, make, makeOutdated, ownerRefusal, nextName } =
    change;
  const { strategy, paused } = podSet;
  const fresh = new ReplicaSet(current, () => make(nextName()), simulation);
  const old = new ReplicaSet(outdated, () => makeOutdated(nextName()), simulation);
  const surge = scaled(strategy.maxSurge, to, Math.ceil);
  const unavailable = Math.min(to, scaled(strategy.maxUnavailable, to, Math.floor) || Number(surge === 0));
  // A new number of replicas goes to the running revision first, and only then does the rollout start.
  let isScaling = from !== to && current.length === 0 && outdated.length > 0;

  /** Recreate makes no new pod until every old one has ended. */
  const awaited = (): Pod | undefined =>
    strategy.type === 'Recreate' && current.length === 0 && (changesTemplate || outdated.length > 0)
      ? simulation.neverEndingOf(podSet)[0]
      : undefined;

  function roll(): boolean {
    const room = Math.max(0, to + surge - fresh.size - old.size);
    if (fresh.scaleTo(Math.min(to, fresh.size + room), 'scaledDown', old)) return true;
    if (strategy.keepsOldPods && fresh.available < to) return false;
    // Old pods that are not available go first, and the rest as far as the new ones make up for them.
    return old.scaleTo(Math.min(old.size, Math.max(0, to - unavailable - fresh.available)), 'changed', fresh);
  }

  function stallCause(): StallCause {
    const pod = awaited();
    if (pod) return { code: 'neverEnds', pod };
    if (old.size === 0) return { code: 'oldPodsGone' };
    return ownerRefusal === undefined
      ? { code: 'oldPodsStay', maxUnavailable: unavailable, count: old.size }
      : { code: 'ownerRefused', detail: ownerRefusal };
  }

  return {
    sync() {
      if (isScaling) {
        isScaling = false;
        old.scaleTo(to, 'scaledDown');
        return true;
      }
      if (paused && changesTemplate) return exists && current.length === 0 && old.scaleTo(to, 'scaledDown');
      if (old.size === 0) return !awaited() && fresh.scaleTo(to, 'scaledDown');
      if (paused || strategy.type === 'OnDelete') return false;
      return strategy.type === 'Recreate' ? old.scaleTo(0, 'changed') : ownerRefusal === undefined && roll();
    },
    status() {
      if (paused ? changesTemplate || outdated.length > 0 : strategy.type === 'OnDelete' && outdated.length > 0)
        return { code: 'held' };
      return outdated.length === 0 && !awaited()
        ? scalingStatus(change)
        : rolloutStatus(fresh.available, to, stallCause());
    },
  };
};

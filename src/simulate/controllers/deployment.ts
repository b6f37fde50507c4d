import type { NewPod } from '../../manifests/api-server.ts';
import { scaled } from '../../model/int-or-percent.ts';
import { renamedPod, replacementOf } from '../../model/replicas.ts';
import { CHANGED, type ControllerFor, SCALED_DOWN, describeRollout, describeScaling } from './controller.ts';
import { ReplicaSet } from './replica-set.ts';

export const deploymentController: ControllerFor = (change, run) => {
  const { workload, current, outdated, from, to, factory, nextName } = change;
  const { strategy, paused } = workload;
  const [model] = outdated;
  const makeNew = (): NewPod => factory.make(nextName());
  const makeOld = (): NewPod =>
    model ? { pod: renamedPod(replacementOf(model, run.context.now), nextName()) } : makeNew();
  const [fresh, old] = [new ReplicaSet(current, makeNew, run), new ReplicaSet(outdated, makeOld, run)];
  const surge = scaled(strategy.maxSurge, to, Math.ceil);
  const unavailable = Math.min(to, scaled(strategy.maxUnavailable, to, Math.floor) || Number(surge === 0));
  // A new number of replicas goes to the running revision first, and only then does the rollout start.
  let isScaling = from !== to && current.length === 0 && outdated.length > 0;

  function roll(): boolean {
    const room = Math.max(0, to + surge - fresh.size - old.size);
    if (fresh.scaleTo(Math.min(to, fresh.size + room), SCALED_DOWN, old)) return true;
    // Old pods that are not available go first, and the rest as far as the new ones make up for them.
    return old.scaleTo(Math.min(old.size, Math.max(0, to - unavailable - fresh.available)), CHANGED, fresh);
  }

  return {
    sync() {
      if (isScaling) {
        isScaling = false;
        old.scaleTo(to, SCALED_DOWN);
        return true;
      }
      if (old.size === 0) return fresh.scaleTo(to, SCALED_DOWN);
      if (paused || strategy.type === 'OnDelete') return false;
      return strategy.type === 'Recreate' ? old.scaleTo(0, CHANGED) : roll();
    },
    outcome() {
      if (outdated.length === 0) return describeScaling(change);
      if (paused || strategy.type === 'OnDelete')
        return { text: 'is not rolled out, as it is paused or OnDelete', fails: false };
      const why =
        old.size === 0
          ? 'the old pods are gone and new ones cannot start'
          : `maxUnavailable is ${unavailable}, so ${old.size} old ${old.size === 1 ? 'pod stays' : 'pods stay'} until a new one runs`;
      return describeRollout(fresh.available, to, why);
    },
  };
};

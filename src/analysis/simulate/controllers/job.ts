// A Job's pods finish, so those that find no room at first can run in waves.
import { groupBy } from '../../../util/collections.ts';
import { ReplicaSet } from './replica-set.ts';
import { type ControllerFor, scalingStatus } from './workload-controller.ts';

/** By then it is plain that the rest would take the places of those before them. */
const MOST_WAVES = 100;

export const jobController: ControllerFor = (change, simulation) => {
  const { podSet, current, outdated, to, make, nextName } = change;
  const pods = new ReplicaSet([...current, ...outdated], () => make(nextName()), simulation);
  const { spec, type } = podSet;
  let waves = 0;
  return {
    sync: () => pods.scaleTo(to, 'scaledDown'),
    finishPods() {
      const { true: running = [], false: waiting = [] } = Object.fromEntries(
        groupBy(pods.pods, ({ key }) => String(simulation.isAvailable(key))),
      );
      const [first] = running;
      if (!first || (type.together && simulation.hasWaitingPods(podSet))) return false;
      if (
        waiting.length > 0 &&
        (spec.at('completionMode').value === 'Indexed' || spec.at('activeDeadlineSeconds').present)
      )
        simulation.emit({ type: 'unjudged', pod: first, cause: { code: 'waves' } });
      for (const { key } of ++waves < MOST_WAVES ? running : pods.pods) simulation.delete(key, 'completed');
      return true;
    },
    status: () => (podSet.paused ? { code: 'suspended' } : scalingStatus(change)),
  };
};

import { keyOf } from '../../model/meta.ts';
import { countWhere } from '../../util/collections.ts';
import { CHANGED, type ControllerFor, SCALED_DOWN, describeRollout, describeScaling } from './controller.ts';

/** The run itself holds a new pod back until those before it are ready. */
export const statefulSetController: ControllerFor = (change, run) => {
  const { workload, current, outdated, to, factory } = change;
  const { namespace, firstIndex, ordered, strategy } = workload;
  const members = Array.from({ length: to }, (_, offset) => {
    const name = `${workload.name}-${firstIndex + offset}`;
    return { name, index: firstIndex + offset, key: keyOf(namespace, name) };
  });
  const keys = new Set(members.map(({ key }) => key));
  const condemned = [...current, ...outdated].filter(({ key }) => !keys.has(key));
  const updatable = strategy.type === 'OnDelete' ? [] : members.slice(strategy.partition).toReversed();
  const stale = new Set(outdated.map(({ key }) => key));
  const isRollout = updatable.some(({ key }) => stale.has(key));
  const isUnavailable = ({ key }: { readonly key: string }): boolean => !run.isAvailable(key);
  let missing = members.filter(({ key }) => run.pod(key)?.terminating ?? true);

  function replace({ name, index, key }: (typeof members)[number]): void {
    run.delete(key, CHANGED);
    run.create(factory.make(name, index));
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
      if (condemned.length > 0) {
        for (const { key } of condemned.splice(0)) run.delete(key, SCALED_DOWN);
        return true;
      }
      // From the last pod down, each only when the one after it is ready.
      const next = updatable.find((member) => stale.has(member.key) || isUnavailable(member));
      if (!next || !stale.has(next.key)) return false;
      replace(next);
      return true;
    },
    outcome() {
      const awaited = (ordered ? members : updatable).find(isUnavailable);
      const advice = awaited && stale.has(awaited.key) ? ', and does not replace it; delete that pod' : '';
      const why = `it waits for ${awaited?.name} to be ready${advice}`;
      if (!isRollout)
        return condemned.length > 0 ? { text: `does not scale down, as ${why}`, fails: true } : describeScaling(change);
      return describeRollout(
        countWhere(updatable, (each) => !stale.has(each.key) && !isUnavailable(each)),
        updatable.length,
        why,
      );
    },
  };
};

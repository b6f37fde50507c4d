import { type Pod, pinnedTo, targetNodeOf } from '../../../cluster/model/pods/pod.ts';
import { scaled } from '../../../cluster/workloads/int-or-percent.ts';
import { countWhere } from '../../../util/collections.ts';
import { daemonSampleOf, wantsDaemon } from '../../api-server/pod-factory.ts';
import { type ControllerFor, type StallCause, rolloutStatus } from './workload-controller.ts';

export const daemonSetController: ControllerFor = ({ podSet, current, outdated, make, nextName }, simulation) => {
  const { strategy } = podSet;
  const { nodes } = simulation.cluster;
  const sample = daemonSampleOf(podSet);
  const wanting = new Set(nodes.all().flatMap(({ name, object }) => (wantsDaemon(sample, object) ? name : [])));
  const surge = scaled(strategy.maxSurge, wanting.size, Math.ceil);
  const unavailable = scaled(strategy.maxUnavailable, wanting.size, Math.ceil) || 1;

  /** A NoSchedule taint keeps a new pod off, and lets one that runs stay. */
  function mayStay(pod: Pod): boolean {
    const node = nodes.get(targetNodeOf(pod))?.object;
    return (
      node !== undefined &&
      wantsDaemon(sample, { ...node, taints: node.taints.filter(({ effect }) => effect === 'NoExecute') })
    );
  }

  const unwanted = [...current, ...outdated].filter((pod) => !mayStay(pod));
  const served = new Set([...current, ...outdated].map(targetNodeOf));
  const missing = [...wanting].filter((name) => !served.has(name));
  const stale = strategy.type === 'OnDelete' ? [] : outdated.filter(mayStay);
  // Pods that are not available are replaced at once, as that costs nothing.
  const waiting = stale.toSorted(
    (a, b) => Number(simulation.isAvailable(b.key)) - Number(simulation.isAvailable(a.key)),
  );
  /** The new pods that are not available yet, each with the old one that runs beside it. */
  const starting = new Map<string, Pod | undefined>(current.filter(mayStay).map(({ key }) => [key, undefined]));
  const counts = { started: missing.length, removed: unwanted.length };

  function start(nodeName: string, old?: Pod): void {
    if (!wanting.has(nodeName)) return;
    const made = make(nextName());
    simulation.create({ ...made, pod: pinnedTo(made.pod, nodeName) });
    starting.set(made.pod.key, old);
  }

  return {
    sync() {
      let acted = unwanted.length + missing.length > 0;
      for (const { key } of unwanted.splice(0)) simulation.delete(key, 'changed');
      for (const name of missing.splice(0)) start(name);
      for (const [key, old] of starting) {
        if (!simulation.isAvailable(key)) continue;
        starting.delete(key);
        if (old) simulation.delete(old.key, 'changed');
        acted ||= old !== undefined;
      }
      // A node whose old pod never ends counts as unavailable for good.
      const inFlight = (): number =>
        surge > 0 ? countWhere(starting.values(), Boolean) : starting.size + simulation.neverEndingOf(podSet).length;
      for (let old = waiting.at(-1); old; old = waiting.at(-1)) {
        const isAvailable = simulation.isAvailable(old.key);
        if (isAvailable && inFlight() >= (surge || unavailable)) break;
        const surges = surge > 0 && isAvailable && wanting.has(old.nodeName);
        if (!surges) simulation.delete(old.key, 'changed');
        start(targetNodeOf(old), surges ? old : undefined);
        waiting.pop();
        acted = true;
      }
      return acted;
    },
    status() {
      if (stale.length === 0) return { code: 'daemons', ...counts };
      const total = Math.max(wanting.size, waiting.length + starting.size);
      const setting = surge > 0 ? 'maxSurge' : 'maxUnavailable';
      const [pod] = starting.size > 0 ? [] : simulation.neverEndingOf(podSet);
      const cause: StallCause = pod
        ? { code: 'neverEnds', pod }
        : { code: 'daemonLimit', setting, value: surge || unavailable };
      return rolloutStatus(total - waiting.length - starting.size, total, cause);
    },
  };
};

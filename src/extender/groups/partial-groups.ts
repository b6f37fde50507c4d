// Tells of the groups that have some of their nodes and wait for the rest, which Gang is there to prevent.
import { collection, pathOf } from '../../cluster/model/collection.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { groupOfPod } from '../../scheduling/groups/group.ts';
import { countWhere } from '../../util/collections.ts';
import { messageOf } from '../../util/errors.ts';
import type { PlannerHandle } from './group-planner.ts';

interface InPart {
  readonly since: number;
  isReported?: true;
}

export class PartialGroups {
  readonly #handle: PlannerHandle;
  #byKey = new Map<string, InPart>();

  constructor(handle: PlannerHandle) {
    this.#handle = handle;
  }

  get count(): number {
    return countWhere(
      this.#byKey.values(),
      ({ since }) => this.#handle.now() - since >= this.#handle.timing.partialGroupMs,
    );
  }

  /** Each group that has started comes with one of its waiting pods. A replica that was never called writes no Event. */
  update(started: readonly (readonly [key: string, pod: Pod])[], calledAt: number): void {
    const { cluster, schedulers, now } = this.#handle;
    const current = new Map<string, InPart>();
    for (const [key, pod] of started) {
      const { title = '', size = 0, placed = [] } = groupOfPod(pod, cluster, schedulers()) ?? {};
      const bound = countWhere(placed, ({ assumed }) => !assumed);
      if (bound >= size) continue;
      const partial = this.#byKey.get(key) ?? { since: now() };
      current.set(key, partial);
      if (partial.isReported || now() - partial.since < this.#handle.timing.partialGroupMs || calledAt === -Infinity)
        continue;
      partial.isReported = true;
      void this.#report(
        pod,
        `${title} has nodes for only ${bound} of its ${size} pods, and those may be idle until the rest start`,
      );
    }
    this.#byKey = current;
  }

  async #report({ namespace, name, uid, key }: Pod, note: string): Promise<void> {
    const { api, log, now } = this.#handle;
    log.warn({ pod: key }, note);
    const body = {
      apiVersion: 'events.k8s.io/v1',
      kind: 'Event',
      metadata: { generateName: `${name.slice(0, 200)}-` },
      eventTime: new Date(now()).toISOString().replace('Z', '000Z'),
      type: 'Warning',
      reason: 'GroupPlacedInPart',
      action: 'Scheduling',
      reportingController: 'berth',
      reportingInstance: 'berth',
      regarding: { apiVersion: 'v1', kind: 'Pod', namespace, name, uid },
      note: note.slice(0, 1000),
    };
    await api
      .write({ method: 'POST', path: pathOf(collection('Event', body.apiVersion, 'namespaced'), namespace), body })
      .catch((error: unknown) => log.warn({ pod: key }, `cannot write an Event: ${messageOf(error)}`));
  }
}

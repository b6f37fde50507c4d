// kubectl drain: it evicts through the Eviction API, and tries again for as long as a budget says no.
import { type Pod, belongsToNode } from '../model/pod.ts';
import { groupBy } from '../util/collections.ts';
import { type Troubled, about } from './report.ts';
import type { Actor, Run } from './run.ts';

export class Drain {
  readonly #nodeNames: ReadonlySet<string>;
  readonly #run: Run;
  /** Pods that one answer of the Eviction API holds for, the next one last. */
  readonly #queues: Pod[][];

  constructor(nodeNames: ReadonlySet<string>, run: Run) {
    const leaving = run.context.cluster.podsOn(nodeNames).filter((pod) => !belongsToNode(pod));
    this.#nodeNames = nodeNames;
    this.#run = run;
    this.#queues = Array.from(groupBy(leaving, (pod) => run.budgets.classOf(pod)).values(), (pods) =>
      pods.toReversed(),
    );
  }

  readonly sync: Actor = () => {
    const run = this.#run;
    let acted = false;
    for (const queue of this.#queues) {
      for (let pod = queue.at(-1); pod; pod = queue.at(-1)) {
        const isThere = run.pod(pod.key)?.nodeName === pod.nodeName;
        if (isThere && run.budgets.blockerOf(pod) !== undefined) break;
        if (isThere) run.evict(pod, 'the node is drained');
        queue.pop();
        acted = true;
      }
    }
    return acted;
  };

  /** Returns the pods that block it, and remarks on those and on the ones that came back. */
  finish(): Troubled[] {
    const { budgets, tally, placed } = this.#run;
    for (const pod of placed.values()) {
      if (!this.#nodeNames.has(pod.nodeName) || belongsToNode(pod) || this.#queues.some((queue) => queue.includes(pod)))
        continue;
      tally.remark(
        pod,
        `a pod comes back to the drained node ${pod.nodeName}, as it tolerates the cordon or names that node`,
      );
    }
    return this.#queues.flatMap((queue) =>
      queue.toReversed().map((pod) => {
        const reason = budgets.blockerOf(pod) ?? '';
        tally.remark(pod, `blocks the drain: ${reason}`, true);
        return { ...about(pod), reason };
      }),
    );
  }
}

// Tells a workload's owners of a move, with an Event in their own namespace.
import { accessError } from '../../../cluster/kube/api-error.ts';
import { collection, pathOf } from '../../../cluster/model/collection.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import type { Workload } from '../../../cluster/workloads/workload.ts';
import { messageOf } from '../../../util/errors.ts';
import type { Move } from '../planner/move.ts';
import { describeMove, explainMove } from '../report.ts';
import type { RunContext } from './run-context.ts';

const EVENTS = collection('Event', 'v1', 'namespaced');

/** The move is made whether or not this works. `owner` is the object of the pod's workload, if berth has it. */
export async function recordMove(
  move: Move,
  { name, nodeName }: Pod,
  owner: Workload | undefined,
  run: RunContext,
): Promise<void> {
  const { namespace, controller } = move.pod;
  const involved = owner
    ? {
        apiVersion: owner.type.apiVersion,
        kind: owner.kind,
        name: owner.name,
        uid: owner.object.at('metadata').at('uid').value,
      }
    : { apiVersion: controller?.apiVersion, kind: controller?.kind, name: controller?.name, uid: controller?.uid };
  const time = new Date(run.now()).toISOString();
  const body = {
    apiVersion: EVENTS.apiVersion,
    kind: EVENTS.kind,
    metadata: { generateName: 'berth-move-' },
    involvedObject: { ...involved, namespace },
    type: 'Normal',
    reason: 'Rebalanced',
    message: `berth evicted ${move.pod.name} from ${move.pod.nodeName}, and ${name} replaces it on ${nodeName}: ${explainMove(describeMove(move))}`,
    source: { component: 'berth' },
    firstTimestamp: time,
    lastTimestamp: time,
    count: 1,
  };
  await run.api
    .write({ method: 'POST', path: pathOf(EVENTS, namespace), body, timeoutMs: 5000 })
    .catch((error: unknown) =>
      run.say(`cannot leave an Event: ${messageOf(accessError(error, 'create', EVENTS) ?? error)}`),
    );
}

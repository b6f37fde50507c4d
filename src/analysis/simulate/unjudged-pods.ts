// What a simulation cannot judge of a pod that it makes.
import { DEFAULT_SCHEDULER, type Pod, isBehindPolicyGate } from '../../cluster/model/pods/pod.ts';
import { defaultPolicy } from '../../scheduling/policy/compile.ts';
import type { Schedulers } from '../../scheduling/policy/schedulers.ts';
import { NONE, compact } from '../../util/collections.ts';
import type { UnjudgedCause } from './engine/events.ts';
import { Simulation } from './engine/simulation.ts';

function schedulerCause(
  pod: Pod,
  { names, policy }: Schedulers,
  isInUse: (name: string) => boolean,
): UnjudgedCause | undefined {
  const { schedulerName: name } = pod;
  if (pod.nodeName !== '' || names.includes(name)) return undefined;
  if (isBehindPolicyGate(pod) && names.length === 0 && policy.source === defaultPolicy().source)
    return { code: 'policyGate' };
  // Where nothing says which schedulers ask berth, all that run are taken to.
  if (name === DEFAULT_SCHEDULER || (names.length === 0 && (name === 'berth' || isInUse(name)))) return undefined;
  return { code: isInUse(name) ? 'otherScheduler' : 'noScheduler', name };
}

/** `inUse` are the schedulers that have placed some pod of the cluster. */
export function watchForUnjudged(simulation: Simulation, schedulers: Schedulers, inUse: ReadonlySet<string>): void {
  simulation.listen((event) => {
    if (event.type !== 'wanted') return;
    const { pod, hooks = NONE } = event;
    const causes = [
      hooks.length > 0 ? ({ code: 'hooks', hooks } as const) : undefined,
      schedulerCause(pod, schedulers, (name) => inUse.has(name)),
    ];
    for (const cause of compact(causes)) simulation.emit({ type: 'unjudged', pod, cause });
  });
}

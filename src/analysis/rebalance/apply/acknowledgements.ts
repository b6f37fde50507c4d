// A reservation steers a replacement only if a berth honours it. So no acknowledgement, no eviction.
import { accessError } from '../../../cluster/kube/api-error.ts';
import {
  type Acknowledgement,
  acknowledgementsPath,
  readAcknowledgements,
} from '../../../cluster/model/nodes/acknowledgement.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { asksBerth } from '../../../scheduling/policy/schedulers.ts';
import { NONE } from '../../../util/collections.ts';
import { Field } from '../../../util/field.ts';
import { quote } from '../../../util/text.ts';
import { type RunContext, waitFor } from './run-context.ts';
import { NoAcknowledgement, ValidationError } from './validation-error.ts';

/** Throws unless a berth that serves the pod's scheduler has seen the reservation, and none has another policy. */
export async function awaitAcknowledgement(run: RunContext, pod: Pod, node: string, id: string): Promise<void> {
  const { api, current, schedulers, timeoutMs, signal } = run;
  const look = async (): Promise<readonly Acknowledgement[] | undefined> => {
    // The proof that follows finds that the node is gone.
    if (!current.cluster.nodes.get(node)) return NONE;
    const list = await api.list({ path: acknowledgementsPath(id), signal }).catch((error: unknown) => {
      const denied = accessError(error, 'list', { plural: 'events' });
      if (denied) throw denied;
    });
    const found = readAcknowledgements(Field.root(list)).filter((each) => asksBerth(pod, each));
    return found.length > 0 ? found : undefined;
  };
  const silence = `${pod.key} needs berth to land on ${node}, but no berth for the scheduler ${pod.schedulerName} has acknowledged the reservation`;
  const found = await waitFor(run, silence, look, Math.min(run.timing.acknowledgeMs, timeoutMs), NoAcknowledgement);
  const { hash, source } = schedulers.policy;
  const other = found.find(({ policyHash }) => policyHash !== hash);
  if (other)
    throw new ValidationError(
      `the running berth has the policy ${quote(other.policyHash)}, and this run has ${hash} (${source}); give both the same`,
    );
}

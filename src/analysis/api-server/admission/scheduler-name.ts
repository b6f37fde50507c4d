// What the chart's admission policy and berth's webhook do to a new pod.
import { readController } from '../../../cluster/model/meta.ts';
import { DEFAULT_SCHEDULER, POLICY_GATE } from '../../../cluster/model/pods/pod.ts';
import type { Assignment } from '../../../cluster/snapshot/admission-hooks.ts';
import type { Field, JsonObject } from '../../../util/field.ts';

/** The fields of the pod's spec that are to be set. It has none if the pod is left alone. */
export function assignedFields(pod: Field, { schedulerName, hasGate }: Assignment): JsonObject {
  const spec = pod.at('spec');
  const isPerNode = readController(pod.at('metadata'))?.like?.isPerNode === true;
  const isAsked = [DEFAULT_SCHEDULER, schedulerName].includes(spec.at('schedulerName').text(DEFAULT_SCHEDULER));
  // Kubernetes starts a gang of its own only if all members name one scheduler, and a webhook may miss one.
  const isNativeMember = spec.at('schedulingGroup').present || spec.at('workloadRef').present;
  if (!isAsked || isNativeMember || spec.at('nodeName').text() !== '' || isPerNode) return {};
  const gates = spec.at('schedulingGates').list((gate) => gate.at('name').text());
  if (!hasGate || gates.includes(POLICY_GATE)) return { schedulerName };
  return { schedulerName, schedulingGates: [...gates, POLICY_GATE].map((name) => ({ name })) };
}

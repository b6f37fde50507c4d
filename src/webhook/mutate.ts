// What the chart's MutatingAdmissionPolicy does, for clusters that do not serve that API.
import { DEFAULT_SCHEDULER } from '../config/scheduler-document.ts';
import { POLICY_GATE } from '../model/pods/pod.ts';
import type { Field, JsonObject } from '../util/field.ts';

export interface Mutation {
  readonly schedulerName: string;
  readonly addsGate: boolean;
}

/** The chart has the API server check the same before it calls. A configuration written by hand may not. */
function isEligible(request: Field, schedulerName: string): boolean {
  const pod = request.at('object');
  const owners = pod.at('metadata').at('ownerReferences').items();
  return (
    request.at('operation').text() === 'CREATE' &&
    pod.at('kind').text() === 'Pod' &&
    request.at('namespace').text() !== 'kube-system' &&
    [DEFAULT_SCHEDULER, schedulerName].includes(pod.at('spec').at('schedulerName').text(DEFAULT_SCHEDULER)) &&
    pod.at('spec').at('nodeName').text() === '' &&
    !owners.some((owner) => owner.at('kind').value === 'DaemonSet')
  );
}

function patchFor(spec: Field, { schedulerName, addsGate }: Mutation): JsonObject[] {
  const gates = spec.at('schedulingGates').list((gate) => gate.at('name').text());
  const patch: JsonObject[] = [{ op: 'add', path: '/spec/schedulerName', value: schedulerName }];
  if (addsGate && !gates.includes(POLICY_GATE))
    patch.push({ op: 'add', path: '/spec/schedulingGates', value: [...gates, POLICY_GATE].map((name) => ({ name })) });
  return patch;
}

/** Answers an AdmissionReview. It never denies a request. */
export function mutate(review: Field, mutation: Mutation): JsonObject {
  const request = review.at('request').required();
  const patch = isEligible(request, mutation.schedulerName) && patchFor(request.at('object').at('spec'), mutation);
  return {
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    response: {
      uid: request.at('uid').required().text(),
      allowed: true,
      ...(patch && { patchType: 'JSONPatch', patch: Buffer.from(JSON.stringify(patch)).toString('base64') }),
    },
  };
}

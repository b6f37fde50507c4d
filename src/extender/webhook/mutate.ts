// What the chart's MutatingAdmissionPolicy does, for clusters that do not serve that API.
import { assignedFields } from '../../analysis/api-server/admission/scheduler-name.ts';
import { GATED_FOR_ANNOTATION } from '../../cluster/model/pods/pod.ts';
import type { Assignment } from '../../cluster/snapshot/admission-hooks.ts';
import type { Field, JsonObject } from '../../util/field.ts';

/** The chart has the API server check the same before it calls. A configuration written by hand may not. */
function patchFor(request: Field, assignment: Assignment): JsonObject[] {
  const pod = request.at('object');
  const isNewPod = request.at('operation').text() === 'CREATE' && pod.at('kind').text() === 'Pod';
  if (!isNewPod || request.at('namespace').text() === 'kube-system') return [];
  const fields = assignedFields(pod, assignment);
  const patch = Object.entries(fields).map(([key, value]) => ({ op: 'add', path: `/spec/${key}`, value }));
  if (!('schedulingGates' in fields)) return patch;
  const annotations = {
    ...pod
      .at('metadata')
      .at('annotations')
      .optional((given) => given.object()),
    [GATED_FOR_ANNOTATION]: assignment.schedulerName,
  };
  return [...patch, { op: 'add', path: '/metadata/annotations', value: annotations }];
}

/** Answers an AdmissionReview. It never denies a request. */
export function mutate(review: Field, assignment: Assignment): JsonObject {
  const request = review.at('request').required();
  const patch = patchFor(request, assignment);
  return {
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    response: {
      uid: request.at('uid').required().text(),
      allowed: true,
      ...(patch.length > 0 && { patchType: 'JSONPatch', patch: Buffer.from(JSON.stringify(patch)).toString('base64') }),
    },
  };
}

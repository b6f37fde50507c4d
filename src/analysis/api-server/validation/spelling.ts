// Slips in a pod spec that the API server would refuse, and that berth would otherwise read past in silence.
import { POD_SPEC_FIELDS } from '../../../cluster/model/pods/placement-fields.ts';
import { PLACEMENT_KEYS } from '../../../cluster/model/pods/pod-keys.ts';
import { type Field, isObject } from '../../../util/field.ts';
import { nearest } from '../../../util/spelling.ts';

/** Under each key, the keys that decide placement. */
const KEYS_UNDER: Readonly<Record<string, readonly string[]>> = {
  ...PLACEMENT_KEYS,
  // schedulingGroup is a field too, and must not pass for a slip of schedulingGates.
  spec: [...POD_SPEC_FIELDS, 'schedulingGroup'],
  workload: ['replicas', 'parallelism', 'completions', 'completionMode', 'template', 'volumeClaimTemplates'],
  containers: ['resources', 'ports'],
  initContainers: ['resources', 'ports'],
  ports: ['hostPort', 'hostIP', 'containerPort', 'protocol'],
  template: ['spec', 'metadata'],
  requests: ['cpu', 'memory', 'ephemeral-storage'],
  limits: ['cpu', 'memory', 'ephemeral-storage'],
};

/** Under these keys, no other is allowed. */
const CLOSED = new Set([
  'labelSelector',
  'namespaceSelector',
  'resources',
  'affinity',
  'nodeAffinity',
  'podAffinity',
  'podAntiAffinity',
  'template',
]);

/** The three left out are fields of a container or a Job as well. */
const POD_LEVEL = POD_SPEC_FIELDS.filter(
  (key) => !['resources', 'securityContext', 'activeDeadlineSeconds'].includes(key),
);

/** Keys that slip to the wrong depth. */
const MISPLACED: Readonly<Record<string, readonly string[]>> = {
  workload: POD_LEVEL,
  spec: ['nodeAffinity', 'podAffinity', 'podAntiAffinity', 'replicas'],
  containers: [...POD_LEVEL, 'requests', 'limits'],
};

export function refuseMisspeltKeys(field: Field, under = 'spec'): void {
  const known = KEYS_UNDER[under];
  if (!known) return;
  if (Array.isArray(field.value))
    return field.items().forEach((item) => isObject(item.value) && refuseMisspeltKeys(item, under));
  for (const key of isObject(field.value) ? Object.keys(field.value) : []) {
    const meant = key.includes('/') ? undefined : nearest(key, known);
    if (meant === key) refuseMisspeltKeys(field.at(key), key);
    else if (meant) field.at(key).fail(`unknown field; did you mean ${meant}?`);
    else if (CLOSED.has(under)) field.at(key).fail(`unknown field; the fields here are ${known.join(', ')}`);
    else if (MISPLACED[under]?.includes(key))
      field.at(key).fail('this field does not belong here; check its indentation');
  }
}

// The keys of a pod's spec, as of the newest release that berth knows. Any other may change where a pod can go.
import { isObject } from '../../../util/field.ts';
import { words } from '../../../util/text.ts';
import { fieldsOf } from '../field-coverage.ts';
import { PREFERRED, REQUIRED } from './affinity.ts';

const SELECTOR = words('matchLabels matchExpressions');
const STAGES = [REQUIRED, PREFERRED];
const POD_TERM = words('labelSelector topologyKey namespaces namespaceSelector matchLabelKeys mismatchLabelKeys');
const NODE_TERM = words('matchExpressions matchFields');

/** Under each of these keys, all that there are. */
const PLACEMENT_KEYS: Readonly<Record<string, readonly string[]>> = {
  resources: words('requests limits claims'),
  tolerations: words('key operator value effect tolerationSeconds'),
  affinity: words('nodeAffinity podAffinity podAntiAffinity'),
  nodeAffinity: STAGES,
  podAffinity: STAGES,
  podAntiAffinity: STAGES,
  [REQUIRED]: ['nodeSelectorTerms', ...POD_TERM],
  [PREFERRED]: words('weight preference podAffinityTerm'),
  podAffinityTerm: POD_TERM,
  nodeSelectorTerms: NODE_TERM,
  preference: NODE_TERM,
  topologySpreadConstraints: words(
    'maxSkew topologyKey whenUnsatisfiable labelSelector minDomains matchLabelKeys nodeTaintsPolicy nodeAffinityPolicy',
  ),
  labelSelector: SELECTOR,
  namespaceSelector: SELECTOR,
  matchExpressions: words('key operator values'),
};

const KEYS = new Map(
  Object.entries({
    ...PLACEMENT_KEYS,
    containers: fieldsOf('Container'),
    initContainers: fieldsOf('Container'),
    spec: fieldsOf('PodSpec'),
  }).map(([key, known]) => [key, new Set(known)]),
);

/** The path of the first key that is not known, without list indexes. */
export function findUnknownField(value: unknown, under = 'spec'): string | undefined {
  const known = KEYS.get(under);
  if (!known) return undefined;
  for (const item of Array.isArray(value) ? value : [value]) {
    for (const [key, inner] of isObject(item) ? Object.entries(item) : []) {
      const path = known.has(key) ? findUnknownField(inner, key) : key;
      if (path !== undefined) return `${under}.${path}`;
    }
  }
  return undefined;
}

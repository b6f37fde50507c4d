// What a namespace's annotations give its pods, on platforms that switch those admission plugins on.
import type { Namespace } from '../../../cluster/model/groupings.ts';
import { readToleration } from '../../../cluster/model/nodes/taints.ts';
import { parseSelector } from '../../../cluster/model/selector-text.ts';
import type { Warn } from '../../../util/errors.ts';
import { Field } from '../../../util/field.ts';
import { append } from './defaults.ts';

const NODE_SELECTOR = 'scheduler.alpha.kubernetes.io/node-selector';
const OPENSHIFT_NODE_SELECTOR = 'openshift.io/node-selector';
const TOLERATIONS = 'scheduler.alpha.kubernetes.io/defaultTolerations';

function tolerationsIn(text: string): unknown[] {
  try {
    const field = Field.root(JSON.parse(text));
    return field.items().flatMap((item) => (readToleration(item) ? [item.value] : []));
  } catch {
    return [];
  }
}

/** Changes the spec in place. Returns why the pod is refused, if it is. */
export function applyNamespaceDefaults(spec: Field, namespace: Namespace, warn: Warn): string | undefined {
  const { name, annotations } = namespace;
  if (annotations.size === 0) return undefined;
  for (const [key, plugin] of [
    [NODE_SELECTOR, 'PodNodeSelector'],
    [TOLERATIONS, 'PodTolerationRestriction'],
  ] as const)
    if (annotations.get(key))
      warn(`berth assumes that the admission plugin ${plugin} is on, as the namespace ${name} has ${key}`);
  append(spec, 'tolerations', ...tolerationsIn(annotations.get(TOLERATIONS) ?? '[]'));
  const selector = parseSelector(nodeSelectorOf(namespace)) ?? [];
  const own = new Map(spec.at('nodeSelector').textMap());
  for (const {
    key,
    values: [value = ''],
  } of selector.filter(({ operator }) => operator === 'In')) {
    if ((own.get(key) ?? value) !== value)
      return `its nodeSelector conflicts with the node selector of the namespace ${name}, which needs ${key}=${value}`;
    spec.object().nodeSelector = Object.fromEntries(own.set(key, value));
  }
  return undefined;
}

/** The part of a pod's nodeSelector that its namespace gives it, as text. It is empty if there is none. */
export function nodeSelectorOf({ annotations }: Namespace): string {
  return annotations.get(OPENSHIFT_NODE_SELECTOR) ?? annotations.get(NODE_SELECTOR) ?? '';
}

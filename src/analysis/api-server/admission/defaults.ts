// What the API server does to a new pod before any scheduler sees it. It works on a copy of the JSON.
import { LOST_NODE_SECONDS, LOST_NODE_TAINTS } from '../../../cluster/model/nodes/taints.ts';
import { PREFERRED, REQUIRED } from '../../../cluster/model/pods/affinity.ts';
import { peakOf, readContainerAmounts } from '../../../cluster/model/pods/pod-resources.ts';
import { quantitiesOf } from '../../../cluster/model/resources/limit-range.ts';
import { type MilliList, readMilliList } from '../../../cluster/model/resources/resources.ts';
import type { AdmissionObjects, PriorityClass } from '../../../cluster/snapshot/admission-objects.ts';
import type { Field, JsonObject } from '../../../util/field.ts';
import { didYouMean } from '../../../util/spelling.ts';

/** Hears of a class that is not known. It may throw; if it returns, the pod goes on without the class. */
export type OnUnknownClass = (field: Field, kind: string, problem: string) => void;

export function append(owner: Field, key: string, ...items: readonly unknown[]): void {
  if (items.length > 0) owner.object()[key] = [...owner.at(key).list(({ value }) => value), ...items];
}

export function containersOf(spec: Field): Field[] {
  return [...spec.at('containers').items(), ...spec.at('initContainers').items()];
}

/** What the containers request together, at the most. */
export function containerRequestsOf(spec: Field): MilliList {
  return peakOf(readContainerAmounts(spec, (container) => readMilliList(container.at('resources').at('requests'))));
}

/** Fills in amounts that are not given. */
function defaultAmounts(owner: Field, kind: 'requests' | 'limits', defaults: JsonObject): void {
  if (Object.keys(defaults).length === 0) return;
  const resources = owner.at('resources');
  const amounts = { ...defaults, ...quantitiesOf(resources.at(kind)) };
  owner.object().resources = { ...resources.optional((given) => given.object()), [kind]: amounts };
}

function defaultRequests(spec: Field): void {
  for (const container of containersOf(spec)) {
    defaultAmounts(container, 'requests', quantitiesOf(container.at('resources').at('limits')));
  }
  const podLimits = quantitiesOf(spec.at('resources').at('limits'));
  if (Object.keys(podLimits).length === 0) return;
  const fromContainers = [...containerRequestsOf(spec)].filter(([name]) => name === 'cpu' || name === 'memory');
  defaultAmounts(spec, 'requests', {
    ...podLimits,
    ...Object.fromEntries(fromContainers.map(([name, milli]) => [name, `${milli}m`])),
  });
}

function defaultHostPorts(spec: Field): void {
  if (!spec.at('hostNetwork').flag()) return;
  for (const port of containersOf(spec).flatMap((container) => container.at('ports').items())) {
    port.object().hostPort = port.at('hostPort').integer() || port.at('containerPort').integer();
  }
}

function applyLimitRanges(spec: Field, namespace: string, { limitRanges }: AdmissionObjects): void {
  for (const defaults of limitRanges.group(namespace)) {
    for (const container of containersOf(spec)) {
      defaultAmounts(container, 'limits', defaults.limits);
      defaultAmounts(container, 'requests', defaults.requests);
    }
  }
}

function findClass<T>(
  field: Field,
  kind: string,
  classes: ReadonlyMap<string, T>,
  onUnknown: OnUnknownClass,
): T | undefined {
  const name = field.text();
  const found = classes.get(name);
  if (name !== '' && !found) onUnknown(field, kind, `there is no ${kind} ${name}${didYouMean(name, classes.keys())}`);
  return found;
}

export function defaultPriorityClassOf(classes: AdmissionObjects['priorityClasses']): PriorityClass | undefined {
  return [...classes.values()].filter((each) => each.globalDefault).toSorted((a, b) => a.value - b.value)[0];
}

function applyPriority(spec: Field, { priorityClasses }: AdmissionObjects, onUnknown: OnUnknownClass): void {
  // A pod that was exported from a cluster has its priority already.
  if (spec.at('priority').present && !priorityClasses.has(spec.at('priorityClassName').text())) return;
  const named = spec.at('priorityClassName');
  const chosen =
    named.text() === ''
      ? defaultPriorityClassOf(priorityClasses)
      : findClass(named, 'PriorityClass', priorityClasses, onUnknown);
  if (!chosen) return;
  Object.assign(spec.object(), { priorityClassName: chosen.name, priority: chosen.value });
  spec.object().preemptionPolicy ??= chosen.preemptionPolicy;
}

function applyRuntimeClass(spec: Field, { runtimeClasses }: AdmissionObjects, onUnknown: OnUnknownClass): void {
  const chosen = findClass(spec.at('runtimeClassName'), 'RuntimeClass', runtimeClasses, onUnknown);
  if (!chosen) return;
  const own = spec.at('nodeSelector').textMap();
  for (const [key, value] of chosen.nodeSelector) {
    if ((own.get(key) ?? value) !== value)
      spec.at('nodeSelector').at(key).fail(`conflicts with the RuntimeClass, which needs "${value}"`);
  }
  if (chosen.nodeSelector.size > 0) spec.object().nodeSelector = Object.fromEntries([...own, ...chosen.nodeSelector]);
  spec.object().overhead ??= chosen.overhead;
  append(spec, 'tolerations', ...chosen.tolerations);
}

function defaultTolerations(spec: Field): void {
  const given = spec.at('tolerations').items();
  const covers = (toleration: Field, key: string): boolean =>
    ['', key].includes(toleration.at('key').text()) && ['', 'NoExecute'].includes(toleration.at('effect').text());
  for (const key of LOST_NODE_TAINTS) {
    if (given.some((toleration) => covers(toleration, key))) continue;
    append(spec, 'tolerations', { key, operator: 'Exists', effect: 'NoExecute', tolerationSeconds: LOST_NODE_SECONDS });
  }
}

/** The terms and constraints that may have matchLabelKeys. */
export function labelledTermsOf(spec: Field): Field[] {
  const terms = ['podAffinity', 'podAntiAffinity'].flatMap((kind) => {
    const rules = spec.at('affinity').at(kind);
    return [...rules.at(REQUIRED).items(), ...rules.at(PREFERRED).list((item) => item.at('podAffinityTerm'))];
  });
  return [...terms, ...spec.at('topologySpreadConstraints').items()];
}

function mergeLabelKeys(spec: Field, labels: ReadonlyMap<string, string>): void {
  for (const term of labelledTermsOf(spec)) {
    const selector = term.at('labelSelector');
    for (const [list, operator] of selector.present
      ? ([
          ['matchLabelKeys', 'In'],
          ['mismatchLabelKeys', 'NotIn'],
        ] as const)
      : []) {
      const keys = term
        .at(list)
        .texts()
        .filter((key) => labels.has(key));
      append(selector, 'matchExpressions', ...keys.map((key) => ({ key, operator, values: [labels.get(key)] })));
    }
  }
}

/** Completes the pod in place, in the API server's order. */
export function admit(pod: Field, objects: AdmissionObjects, onUnknown: OnUnknownClass): void {
  const [metadata, spec] = [pod.at('metadata'), pod.at('spec').required()];
  if (spec.at('containers').items().length === 0) spec.at('containers').fail('is required');
  defaultRequests(spec);
  defaultHostPorts(spec);
  applyLimitRanges(spec, metadata.at('namespace').text(), objects);
  applyPriority(spec, objects, onUnknown);
  defaultTolerations(spec);
  applyRuntimeClass(spec, objects, onUnknown);
  mergeLabelKeys(spec, metadata.at('labels').textMap());
}

export function accountOf(spec: Field): string {
  return spec.at('serviceAccountName').text(spec.at('serviceAccount').text('default'));
}

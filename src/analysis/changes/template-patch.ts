// A change to a pod as a strategic merge patch of its template.
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { formatAmount, parseMilli, readMilli } from '../../cluster/model/resources/quantity.ts';
import { amountOf } from '../../cluster/model/resources/resources.ts';
import { threeWayMerge } from '../../cluster/model/three-way-merge.ts';
import type { Change } from '../../scheduling/rules/change.ts';
import { groupBy, sortedByRank } from '../../util/collections.ts';
import { Field, type JsonObject } from '../../util/field.ts';

const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const PREFERRED = 'preferredDuringSchedulingIgnoredDuringExecution';

function containersOf(spec: Field): { list: string; container: Field }[] {
  return ['containers', 'initContainers'].flatMap((list) => spec.at(list).list((container) => ({ list, container })));
}

/** The container that asks for the most gives up all that the pod has too much. */
function lowerRequest(resource: string, quantity: string, spec: Field, pod: Pod): JsonObject | undefined {
  const askedBy = (container: Field): Field => container.at('resources').at('requests').at(resource);
  const limitOf = (container: Field): Field => container.at('resources').at('limits').at(resource);
  const milliOf = (container: Field): number =>
    readMilli(askedBy(container).present ? askedBy(container) : limitOf(container));
  const scale = resource === 'cpu' ? 1 : 1000;
  const wanted = parseMilli(quantity) ?? 0;
  const excess = scale * (amountOf(pod.requests, resource) - amountOf(pod.overhead, resource)) - wanted;
  const [largest] = sortedByRank(spec.at('containers').items(), (each) => [-milliOf(each)]);
  const hasLargerInit = spec
    .at('initContainers')
    .items()
    .some((each) => milliOf(each) > wanted);
  if (!largest || milliOf(largest) < excess || hasLargerInit || spec.at('resources').present) return undefined;
  const amount = { [resource]: formatAmount(resource, (milliOf(largest) - excess) / scale) };
  // The request for any other resource must equal its limit.
  const resources = {
    requests: amount,
    ...(!['cpu', 'memory', 'ephemeral-storage'].includes(resource) && { limits: amount }),
  };
  return { containers: [{ name: largest.at('name').value, resources }] };
}

function dropHostPort(port: number, spec: Field): JsonObject | undefined {
  // On the host's network every port is a host port.
  if (spec.at('hostNetwork').flag()) return undefined;
  const users = containersOf(spec).flatMap(({ list, container }) => {
    const taken = container
      .at('ports')
      .items()
      .filter((each) => each.at('hostPort').value === port);
    const ports = taken.map((each) => ({ containerPort: each.at('containerPort').value, hostPort: null }));
    return ports.length === 0 ? [] : { list, patch: { name: container.at('name').value, ports } };
  });
  return Object.fromEntries(
    Array.from(
      groupBy(users, ({ list }) => list),
      ([list, own]) => [list, own.map(({ patch }) => patch)],
    ),
  );
}

function respell({ was, key, value }: Extract<Change, { type: 'respellLabel' }>, spec: Field): JsonObject {
  const terms = spec.at('affinity').at('nodeAffinity').at(REQUIRED).at('nodeSelectorTerms');
  const right = (each: Field): unknown =>
    each.at('key').value === was && each.at('operator').value === 'In'
      ? { key, operator: 'In', values: [value] }
      : each.value;
  const nodeSelectorTerms = terms.list((term) => ({
    ...term.object(),
    matchExpressions: term.at('matchExpressions').list(right),
  }));
  return {
    ...(spec.at('nodeSelector').at(was).present && { nodeSelector: { [was]: null, [key]: value } }),
    ...(terms.present && { affinity: { nodeAffinity: { [REQUIRED]: { nodeSelectorTerms } } } }),
  };
}

/** The whole list is replaced, as a hard and a soft constraint may have the same key. Without `fields`, it is dropped. */
function changeSpread(spec: Field, topologyKey: string, isHard: boolean, fields?: JsonObject): JsonObject {
  const isIt = (each: Field): boolean =>
    each.at('topologyKey').value === topologyKey &&
    (each.at('whenUnsatisfiable').value !== 'ScheduleAnyway') === isHard;
  const all = spec.at('topologySpreadConstraints').items();
  const changed = all.flatMap((each) => (isIt(each) ? (fields ? { ...each.object(), ...fields } : []) : each.object()));
  return all.some(isIt)
    ? { topologySpreadConstraints: changed.length === 0 ? null : [{ $patch: 'replace' }, ...changed] }
    : {};
}

function specPatchOf(change: Change, spec: Field, pod: Pod): JsonObject | undefined {
  const dropAffinity = (rule: string, ...sorts: string[]): JsonObject => {
    const given = sorts.filter((sort) => spec.at('affinity').at(sort).at(rule).present);
    return given.length === 0 ? {} : { affinity: Object.fromEntries(given.map((sort) => [sort, { [rule]: null }])) };
  };
  switch (change.type) {
    case 'dropNodeName':
      return { nodeName: null };
    case 'dropNodeAffinity':
      return dropAffinity(REQUIRED, 'nodeAffinity');
    case 'dropPodAffinity':
      return dropAffinity(REQUIRED, 'podAffinity');
    case 'dropPodAntiAffinity':
      return dropAffinity(REQUIRED, 'podAntiAffinity');
    case 'dropPreferredNodeAffinity':
      return dropAffinity(PREFERRED, 'nodeAffinity');
    case 'dropPreferredPodAffinity':
      return dropAffinity(PREFERRED, 'podAffinity', 'podAntiAffinity');
    case 'tolerate': {
      const { key, value, effect } = change.taint;
      const added = { key, effect, ...(value === '' ? { operator: 'Exists' } : { value }) };
      return { tolerations: [...spec.at('tolerations').list((each) => each.value), added] };
    }
    case 'request':
      return lowerRequest(change.resource, change.quantity, spec, pod);
    case 'dropHostPort':
      return dropHostPort(change.port, spec);
    case 'dropNodeSelector':
      return spec.at('nodeSelector').at(change.key).present ? { nodeSelector: { [change.key]: null } } : {};
    case 'respellLabel':
      return respell(change, spec);
    case 'honorTaints':
      return changeSpread(spec, change.topologyKey, true, { nodeTaintsPolicy: 'Honor' });
    case 'softenSpread':
      return changeSpread(spec, change.topologyKey, true, {
        whenUnsatisfiable: 'ScheduleAnyway',
        minDomains: undefined,
      });
    case 'raiseMaxSkew':
      return changeSpread(spec, change.topologyKey, true, { maxSkew: change.maxSkew });
    case 'dropSoftSpread':
      return changeSpread(spec, change.topologyKey, false);
    case 'setScheduler':
      return { schedulerName: change.schedulerName };
    default:
      return undefined;
  }
}

/** Undefined if no patch of the template makes the change, as when a webhook gave the pod what is to go. */
export function templatePatchOf(change: Change, template: Field, pod: Pod): JsonObject | undefined {
  if (change.type === 'annotate') return { metadata: { annotations: { [change.key]: change.value ?? null } } };
  const spec = specPatchOf(change, template.at('spec'), pod);
  return spec && Object.keys(spec).length > 0 ? { spec } : undefined;
}

export function patchedTemplate(template: Field, changes: readonly Change[], pod: Pod): Field {
  return changes.reduce((each, change) => {
    const patch = templatePatchOf(change, each, pod);
    return patch ? Field.root(threeWayMerge(undefined, each.value, patch), each.origin, each.path) : each;
  }, template);
}

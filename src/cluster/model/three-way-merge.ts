// How `kubectl apply` and `helm upgrade` change an object: they set what the manifest has, remove what only the last
// manifest had, and leave the rest.
import { isDeepStrictEqual } from 'node:util';
import { compact, sortedByRank } from '../../util/collections.ts';
import { Field, type JsonObject, isObject, valueAt } from '../../util/field.ts';
import { jsonNestsTooDeeply } from '../../util/nesting.ts';
import { words } from '../../util/text.ts';
import { LAST_APPLIED } from './meta.ts';

/** The lists of a pod's spec whose items are merged one by one, each with the key that tells the items apart. */
const MERGE_KEYS = new Map([
  ...words('containers initContainers volumes env imagePullSecrets schedulingGates resourceClaims').map(
    (list) => [list, 'name'] as const,
  ),
  ['ports', 'containerPort'],
  ['volumeMounts', 'mountPath'],
  ['volumeDevices', 'devicePath'],
  ['hostAliases', 'ip'],
  ['topologySpreadConstraints', 'topologyKey'],
]);
/** Under these, the keys exclude each other, so only those of the manifest stay. */
const RETAINS_KEYS = new Set(['strategy', 'volumes', 'resourceClaims']);

function mergeList(last: unknown, live: readonly unknown[], given: readonly unknown[], key: string): unknown {
  if (valueAt(given, [0, '$patch']) === 'replace') return given.slice(1);
  const idOf = (item: unknown): unknown => valueAt(item, [MERGE_KEYS.get(key) ?? '']);
  const hasIds = (list: readonly unknown[]): boolean => new Set(compact(list.map(idOf))).size === list.length;
  if (!hasIds(live) || !hasIds(given)) return given;
  const find = (list: unknown, item: unknown): unknown =>
    Array.isArray(list) ? list.find((each) => idOf(each) === idOf(item)) : undefined;
  return [
    ...given.map((item) => threeWayMerge(find(last, item), find(live, item), item, key)),
    ...live.filter((item) => !find(given, item) && !find(last, item)),
  ];
}

/** It changes none of the three. `key` is the one that they are under. */
export function threeWayMerge(last: unknown, live: unknown, given: unknown, key = ''): unknown {
  if (Array.isArray(given) && Array.isArray(live) && MERGE_KEYS.has(key)) return mergeList(last, live, given, key);
  if (!isObject(given)) return given;
  if (!isObject(live)) return threeWayMerge(last, {}, given, key);
  const had = isObject(last) ? last : {};
  const kept = Object.entries(live).filter(([name]) => had[name] === undefined && !RETAINS_KEYS.has(key));
  const set = Object.entries(given)
    .filter(([, value]) => value !== undefined)
    .map(([name, value]) => [name, threeWayMerge(had[name], live[name], value, name)] as const);
  return Object.fromEntries([...new Map([...kept, ...set])].filter(([, value]) => value !== null));
}

/** Whether a step of a `fieldsV1` tree names this item of a list. A manifest may leave a port's protocol out. */
export function isItemOf(step: string, item: unknown): boolean {
  const hasId = ([key, id]: [string, unknown]): boolean =>
    (valueAt(item, [key]) ?? (key === 'protocol' ? 'TCP' : undefined)) === id;
  return step.startsWith('k:') && Object.entries(objectIn(step.slice(2)) ?? {}).every(hasId);
}

/** The part of a value that a `fieldsV1` tree names. */
function ownedPart(value: unknown, fields: unknown): unknown {
  const entries = Object.entries(isObject(fields) ? fields : {}).filter(([step]) => step !== '.');
  if (entries.length === 0) return isObject(fields) && '.' in fields ? {} : value;
  if (!Array.isArray(value))
    return Object.fromEntries(
      entries.map(([step, inner]) => [step.slice(2), ownedPart(valueAt(value, [step.slice(2)]), inner)]),
    );
  return value.flatMap((item: unknown) => {
    const isIt = (step: string): boolean => isItemOf(step, item);
    const [, inner] = entries.find(([step]) => isIt(step)) ?? [];
    return inner === undefined ? [] : [ownedPart(item, inner)];
  });
}

/** Anybody who may edit the object can write this text. */
function objectIn(text: string): JsonObject | undefined {
  try {
    const value: unknown = jsonNestsTooDeeply(text) ? undefined : JSON.parse(text);
    return isObject(value) ? value : undefined;
  } catch {
    return undefined;
  }
}

/** The entry of `managedFields` that is Helm's, or that of a server-side apply. */
export function applierEntryOf(object: Field): Field | undefined {
  const entries = object
    .at('metadata')
    .at('managedFields')
    .items()
    .filter((entry) => !entry.at('subresource').present)
    .filter((entry) => entry.at('manager').value === 'helm' || entry.at('operation').value === 'Apply');
  // A controller that applies one field, such as an annotation, owns less than the tool that made the object.
  return sortedByRank(entries, (entry) => [JSON.stringify(entry.at('fieldsV1').value ?? null).length]).at(-1);
}

/** The last manifest: from kubectl's annotation, or else the fields that Helm or a server-side apply owns. */
export function lastAppliedOf(object: Field): JsonObject | undefined {
  const metadata = object.at('metadata');
  const annotation = metadata.at('annotations').at(LAST_APPLIED).text();
  const applier = applierEntryOf(object);
  const owned = applier && ownedPart(object.value, applier.at('fieldsV1').value);
  const last = applier?.at('operation').value === 'Apply' ? owned : (objectIn(annotation) ?? owned);
  // An export that was applied has a status, which no apply changes.
  return isObject(last) ? { ...last, status: undefined } : undefined;
}

/** The JSON merge patch that turns `from` into `to`. Undefined if they are equal. */
export function mergePatch(from: unknown, to: unknown): unknown {
  if (isDeepStrictEqual(from, to)) return undefined;
  if (!isObject(from) || !isObject(to)) return to ?? null;
  return Object.fromEntries(Object.keys({ ...from, ...to }).map((key) => [key, mergePatch(from[key], to[key])]));
}

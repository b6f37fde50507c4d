// Puts objects from the API server into the cluster, whatever is odd about them.
import { Field, FieldError, type JsonObject, isObject } from '../../util/field.ts';
import type { Cluster } from '../cache/cluster.ts';
import type { KindInfo, KubeObject } from '../model/kinds.ts';
import { type Identity, readIdentity } from '../model/meta.ts';
import { withWaitingSince } from '../model/pods/pod.ts';

/** Hears of an object that could not be read whole. */
export type OnUnreadable = (kind: string, key: string | undefined, problem: string) => void;

const MOST_CUTS = 20;

function attempt<T>(read: () => T): T | FieldError {
  try {
    return read();
  } catch (error) {
    if (error instanceof FieldError) return error;
    throw error;
  }
}

/** Removes the innermost thing on the path that is there. */
function cutOut(object: JsonObject, { path }: FieldError): void {
  let remove: (() => void) | undefined;
  let value: unknown = object;
  for (const step of path) {
    const owner = value;
    value = Array.isArray(owner) ? owner[Number(step)] : isObject(owner) ? owner[step] : undefined;
    if (value === undefined) break;
    remove = () => (Array.isArray(owner) ? owner.splice(Number(step), 1) : isObject(owner) && delete owner[step]);
  }
  remove?.();
}

/** Reads what can be read: a pod with one odd field still takes up its room. */
function salvage(read: (field: Field) => KubeObject, object: JsonObject, first: FieldError): KubeObject | undefined {
  let result: KubeObject | FieldError = first;
  for (let cuts = 0; result instanceof FieldError && cuts < MOST_CUTS; cuts++) {
    cutOut(object, result);
    result = attempt(() => read(Field.root(object)));
  }
  return result instanceof FieldError ? undefined : result;
}

/** Returns the object's key, or undefined if it has none. */
export function onAddOrUpdate(
  cluster: Cluster,
  info: KindInfo,
  raw: unknown,
  now: number,
  onUnreadable: OnUnreadable,
): string | undefined {
  const field = Field.root(raw);
  const identity = attempt(() => readIdentity(field, info.namespaced));
  if (identity instanceof FieldError) {
    onUnreadable(info.kind, undefined, identity.message);
    return undefined;
  }

  const { key, uid, resourceVersion } = identity;
  const known = cluster.storeOf(info.kind).get(key);
  if (resourceVersion !== '' && known?.resourceVersion === resourceVersion && known.uid === uid) return known.key;
  const reader = (each: Field): KubeObject => info.read(each, cluster.features);
  const read = attempt(() => reader(field));
  if (read instanceof FieldError) onUnreadable(info.kind, key, read.message);
  const object = read instanceof FieldError ? salvage(reader, field.object(), read) : read;
  if (object) cluster.set(object.kind === 'Pod' ? withWaitingSince(object, cluster.stores.Pod.get(key), now) : object);
  // No later event will name the earlier object of this name.
  else if (known && known.uid !== uid) cluster.delete(info.kind, key);
  return object?.key ?? key;
}

function onDelete(cluster: Cluster, info: KindInfo, raw: unknown, onUnreadable: OnUnreadable): void {
  const identity = attempt(() => readIdentity(Field.root(raw), info.namespaced));
  if (identity instanceof FieldError) return onUnreadable(info.kind, undefined, identity.message);
  if (cluster.storeOf(info.kind).get(identity.key)?.uid === identity.uid) cluster.delete(info.kind, identity.key);
}

/** Where a watch keeps the objects of one kind. */
export interface Sink {
  /** Returns the object's key, or undefined if it has none. */
  set(raw: unknown, now: number, onUnreadable: OnUnreadable): string | undefined;
  delete(raw: unknown, onUnreadable: OnUnreadable): void;
  /** After a list, which had these keys. Undefined if the kind cannot be listed. */
  keepOnly(keys: ReadonlySet<string | undefined> | undefined): void;
}

export function storeSink(cluster: Cluster, info: KindInfo): Sink {
  return {
    set: (raw, now, onUnreadable) => onAddOrUpdate(cluster, info, raw, now, onUnreadable),
    delete: (raw, onUnreadable) => onDelete(cluster, info, raw, onUnreadable),
    keepOnly(keys) {
      if (!keys) return void cluster.kinds.delete(info.kind);
      for (const { key } of cluster.storeOf(info.kind).values()) if (!keys.has(key)) cluster.delete(info.kind, key);
      cluster.kinds.add(info.kind);
    },
  };
}

/** For objects that no store has. `put` gets no object for one that is deleted, or that cannot be read. */
export function sinkOf(kind: string, put: (identity: Identity, object?: Field) => void): Sink {
  const known = new Map<string, Identity>();
  const drop = (identity: Identity): void => {
    known.delete(identity.key);
    put(identity);
  };
  return {
    set(raw, _, onUnreadable) {
      const identity = attempt(() => readIdentity(Field.root(raw), true));
      if (identity instanceof FieldError) {
        onUnreadable(kind, undefined, identity.message);
        return undefined;
      }
      known.set(identity.key, identity);
      const problem = attempt(() => put(identity, Field.root(raw)));
      if (problem) onUnreadable(kind, identity.key, problem.message);
      if (problem) drop(identity);
      return identity.key;
    },
    delete: (raw) => void attempt(() => drop(readIdentity(Field.root(raw), true))),
    keepOnly: (keys) => [...known.values()].filter(({ key }) => !keys?.has(key)).forEach(drop),
  };
}

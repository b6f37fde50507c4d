import { Cluster } from '../cache/cluster.ts';
import { KINDS } from '../model/kinds.ts';
import { InputError } from '../util/errors.ts';
import { nearest } from '../util/spelling.ts';
import { nameOf, readText } from '../util/text-file.ts';
import { quote } from '../util/text.ts';
import { AdmissionObjects } from './admission-objects.ts';
import { type FileObject, isKind, objectsIn } from './documents.ts';

/** A cluster as it was at one moment. */
export interface Snapshot {
  readonly cluster: Cluster;
  readonly admission: AdmissionObjects;
  /** The kinds that it is known to have all of. Of any other, it cannot tell "none" from "not included". */
  readonly kinds: Set<string>;
}

/** A ConfigMap that `berth snapshot` adds, to say which kinds it listed. */
export const CONTENTS_NAME = 'berth-snapshot-contents';
export const SNAPSHOT_FORMAT = '1';

export function emptySnapshot(): Snapshot {
  return { cluster: new Cluster(), admission: new AdmissionObjects(), kinds: new Set() };
}

export function forkSnapshot({ cluster, admission, kinds }: Snapshot): Snapshot {
  return { cluster: cluster.fork(), admission: new AdmissionObjects(admission), kinds: new Set(kinds) };
}

/** Refuses a kind that looks like a slip for one of `kinds`. Custom resources may be called anything. */
export function refuseNearMiss(object: FileObject, kinds: readonly string[]): void {
  const group = object.apiVersion.split('/')[0] ?? '';
  const meant = group.includes('.') ? undefined : nearest(object.kind, kinds);
  if (meant)
    object.read((field) => field.at('kind').fail(`unknown kind ${quote(object.kind)}; did you mean ${meant}?`));
}

/** Returns false for a kind that berth has no use for. */
export function addObject({ cluster, admission }: Snapshot, object: FileObject): boolean {
  const info = KINDS.find((each) => isKind(object, each));
  if (info) cluster.set(object.read(info.read));
  return info !== undefined || admission.add(object);
}

function listedKinds(object: FileObject): string[] {
  return object.read((field) => {
    if (field.at('metadata').at('name').value !== CONTENTS_NAME) return [];
    const format = field.at('data').at('format');
    if (format.text() !== SNAPSHOT_FORMAT) format.fail('this snapshot is from a newer berth; upgrade to read it');
    return field.at('data').at('kinds').text().split(',');
  });
}

export function snapshotOf(objects: Iterable<FileObject>): Snapshot {
  const snapshot = emptySnapshot();
  for (const object of objects) {
    if (addObject(snapshot, object)) snapshot.kinds.add(object.kind);
    else if (object.kind === 'ConfigMap') for (const kind of listedKinds(object)) snapshot.kinds.add(kind);
    else refuseNearMiss(object, ['Node', 'Pod']);
  }
  const { cluster, admission } = snapshot;
  // A pod written by hand names its class, but has not been given the value.
  for (const pod of cluster.stores.Pod.values()) {
    const priority = pod.priority === 0 ? admission.priorityClasses.get(pod.priorityClassName)?.value : undefined;
    if (priority) cluster.set({ ...pod, priority });
  }
  return snapshot;
}

export async function readSnapshot(path: string): Promise<Snapshot> {
  const text = await readText(path);
  if (text.trim() === '') throw new InputError(`${nameOf(path)} is empty; write a snapshot with \`berth snapshot\``);
  return snapshotOf(objectsIn(text, nameOf(path), 'dump'));
}

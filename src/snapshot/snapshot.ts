import { Cluster } from '../cache/cluster.ts';
import { KINDS } from '../model/kinds.ts';
import { type Features, type ReleaseChoice, featuresOf } from '../model/release.ts';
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
}

/** A ConfigMap that `berth snapshot` adds, to say which kinds it listed, and of which release. */
export const CONTENTS_NAME = 'berth-snapshot-contents';
export const SNAPSHOT_FORMAT = '1';

export function emptySnapshot(features?: Features): Snapshot {
  return { cluster: new Cluster(features), admission: new AdmissionObjects() };
}

export function forkSnapshot({ cluster, admission }: Snapshot): Snapshot {
  return { cluster: cluster.fork(), admission: new AdmissionObjects(admission) };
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
  if (info) cluster.set(object.read((field) => info.read(field, cluster.features)));
  return info !== undefined || admission.add(object);
}

function readContents(object: FileObject): { kinds: string[]; kubeVersion: string | undefined } | undefined {
  return object.read((field) => {
    if (field.at('metadata').at('name').value !== CONTENTS_NAME) return undefined;
    const data = field.at('data');
    if (data.at('format').text() !== SNAPSHOT_FORMAT)
      data.at('format').fail('this snapshot is from a newer berth; upgrade to read it');
    return { kinds: data.at('kinds').text().split(','), kubeVersion: data.at('kubeVersion').text() || undefined };
  });
}

export function snapshotOf(objects: readonly FileObject[], release: ReleaseChoice = {}): Snapshot {
  const contents = objects.flatMap((object) => (object.kind === 'ConfigMap' && readContents(object)) || []);
  const snapshot = emptySnapshot(featuresOf(release, contents[0]?.kubeVersion));
  const { cluster, admission } = snapshot;
  for (const kind of contents.flatMap(({ kinds }) => kinds)) cluster.kinds.add(kind);
  for (const object of objects) {
    if (addObject(snapshot, object)) cluster.kinds.add(object.kind);
    else refuseNearMiss(object, ['Node', 'Pod']);
  }
  // A pod written by hand names its class, but has not been given the value.
  for (const pod of cluster.stores.Pod.values()) {
    const priority = pod.priority === 0 ? admission.priorityClasses.get(pod.priorityClassName)?.value : undefined;
    if (priority) cluster.set({ ...pod, priority });
  }
  return snapshot;
}

export async function readSnapshot(path: string, release: ReleaseChoice = {}): Promise<Snapshot> {
  const text = await readText(path);
  if (text.trim() === '') throw new InputError(`${nameOf(path)} is empty; write a snapshot with \`berth snapshot\``);
  return snapshotOf(objectsIn(text, nameOf(path), 'dump'), release);
}

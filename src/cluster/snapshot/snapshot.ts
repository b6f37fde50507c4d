import { nearest } from '../../util/spelling.ts';
import { quote } from '../../util/text.ts';
import { Cluster } from '../cache/cluster.ts';
import { type FileObject } from '../dumps/documents.ts';
import { groupOf, isKind, isOfKind } from '../model/collection.ts';
import { readDeviceTaintRule } from '../model/devices/device-taints.ts';
import { KINDS, TAINT_RULE_COLLECTIONS } from '../model/kinds.ts';
import { readIdentity } from '../model/meta.ts';
import { KARPENTER_POOL, readKarpenterPool } from '../model/nodes/karpenter.ts';
import type { Pod } from '../model/pods/pod.ts';
import type { Features, ReleaseChoice } from '../model/release.ts';
import { isAutoscaler } from '../workloads/autoscalers.ts';
import type { KindEntry } from '../workloads/kind-entry.ts';
import { POD_GROUP_KINDS, readPodGroupSize } from '../workloads/pod-group.ts';
import { VERTICAL_AUTOSCALER } from '../workloads/vertical-autoscaler.ts';
import { AdmissionObjects } from './admission-objects.ts';
import type { LeaderLease } from './leases.ts';
import { Prerequisites } from './prerequisites.ts';

/** The files of an installed chart. */
export interface InstalledFiles {
  readonly source: string;
  readonly policy: string;
  /** These two may be empty. */
  readonly schedulerName: string;
  readonly schedulerConfig: string;
}

/** A cluster as it was at one moment. */
export interface Snapshot {
  readonly cluster: Cluster;
  readonly admission: AdmissionObjects;
  readonly prerequisites: Prerequisites;
  /** By key. No fork changes them. */
  readonly leases: Map<string, LeaderLease>;
  /** By key, the finished pods of a dump, which the cache does not hold. No fork changes them. */
  readonly finishedPods: Map<string, Pod>;
  /** What `berth snapshot` found installed. */
  readonly installed?: InstalledFiles;
  /** Unset for a live cluster, and for a dump that has no timestamp. */
  readonly takenAt?: number;
}

/** What decides how a cluster's objects are read. */
export interface ReadOptions extends ReleaseChoice {
  /** @internal The policy's entries. */
  readonly workloadKinds?: readonly KindEntry[];
  /** @internal No manifests will be applied, so what only they depend on is not listed. */
  readonly withoutManifests?: boolean;
}

export function emptySnapshot(features?: Features): Snapshot {
  return {
    cluster: new Cluster(features),
    admission: new AdmissionObjects(),
    prerequisites: new Prerequisites(),
    leases: new Map(),
    finishedPods: new Map(),
  };
}

/** It has a time of its own, so all that is done on it goes by one clock. */
export function forkSnapshot(snapshot: Snapshot): Snapshot {
  const { cluster, admission } = snapshot;
  return {
    ...snapshot,
    cluster: cluster.fork(),
    admission: new AdmissionObjects(admission),
    prerequisites: new Prerequisites(snapshot.prerequisites),
    takenAt: timeOf(snapshot),
  };
}

/** Refuses a kind that looks like a slip for one of `kinds`. Custom resources may be called anything. */
export function refuseNearMiss(object: FileObject, kinds: readonly string[]): void {
  const group = object.apiVersion.split('/')[0] ?? '';
  const meant = group.includes('.') ? undefined : nearest(object.kind, kinds);
  if (meant)
    object.read((field) => field.at('kind').fail(`unknown kind ${quote(object.kind)}; did you mean ${meant}?`));
}

function addNodeRule(cluster: Cluster, object: FileObject): boolean {
  if (isOfKind(object, KARPENTER_POOL)) {
    const pool = object.read(readKarpenterPool);
    cluster.karpenterPools = new Map(cluster.karpenterPools).set(pool.name, pool);
    return true;
  }
  const rule = TAINT_RULE_COLLECTIONS.some((each) => isKind(object, each)) && object.read(readDeviceTaintRule);
  if (rule) cluster.deviceTaintRules = [...cluster.deviceTaintRules.filter(({ name }) => name !== rule.name), rule];
  return rule !== false;
}

function addWorkload({ workloads }: Cluster, object: FileObject): boolean {
  const type = workloads.kinds.find(object);
  if (type) object.read((field) => workloads.add(type, field));
  else if (isAutoscaler(object)) object.read((field) => workloads.addAutoscaler(object, field));
  else if (isOfKind(object, VERTICAL_AUTOSCALER)) object.read((field) => workloads.addVerticalAutoscaler(field));
  else if (POD_GROUP_KINDS.some((each) => isOfKind(object, each)))
    object.read((field) =>
      workloads.setPodGroup(groupOf(object.apiVersion), readIdentity(field, true).key, readPodGroupSize(field)),
    );
  else return false;
  return true;
}

/** Adds what only commands read of the object. Returns false if they read nothing of its kind. */
export function addForCommands({ cluster, admission, prerequisites }: Snapshot, object: FileObject): boolean {
  return (
    addWorkload(cluster, object) || admission.add(object) || addNodeRule(cluster, object) || prerequisites.add(object)
  );
}

/** Returns false for a kind that berth has no use for. */
export function addObject(snapshot: Snapshot, object: FileObject): boolean {
  const { cluster, finishedPods } = snapshot;
  const info = KINDS.find((each) => isKind(object, each));
  const read = info && object.read((field) => info.read(field, cluster.features));
  if (read) cluster.set(read);
  if (read?.kind === 'Pod' && read.finished) finishedPods.set(read.key, read);
  return read?.kind === 'Pod' || addForCommands(snapshot, object) || info !== undefined;
}

/** The time by which the snapshot's pods are judged. */
export function timeOf({ takenAt }: Snapshot): number {
  return takenAt ?? Date.now();
}

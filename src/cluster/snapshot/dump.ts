// Builds a snapshot from the objects of a dump, one at a time.
import type { Warn } from '../../util/errors.ts';
import { Field, type JsonObject, isObject, valueAt } from '../../util/field.ts';
import { words } from '../../util/text.ts';
import type { FileObject } from '../dumps/documents.ts';
import { readDump } from '../dumps/dump-files.ts';
import { featuresOf } from '../model/release.ts';
import { type KindEntry, kindEntries } from '../workloads/kind-entry.ts';
import { qualifiedName } from '../workloads/workload-kinds.ts';
import { addLease } from './leases.ts';
import { lacksSecurityContexts, withSecurityContexts } from './migration.ts';
import {
  type InstalledFiles,
  type ReadOptions,
  type Snapshot,
  addObject,
  emptySnapshot,
  refuseNearMiss,
} from './snapshot.ts';

/** ConfigMaps that `berth snapshot` adds. The first gives the release, the time and the installed policy, and the last the kinds that it listed and that are served. */
export const HEADER_NAME = 'berth-snapshot-header';
export const CONTENTS_NAME = 'berth-snapshot-contents';
export const SNAPSHOT_FORMAT = '1';

function isMarker({ kind, value }: FileObject): boolean {
  // A ConfigMap that has a UID is from a cluster, where any tenant could have made it.
  const isOwn = kind === 'ConfigMap' && valueAt(value, ['metadata', 'uid']) === undefined;
  const name = isOwn ? valueAt(value, ['metadata', 'name']) : undefined;
  return name === HEADER_NAME || name === CONTENTS_NAME;
}

function newestTimeIn({ metadata, spec, status, lastTimestamp }: JsonObject): number {
  const timeOf = (text: unknown): number => (typeof text === 'string' && Date.parse(text)) || 0;
  let newest = Math.max(
    timeOf(lastTimestamp),
    timeOf(isObject(metadata) && metadata.creationTimestamp),
    timeOf(isObject(spec) && spec.renewTime),
  );
  const conditions: unknown[] = isObject(status) && Array.isArray(status.conditions) ? status.conditions : [];
  for (const { lastTransitionTime, lastHeartbeatTime } of conditions.filter(isObject))
    newest = Math.max(newest, timeOf(lastTransitionTime), timeOf(lastHeartbeatTime));
  return newest;
}

function readEntries(field: Field): KindEntry[] {
  try {
    return kindEntries.parse(JSON.parse(field.text()));
  } catch {
    return field.fail('berth cannot read these kinds; take the snapshot again');
  }
}

class DumpReader {
  hasMigrated = false;
  readonly #release: ReadOptions;
  readonly #snapshot: Snapshot;
  #statedTime: number | undefined;
  #installed: InstalledFiles | undefined;
  #newestTime = 0;

  constructor(release: ReadOptions) {
    this.#release = release;
    this.#snapshot = emptySnapshot(featuresOf(release));
    this.#snapshot.cluster.useKinds(release.workloadKinds ?? []);
  }

  /** Markers go first, as the release decides how a pod is read. */
  add(objects: readonly FileObject[]): void {
    for (const object of objects.filter(isMarker)) this.#readMarker(object);
    for (const given of objects) {
      if (isMarker(given)) continue;
      const object = this.#isMigrated(given) ? withSecurityContexts(given) : given;
      if (addObject(this.#snapshot, object) || addLease(this.#snapshot.leases, object))
        this.#snapshot.cluster.kinds.add(qualifiedName(object));
      else refuseNearMiss(object, ['Node', 'Pod']);
      this.#newestTime = Math.max(this.#newestTime, newestTimeIn(object.value));
    }
  }

  finish(): Snapshot {
    const { cluster, admission } = this.#snapshot;
    // A pod written by hand names its class, but has not been given the value.
    for (const pod of cluster.stores.Pod.values()) {
      const priority = pod.priority === 0 ? admission.priorityClasses.get(pod.priorityClassName)?.value : undefined;
      if (priority) cluster.set({ ...pod, priority });
    }
    // A tenant can date an Event in the future.
    return {
      ...this.#snapshot,
      installed: this.#installed,
      takenAt: this.#statedTime ?? (Math.min(this.#newestTime, Date.now()) || undefined),
    };
  }

  #isMigrated(object: FileObject): boolean {
    const lacks = lacksSecurityContexts(object);
    this.hasMigrated ||= lacks;
    return lacks;
  }

  #readMarker(object: FileObject): void {
    const { cluster } = this.#snapshot;
    object.read((field) => {
      const data = field.at('data');
      if (data.at('format').text() !== SNAPSHOT_FORMAT)
        data.at('format').fail('this snapshot is from a newer berth; upgrade to read it');
      for (const kind of data.at('kinds').text().split(',').filter(Boolean)) cluster.kinds.add(kind);
      this.#snapshot.prerequisites.served.addAll(data.at('served').text().split(',').filter(Boolean));
      if (data.at('kubeVersion').present) cluster.features = featuresOf(this.#release, data.at('kubeVersion').text());
      if (data.at('workloadKinds').present)
        cluster.useKinds([...(this.#release.workloadKinds ?? []), ...readEntries(data.at('workloadKinds'))]);
      this.#statedTime = data.at('takenAt').time() ?? this.#statedTime;
      if (data.at('policy').present) {
        const [source = '', policy = '', schedulerName = '', schedulerConfig = ''] = words(
          'source policy schedulerName schedulerConfig',
        ).map((key) => data.at(key).text());
        this.#installed = { source: `${source}, as the snapshot has it`, policy, schedulerName, schedulerConfig };
      }
    });
  }
}

export function snapshotOf(objects: readonly FileObject[], release: ReadOptions = {}): Snapshot {
  const reader = new DumpReader(release);
  reader.add(objects);
  return reader.finish();
}

/** Each path is a file, a folder, or - for standard input. Of an object that is given twice, the later counts. */
export async function readSnapshot(
  paths: string | readonly string[],
  release: ReadOptions = {},
  warn: Warn = () => undefined,
): Promise<Snapshot> {
  const reader = new DumpReader(release);
  let isClusterInfo = false;
  for (const path of [paths].flat())
    isClusterInfo = (await readDump(path, (objects) => reader.add(objects), warn)) || isClusterInfo;
  const snapshot = reader.finish();
  if (reader.hasMigrated)
    warn('this snapshot is from an older berth, so replacements are taken to meet Pod Security; take a new one');
  if (isClusterInfo && snapshot.cluster.placements.namespaces().length <= 2)
    warn(
      'without --all-namespaces, `kubectl cluster-info dump` has the pods of two namespaces only, so nodes may look emptier than they are',
    );
  return snapshot;
}

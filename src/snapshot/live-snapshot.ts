// Reads a live cluster once, with no more than the right to list.
import type { Cluster } from '../cache/cluster.ts';
import type { ApiClient } from '../kube/api-client.ts';
import { accessError, hasStatus } from '../kube/api-error.ts';
import { onAddOrUpdate } from '../kube/event-handlers.ts';
import { listPages } from '../kube/list.ts';
import { serverVersion } from '../kube/server-version.ts';
import { type Collection, KINDS } from '../model/kinds.ts';
import { type ReleaseChoice, featuresOf } from '../model/release.ts';
import { InputError, type Warn, messageOf } from '../util/errors.ts';
import { Field, FieldError } from '../util/field.ts';
import { ADMISSION_KINDS } from './admission-objects.ts';
import type { FileObject } from './documents.ts';
import { type Snapshot, emptySnapshot } from './snapshot.ts';
import { WORKLOAD_COLLECTIONS } from './workload-objects.ts';

/** The kinds that only commands read. Some are among those that rules read, too. */
const COMMAND_KINDS = [...ADMISSION_KINDS, ...WORKLOAD_COLLECTIONS];
const ALL_KINDS = [...KINDS, ...COMMAND_KINDS.filter(({ kind }) => !KINDS.some((each) => each.kind === kind))];

/** If the API server cannot be reached, the lists that follow say so. */
export function readVersion(api: ApiClient): Promise<string | undefined> {
  return serverVersion(api).catch(() => undefined);
}

/** Hands over every page, and returns the kinds that were listed. Only nodes and pods cannot be done without. */
export async function listEverything(
  api: ApiClient,
  onPage: (collection: Collection, items: readonly unknown[]) => void | Promise<void>,
  warn: Warn,
  collections = ALL_KINDS,
): Promise<string[]> {
  const listed: string[] = [];
  for (const collection of collections) {
    try {
      for await (const { items } of listPages(api, collection)) await onPage(collection, items);
      listed.push(collection.kind);
    } catch (error) {
      const fault =
        accessError(error, 'list', collection) ??
        new InputError(`cannot list ${collection.plural}: ${messageOf(error)}`);
      if (collection.kind === 'Node' || collection.kind === 'Pod' || !hasStatus(error, 403, 404)) throw fault;
      if (collection.optional) continue;
      warn(
        `going on without ${collection.plural}, which ${error.status === 403 ? 'you may not list' : 'this cluster lacks'}`,
      );
    }
  }
  return listed;
}

/** One odd object costs only itself. */
function addCommandObject(
  { admission, workloads }: Snapshot,
  type: Pick<Collection, 'kind' | 'apiVersion'>,
  item: unknown,
  warn: Warn,
): void {
  const field = Field.root(item);
  const object: FileObject = { ...type, value: field.object(), read: (reader) => reader(field) };
  try {
    if (!workloads.add(object)) admission.add(object);
  } catch (error) {
    if (!(error instanceof FieldError)) throw error;
    warn(`ignoring the ${type.kind} ${field.at('metadata').at('name').text()}: ${error.message}`);
  }
}

export async function takeSnapshot(api: ApiClient, release: ReleaseChoice, now: number, warn: Warn): Promise<Snapshot> {
  const snapshot = emptySnapshot(featuresOf(release, release.kubeVersion ?? (await readVersion(api))));
  const onPage = ({ kind, apiVersion }: Collection, items: readonly unknown[]): void => {
    const info = KINDS.find((each) => each.kind === kind);
    for (const item of items) {
      if (info)
        onAddOrUpdate(snapshot.cluster, info, item, now, (_, key, problem) =>
          warn(`${kind} ${key}: ignoring ${problem}`),
        );
      addCommandObject(snapshot, { kind, apiVersion }, item, warn);
    }
  };
  for (const kind of await listEverything(api, onPage, warn)) snapshot.cluster.kinds.add(kind);
  return snapshot;
}

/** Adds to a cluster that is watched the kinds that only commands read. */
export async function snapshotAround(cluster: Cluster, api: ApiClient, warn: Warn): Promise<Snapshot> {
  const snapshot = { ...emptySnapshot(), cluster };
  const onPage = ({ kind, apiVersion }: Collection, items: readonly unknown[]): void => {
    for (const item of items) addCommandObject(snapshot, { kind, apiVersion }, item, warn);
  };
  for (const kind of await listEverything(api, onPage, warn, COMMAND_KINDS)) cluster.kinds.add(kind);
  return snapshot;
}

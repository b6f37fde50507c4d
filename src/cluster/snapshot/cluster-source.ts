// What is in a live cluster: listed once, with no more than the right to list, or kept current by watches.
import { InputError, type Warn, messageOf } from '../../util/errors.ts';
import { Field, FieldError } from '../../util/field.ts';
import { type Runtime, keepRunning } from '../../util/telemetry/runtime.ts';
import { Cluster } from '../cache/cluster.ts';
import { type FileObject } from '../dumps/documents.ts';
import type { ApiClient } from '../kube/api-client.ts';
import { accessError, hasStatus } from '../kube/api-error.ts';
import { collectionsOf, discover } from '../kube/discovery.ts';
import { onAddOrUpdate } from '../kube/event-handlers.ts';
import { followRelease } from '../kube/follow-release.ts';
import { Informers } from '../kube/informers.ts';
import { listPages } from '../kube/list.ts';
import { serverVersion } from '../kube/server-version.ts';
import { type Collection, isKind } from '../model/collection.ts';
import { KINDS, NODES, PODS, TAINT_RULE_COLLECTIONS } from '../model/kinds.ts';
import { KARPENTER_POOL } from '../model/nodes/karpenter.ts';
import { type Features, type ReleaseChoice, featuresOf } from '../model/release.ts';
import { HORIZONTAL_AUTOSCALERS, SCALED_OBJECT } from '../workloads/autoscalers.ts';
import type { KindEntry } from '../workloads/kind-entry.ts';
import { POD_GROUP_KINDS } from '../workloads/pod-group.ts';
import { VERTICAL_AUTOSCALER } from '../workloads/vertical-autoscaler.ts';
import { BUILT_IN_WORKLOADS, WorkloadKinds, qualifiedName } from '../workloads/workload-kinds.ts';
import { ADMISSION_KINDS } from './admission-objects.ts';
import { LEASES, addLease } from './leases.ts';
import { APPLICATION, CONFIG_MAPS } from './prerequisites.ts';
import { servedName } from './served-kinds.ts';
import { addForCommands, emptySnapshot, type ReadOptions, type Snapshot } from './snapshot.ts';

/** The kinds that only commands read. Some are among those that rules read, too. */
const COMMAND_KINDS = [...ADMISSION_KINDS, ...BUILT_IN_WORKLOADS, HORIZONTAL_AUTOSCALERS, ...TAINT_RULE_COLLECTIONS];
const ALL_KINDS = [
  ...KINDS.filter(({ kind }) => !COMMAND_KINDS.some((each) => each.kind === kind)),
  ...COMMAND_KINDS,
  LEASES,
];

/** If the API server cannot be reached, the lists that follow say so. */
export function readVersion(api: ApiClient): Promise<string | undefined> {
  return serverVersion(api).catch(() => undefined);
}

/** The custom kinds besides workloads that decide where pods go. */
const ADD_ONS = [...POD_GROUP_KINDS, SCALED_OBJECT, VERTICAL_AUTOSCALER, KARPENTER_POOL];

interface ListOptions extends Pick<ReadOptions, 'withoutManifests'> {
  readonly collections?: readonly Collection[];
  readonly namespace?: string;
}

export interface Listed {
  readonly kinds: readonly string[];
  /** The custom kinds that the API server has, by their `servedName`. */
  readonly served: readonly string[];
}

/** Hands over every page. Only nodes and pods cannot be done without. */
export async function listEverything(
  api: ApiClient,
  onPage: (collection: Collection, items: readonly unknown[]) => void | Promise<void>,
  warn: Warn,
  kinds: WorkloadKinds,
  {
    withoutManifests = false,
    collections = withoutManifests ? ALL_KINDS : [...ALL_KINDS, CONFIG_MAPS],
    namespace = '',
  }: ListOptions = {},
): Promise<Listed> {
  const listed: string[] = [];
  const served = discover(api);
  const custom = [
    ...kinds.all.filter(({ isBuiltIn }) => !isBuiltIn),
    ...ADD_ONS,
    ...(withoutManifests ? [] : [APPLICATION]),
  ];
  async function* all(): AsyncIterable<Collection> {
    yield* collections;
    yield* collectionsOf(custom, await served);
  }
  for await (const collection of all()) {
    try {
      for await (const { items } of listPages(api, collection, undefined, namespace)) await onPage(collection, items);
      listed.push(qualifiedName(collection));
    } catch (error) {
      const fault =
        accessError(error, 'list', collection) ??
        new InputError(`cannot list ${collection.plural}: ${messageOf(error)}`);
      // A custom kind's conversion webhook may be down.
      const isCustom = !collections.includes(collection);
      if (isCustom && !hasStatus(error, 403)) warn(`going on without ${collection.plural}: ${messageOf(error)}`);
      if (isCustom) continue;
      if (collection === NODES || collection === PODS || !hasStatus(error, 403, 404)) throw fault;
      if (collection.optional) continue;
      warn(
        `going on without ${collection.plural}, which ${error.status === 403 ? 'you may not list' : 'this cluster lacks'}`,
      );
    }
  }
  return { kinds: listed, served: (await served).map(servedName) };
}

/** One odd object costs only itself. */
function addCommandObject(
  snapshot: Snapshot,
  type: Pick<Collection, 'kind' | 'apiVersion'>,
  item: unknown,
  warn: Warn,
): void {
  const field = Field.root({ ...type, ...Field.root(item).object() });
  const object: FileObject = { ...type, value: field.object(), read: (reader) => reader(field), locate: () => '' };
  try {
    if (!addForCommands(snapshot, object)) addLease(snapshot.leases, object);
  } catch (error) {
    if (!(error instanceof FieldError)) throw error;
    warn(`ignoring the ${type.kind} ${field.at('metadata').at('name').text()}: ${error.message}`);
  }
}

export async function listCluster(api: ApiClient, release: ReadOptions, warn: Warn): Promise<Snapshot> {
  const now = Date.now();
  const snapshot = emptySnapshot(featuresOf(release, release.kubeVersion ?? (await readVersion(api))));
  snapshot.cluster.useKinds(release.workloadKinds ?? []);
  const onPage = ({ kind, apiVersion }: Collection, items: readonly unknown[]): void => {
    const info = KINDS.find((each) => isKind({ kind, apiVersion }, each));
    for (const item of items) {
      if (info)
        onAddOrUpdate(snapshot.cluster, info, item, now, (_, key, problem) =>
          warn(`${kind} ${key}: ignoring ${problem}`),
        );
      if (info !== PODS) addCommandObject(snapshot, { kind, apiVersion }, item, warn);
    }
  };
  const { withoutManifests } = release;
  const { kinds, served } = await listEverything(api, onPage, warn, snapshot.cluster.workloads.kinds, {
    withoutManifests,
  });
  for (const kind of kinds) snapshot.cluster.kinds.add(kind);
  snapshot.prerequisites.served.addAll(served);
  return snapshot;
}

/** The kinds that rules read, kept current. */
export class WatchedCluster {
  readonly cluster: Cluster;
  readonly informers: Informers;
  /** As it was given, or else as the API server last said. */
  kubeVersion: string | undefined;
  readonly #api: ApiClient;
  readonly #release: ReleaseChoice;
  readonly #runtime: Runtime;

  constructor(api: ApiClient, release: ReleaseChoice, runtime: Runtime) {
    this.cluster = new Cluster(featuresOf(release));
    this.informers = new Informers(api, this.cluster, runtime);
    this.kubeVersion = release.kubeVersion;
    this.#api = api;
    this.#release = release;
    this.#runtime = runtime;
  }

  /** Resolves once every kind is watched. `onFeatures` hears when the cluster's release is learnt, or changes. */
  async start(signal: AbortSignal, onFeatures?: (features: Features) => void): Promise<void> {
    // Pods are read by the release, so that comes first.
    if (this.kubeVersion === undefined) await this.#learnRelease(signal, onFeatures);
    await this.informers.start(signal);
  }

  /** Adds the kinds that only commands read, as they are now: those of one namespace, or all. */
  async snapshot(warn: Warn, workloadKinds: readonly KindEntry[], namespace?: string): Promise<Snapshot> {
    const snapshot = emptySnapshot();
    for (const each of [snapshot.cluster, this.cluster]) each.useKinds(workloadKinds);
    const { workloads } = snapshot.cluster;
    const onPage = ({ kind, apiVersion }: Collection, items: readonly unknown[]): void => {
      for (const item of items) addCommandObject(snapshot, { kind, apiVersion }, item, warn);
    };
    const options = { withoutManifests: true, collections: COMMAND_KINDS, namespace };
    const { kinds } = await listEverything(this.#api, onPage, warn, workloads.kinds, options);
    for (const kind of kinds) this.cluster.kinds.add(kind);
    this.cluster.workloads = workloads;
    this.cluster.deviceTaintRules = snapshot.cluster.deviceTaintRules;
    this.cluster.karpenterPools = snapshot.cluster.karpenterPools;
    return { ...snapshot, cluster: this.cluster };
  }

  #learnRelease(signal: AbortSignal, onFeatures?: (features: Features) => void): Promise<void> {
    const runtime = this.#runtime;
    return new Promise((resolve) => {
      const onRelease = (kubeVersion: string): void => {
        this.cluster.features = featuresOf(this.#release, kubeVersion);
        onFeatures?.(this.cluster.features);
        if (this.kubeVersion !== undefined) runtime.log.info({ kubeVersion }, "the API server's release has changed");
        this.kubeVersion = kubeVersion;
        resolve();
      };
      signal.addEventListener('abort', () => resolve());
      keepRunning(
        'the check of the release',
        () => followRelease(this.#api, onRelease, runtime, signal),
        runtime,
        signal,
      );
    });
  }
}

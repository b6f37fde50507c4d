// The cluster and policy that explain and simulate work on.
import { ApiClient, withApi } from '../../cluster/kube/api-client.ts';
import type { ClusterChoice } from '../../cluster/kube/kubeconfig.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import type { ReleaseChoice } from '../../cluster/model/release.ts';
import type { LoadSettings } from '../../cluster/node-load/load-settings.ts';
import { sampleLoad } from '../../cluster/node-load/sample.ts';
import { listCluster } from '../../cluster/snapshot/cluster-source.ts';
import { readSnapshot } from '../../cluster/snapshot/dump.ts';
import { type Snapshot, timeOf } from '../../cluster/snapshot/snapshot.ts';
import type { KindEntry } from '../../cluster/workloads/kind-entry.ts';
import { type Installed, readInstalled } from '../../config/installed-files.ts';
import { findInstalledFiles } from '../../config/installed-policy.ts';
import { readSchedulerSetup } from '../../config/scheduler-setup.ts';
import { defaultPolicy } from '../../scheduling/policy/compile.ts';
import type { Policy } from '../../scheduling/policy/policy.ts';
import { type SchedulerSetup, withScheduler } from '../../scheduling/policy/scheduler-setup.ts';
import type { Schedulers } from '../../scheduling/policy/schedulers.ts';
import { InputError, type Warn, messageOf } from '../../util/errors.ts';

export interface OpenOptions extends ClusterChoice, ReleaseChoice {
  /** @internal No manifests will be applied, so what only they depend on is not listed. */
  readonly withoutManifests?: boolean;
  /** Dumps to read instead of a live cluster: files or folders. */
  readonly snapshot?: string | readonly string[];
  /** By default the installed policy of a live cluster or a snapshot, or else kube-scheduler's default rules. */
  readonly policy?: Policy;
  /** kube-scheduler's configuration file. By default that of the installed chart, or else kube-scheduler's defaults. */
  readonly schedulerConfig?: string;
  /** A second policy that will run on this cluster, so that the node load that it needs is read too. */
  readonly compare?: Policy;
  /** For pods and manifests that name none. By default the context's. */
  readonly namespace?: string;
  /** The schedulers that call berth. By default those of `schedulerConfig`, or that of the installed chart. */
  readonly schedulerNames?: readonly string[];
  /** Hears what may make an answer less sure. */
  readonly warn?: Warn;
}

/** A cluster as it was when it was opened. It holds no connection, and no call changes it. */
export interface OpenedCluster {
  readonly policy: Policy;
  readonly namespace: string;
  /** @internal */
  readonly snapshot: Snapshot;
  /** @internal */
  readonly scheduler?: SchedulerSetup;
  /** @internal */
  readonly schedulerNames: readonly string[];
  /** @internal */
  readonly isLive?: boolean;
  /** @internal */
  readonly warn: Warn;
}

/** @internal A policy that is passed takes the place of the installed one, under the same scheduler if that can be found. */
export async function findInstalled(
  source: ApiClient | Snapshot,
  { policy, warn: given }: OpenOptions,
): Promise<Installed | undefined> {
  const warn = (!policy && given) || ((): void => undefined);
  try {
    const files = source instanceof ApiClient ? await findInstalledFiles(source, warn) : source.installed;
    return files && readInstalled(files, warn);
  } catch (error) {
    if (!policy || !(error instanceof InputError)) throw error;
    return undefined;
  }
}

/** @internal Samples are taken now, and dated by the snapshot's clock, by which its pods are judged. */
export async function addLoad(
  snapshot: Snapshot,
  settings: LoadSettings | undefined,
  api: ApiClient | undefined,
  warn: Warn,
): Promise<void> {
  try {
    if (settings) snapshot.cluster.load = await sampleLoad(settings, snapshot.cluster, api, timeOf(snapshot), warn);
  } catch (error) {
    warn(`NodeLoad is neutral, as there are no samples: ${messageOf(error)}`);
  }
}

/** @internal Joins a snapshot with its policy, scheduler and node load. `given` is the scheduler of `schedulerConfig`. */
export async function openSnapshot(
  snapshot: Snapshot,
  api: ApiClient | undefined,
  given: SchedulerSetup | undefined,
  installed: Installed | undefined,
  options: OpenOptions,
): Promise<OpenedCluster> {
  const { warn = () => undefined } = options;
  const policy = options.policy ?? installed?.policy ?? defaultPolicy();
  await addLoad(snapshot, policy.load ?? options.compare?.load, api, warn);
  const namespace = options.namespace ?? api?.namespace ?? 'default';
  const schedulerNames = options.schedulerNames ?? (given ? [...given.keys()] : (installed?.schedulerNames ?? []));
  const scheduler = given ?? installed?.scheduler;
  if (snapshot.cluster.features.newerThanKnown)
    warn('this release of Kubernetes is newer than berth knows, so its rules may differ');
  return { snapshot, policy, scheduler, schedulerNames, namespace, warn, isLive: api !== undefined };
}

/** @internal The entries by which the cluster's objects are read. */
export function workloadKindsOf({ policy, compare }: OpenOptions, installed?: Installed): KindEntry[] {
  return [policy ?? installed?.policy, compare].flatMap((each) => each?.workloadKinds ?? []);
}

/** @internal The installed policy comes first, as it says which custom kinds to list. */
export async function openLive(
  api: ApiClient,
  given: SchedulerSetup | undefined,
  options: OpenOptions,
): Promise<OpenedCluster> {
  const { warn = () => undefined } = options;
  const installed = await findInstalled(api, options);
  const snapshot = await listCluster(api, { ...options, workloadKinds: workloadKindsOf(options, installed) }, warn);
  return openSnapshot(snapshot, api, given, installed, options);
}

export async function openCluster(options: OpenOptions = {}): Promise<OpenedCluster> {
  const { warn = () => undefined } = options;
  const given = await readSchedulerSetup(options.schedulerConfig, warn);
  if (options.snapshot === undefined) return withApi(options, (api) => openLive(api, given, options));
  const snapshot = await readSnapshot(options.snapshot, { ...options, workloadKinds: workloadKindsOf(options) }, warn);
  if (!snapshot.cluster.kinds.has('Node'))
    throw new InputError('the dump has no Node objects that berth can read; take one with `berth snapshot`');
  if (!snapshot.cluster.kinds.has('Pod')) warn('the dump has no Pod objects, so every node counts as empty');
  return openSnapshot(snapshot, undefined, given, await findInstalled(snapshot, options), options);
}

/** @internal A policy as it applies on this cluster: over its kube-scheduler's settings and release. */
export function schedulersOf(opened: OpenedCluster, policy = opened.policy): Schedulers {
  const inForce = (each: Policy): Policy => withScheduler(each, opened.scheduler, opened.snapshot.cluster.features);
  const { admission, cluster } = opened.snapshot;
  const assignedTo = ({ labels, namespace }: Pod): string | undefined =>
    admission.hooks.assignedTo(labels, cluster.namespaceLabels(namespace));
  return {
    policy: inForce(policy),
    stock: inForce(defaultPolicy()),
    names: opened.schedulerNames,
    assignedTo: admission.hooks.hasAssignments ? assignedTo : undefined,
  };
}

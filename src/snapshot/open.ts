// The cluster and policy that explain and simulate work on.
import { findInstalledPolicy } from '../config/installed-policy.ts';
import { ApiClient, withApi } from '../kube/api-client.ts';
import type { ClusterChoice } from '../kube/kubeconfig.ts';
import { sampleLoad } from '../node-load/sample.ts';
import { defaultPolicy } from '../policy/compile.ts';
import type { Policy } from '../policy/policy.ts';
import { takeSnapshot } from '../snapshot/live-snapshot.ts';
import { type Snapshot, readSnapshot } from '../snapshot/snapshot.ts';
import { type Warn, messageOf } from '../util/errors.ts';

export interface OpenOptions extends ClusterChoice {
  /** A dump to read instead of a live cluster. */
  readonly snapshot?: string;
  /** By default the installed policy of a live cluster, or else kube-scheduler's default rules. */
  readonly policy?: Policy;
  /** A second policy that will run on this cluster, so that the node load that it needs is read too. */
  readonly compare?: Policy;
  /** For pods and manifests that name none. By default the context's. */
  readonly namespace?: string;
  /** The schedulers that call berth. By default that of the installed chart. */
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
  readonly schedulerNames: readonly string[];
  /** @internal */
  readonly warn: Warn;
}

export async function openCluster(options: OpenOptions = {}): Promise<OpenedCluster> {
  const { warn = () => undefined } = options;
  async function open(api: ApiClient | undefined, snapshot: Snapshot): Promise<OpenedCluster> {
    const installed = api && !options.policy ? await findInstalledPolicy(api, warn) : undefined;
    const policy = options.policy ?? installed?.policy ?? defaultPolicy();
    const load = policy.load ?? options.compare?.load;
    try {
      if (load) snapshot.cluster.load = await sampleLoad(load, snapshot.cluster, api, Date.now(), warn);
    } catch (error) {
      warn(`NodeLoad is neutral, as there are no samples: ${messageOf(error)}`);
    }
    const namespace = options.namespace ?? api?.namespace ?? 'default';
    const schedulerNames = options.schedulerNames ?? installed?.schedulerNames ?? [];
    return { snapshot, policy, schedulerNames, namespace, warn };
  }
  if (options.snapshot === undefined)
    return withApi(options, async (api) => open(api, await takeSnapshot(api, Date.now(), warn)));
  const snapshot = await readSnapshot(options.snapshot);
  if (!snapshot.kinds.has('Node')) warn('the dump has no Node objects');
  else if (!snapshot.kinds.has('Pod')) warn('the dump has no Pod objects, so every node counts as empty');
  return open(undefined, snapshot);
}

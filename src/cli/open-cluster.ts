// The cluster and policy that explain and simulate work on.
import { findInstalledPolicy } from '../config/installed-policy.ts';
import { readPolicy } from '../config/policy-file.ts';
import { ApiClient } from '../kube/api-client.ts';
import { credentialsSource } from '../kube/credentials.ts';
import type { ClusterChoice } from '../kube/kubeconfig.ts';
import { sampleLoad } from '../node-load/sample.ts';
import type { Policy } from '../policy/policy.ts';
import { takeSnapshot } from '../snapshot/live-snapshot.ts';
import { type Snapshot, readSnapshot } from '../snapshot/snapshot.ts';
import { InputError, type Warn, messageOf } from '../util/errors.ts';
import { STANDARD_INPUT } from '../util/text-file.ts';
import { tell } from './output/terminal.ts';

export interface SourceFlags extends ClusterChoice {
  readonly snapshot?: string;
  readonly policy?: string;
  readonly namespace?: string;
  readonly filename?: readonly string[];
}

export interface Opened {
  readonly snapshot: Snapshot;
  readonly policy: Policy;
  readonly schedulerNames: readonly string[];
  readonly namespace: string;
}

const MOST_WARNINGS = 20;

/** Says each thing once, on standard error. */
export function createWarn(): Warn {
  const said = new Set<string>();
  return (message) => {
    if (said.size >= MOST_WARNINGS || said.has(message)) return;
    said.add(message);
    tell(`berth: warning: ${message}`);
  };
}

export function requireOneReader(flags: SourceFlags): void {
  const readers = [flags.snapshot, flags.policy, ...(flags.filename ?? [])].filter((path) => path === STANDARD_INPUT);
  if (readers.length > 1) throw new InputError('only one input can come from standard input');
}

export async function withApi<T>(choice: ClusterChoice, use: (api: ApiClient) => Promise<T>): Promise<T> {
  const api = await ApiClient.connect(credentialsSource(choice, Date.now), Date.now);
  try {
    return await use(api);
  } finally {
    await api.close();
  }
}

/** `rival` is a second policy that will run on the same cluster. */
export async function openCluster(flags: SourceFlags, warn: Warn, rival?: Policy): Promise<Opened> {
  const given = await readPolicy(flags.policy);
  async function open(api: ApiClient | undefined, snapshot: Snapshot): Promise<Opened> {
    const installed = api && flags.policy === undefined ? await findInstalledPolicy(api, warn) : undefined;
    const policy = installed?.policy ?? given;
    const load = policy.load ?? rival?.load;
    try {
      if (load) snapshot.cluster.load = await sampleLoad(load, snapshot.cluster, api, Date.now(), warn);
    } catch (error) {
      warn(`NodeLoad is neutral, as there are no samples: ${messageOf(error)}`);
    }
    const namespace = flags.namespace ?? api?.namespace ?? 'default';
    return { snapshot, policy, schedulerNames: installed?.schedulerNames ?? [], namespace };
  }
  if (flags.snapshot === undefined)
    return withApi(flags, async (api) => open(api, await takeSnapshot(api, Date.now(), warn)));
  const snapshot = await readSnapshot(flags.snapshot);
  if (!snapshot.kinds.has('Node')) warn('the dump has no Node objects');
  else if (!snapshot.kinds.has('Pod')) warn('the dump has no Pod objects, so every node counts as empty');
  return open(undefined, snapshot);
}

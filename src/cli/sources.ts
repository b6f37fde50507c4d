// From the flags that name a cluster, a policy and manifests to the library's calls.
import { resolve } from 'node:path';
import type { OpenOptions } from '../analysis/opening/open.ts';
import type { ClusterChoice } from '../cluster/kube/kubeconfig.ts';
import type { ReleaseChoice } from '../cluster/model/release.ts';
import { type OpenedCluster, type Policy, loadPolicy, openCluster } from '../index.ts';
import { InputError, type Warn, onceEach } from '../util/errors.ts';
import { STANDARD_INPUT } from '../util/text-file.ts';
import type { Progress } from './output/progress.ts';
import { tell } from './output/terminal.ts';

export interface SourceFlags extends ClusterChoice, ReleaseChoice {
  readonly snapshot?: readonly string[];
  readonly policy?: string;
  readonly schedulerConfig?: string;
  readonly namespace?: string;
  readonly filename?: readonly string[];
  readonly schedulerName?: readonly string[];
  readonly output: 'text' | 'json' | 'markdown';
}

/** Says each thing once, on standard error, and adds it to `said`. */
export function createWarn(progress?: Progress, said: string[] = []): Warn {
  return onceEach((message) => {
    said.push(message);
    progress?.clear();
    tell(`berth: warning: ${message}`);
  });
}

/** The flags by which another command reads the same cluster under the same policy. */
export function sourceWords(flags: Omit<SourceFlags, 'output'>): string[] {
  const { kubeconfig, context, snapshot, policy, schedulerConfig, schedulerName, kubeVersion, featureGates } = flags;
  const given = {
    kubeconfig,
    context,
    snapshot,
    policy,
    'scheduler-config': schedulerConfig,
    'scheduler-name': schedulerName,
    'kube-version': kubeVersion,
    'feature-gates':
      featureGates &&
      Object.entries(featureGates)
        .map((gate) => gate.join('='))
        .join(),
  };
  return Object.entries(given).flatMap(([name, values = []]) => [values].flat().flatMap((each) => [`--${name}`, each]));
}

/** The same with absolute paths, for a command that is shown elsewhere and may be run from any folder. */
export function absoluteSourceWords(flags: Omit<SourceFlags, 'output'>): string[] {
  const absolute = (path: string): string => (path === STANDARD_INPUT ? path : resolve(path));
  const [kubeconfig, policy, schedulerConfig] = [flags.kubeconfig, flags.policy, flags.schedulerConfig].map(
    (path) => path && absolute(path),
  );
  return sourceWords({ ...flags, kubeconfig, policy, schedulerConfig, snapshot: flags.snapshot?.map(absolute) });
}

export function requireOneReader(flags: Omit<SourceFlags, 'output'>): void {
  const readers = [...(flags.snapshot ?? []), flags.policy, flags.schedulerConfig, ...(flags.filename ?? [])].filter(
    (path) => path === STANDARD_INPUT,
  );
  if (readers.length > 1) throw new InputError('only one input can come from standard input');
}

export async function openOptionsOf(
  flags: SourceFlags,
  progress: Progress,
): Promise<OpenOptions & { readonly warn: Warn }> {
  const policy = flags.policy === undefined ? undefined : await loadPolicy(flags.policy);
  return {
    ...flags,
    policy,
    schedulerNames: flags.schedulerName,
    withoutManifests: !flags.filename,
    warn: createWarn(progress),
  };
}

/** `warnings` grows as the cluster is asked about. */
export async function openFromFlags(
  flags: SourceFlags,
  progress: Progress,
  compare?: Policy,
): Promise<OpenedCluster & { readonly warnings: readonly string[] }> {
  const warnings: string[] = [];
  const options = { ...(await openOptionsOf(flags, progress)), warn: createWarn(progress, warnings), compare };
  return { ...(await progress.during('Reading the cluster', openCluster(options))), warnings };
}

// The files of an installed chart, from a cluster or from a snapshot of it.
import { parseDocument } from 'yaml';
import type { InstalledFiles } from '../cluster/snapshot/snapshot.ts';
import { requirePolicy } from '../scheduling/policy/parse.ts';
import type { Policy } from '../scheduling/policy/policy.ts';
import type { SchedulerSetup } from '../scheduling/policy/scheduler-setup.ts';
import type { Warn } from '../util/errors.ts';
import { Field } from '../util/field.ts';
import { readSchedulerConfig } from './scheduler-document.ts';
import { parseSchedulerSetup } from './scheduler-setup.ts';

export interface Installed {
  readonly policy: Policy;
  readonly schedulerNames: readonly string[];
  /** Set if the chart runs the scheduler too. */
  readonly scheduler: SchedulerSetup | undefined;
}

export function readInstalled(
  { source, policy: text, schedulerName, schedulerConfig }: InstalledFiles,
  warn: Warn,
): Installed {
  const { policy } = requirePolicy(text, source);
  // Its address and files are those of berth's pod. Here they would name the user's own network and disk.
  const usesPrometheus = policy.load?.prometheus !== undefined;
  if (usesPrometheus)
    warn("NodeLoad is neutral: an installed policy's Prometheus is never called; pass --policy FILE to use it");
  const name = source.replace(/-policy\b/, '-scheduler');
  return {
    policy: usesPrometheus ? { ...policy, load: undefined } : policy,
    schedulerNames: schedulerName === '' ? [] : [schedulerName],
    scheduler: schedulerConfig === '' ? undefined : parseSchedulerSetup({ name, text: schedulerConfig }, warn),
  };
}

/** Without addresses, keys and comments, for a snapshot. It throws if the files are not valid. */
export function withoutSecrets(files: InstalledFiles): InstalledFiles {
  readInstalled(files, () => undefined);
  const policy = Field.root(parseDocument(files.policy, { merge: true }).toJS());
  const nodeLoad = policy.at('nodeLoad').optional((given) => ({ ...given.object(), prometheus: undefined }));
  const config =
    files.schedulerConfig === ''
      ? undefined
      : Field.root(readSchedulerConfig({ name: files.source, text: files.schedulerConfig }).toJS());
  const extenders = config
    ?.at('extenders')
    .list((each) => ({ ...each.object(), urlPrefix: undefined, tlsConfig: undefined }));
  return {
    ...files,
    policy: JSON.stringify({ ...policy.object(), nodeLoad }),
    schedulerConfig: config ? JSON.stringify({ ...config.object(), clientConnection: undefined, extenders }) : '',
  };
}

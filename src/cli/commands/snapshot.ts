import { once } from 'node:events';
import { open, rename, rm } from 'node:fs/promises';
import { Command, Option } from 'commander';
import { type ApiClient, withApi } from '../../cluster/kube/api-client.ts';
import type { ClusterChoice } from '../../cluster/kube/kubeconfig.ts';
import type { Collection } from '../../cluster/model/collection.ts';
import { listEverything, readVersion } from '../../cluster/snapshot/cluster-source.ts';
import { CONTENTS_NAME, HEADER_NAME, SNAPSHOT_FORMAT } from '../../cluster/snapshot/dump.ts';
import { redact } from '../../cluster/snapshot/redact.ts';
import type { InstalledFiles } from '../../cluster/snapshot/snapshot.ts';
import { WorkloadKinds } from '../../cluster/workloads/workload-kinds.ts';
import { readInstalled, withoutSecrets } from '../../config/installed-files.ts';
import { findInstalledFiles } from '../../config/installed-policy.ts';
import { loadPolicy } from '../../config/policy-file.ts';
import { InputError, type Warn, codeOf } from '../../util/errors.ts';
import { isObject } from '../../util/field.ts';
import { clusterOptions, repeated, withOptions } from '../options.ts';
import { createWarn } from '../sources.ts';

interface Flags extends ClusterChoice {
  readonly annotation?: readonly string[];
  readonly policy?: string;
}

type Write = (text: string) => Promise<unknown>;

async function installedFilesOf(api: ApiClient, warn: Warn): Promise<InstalledFiles | undefined> {
  try {
    const files = await findInstalledFiles(api, warn);
    return files && withoutSecrets(files);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    warn(`the snapshot has no policy: ${error.message}`);
    return undefined;
  }
}

/** A List with one object on each line, written page by page. */
async function writeList(api: ApiClient, { annotation = [], policy }: Flags, write: Write): Promise<void> {
  const warn = createWarn();
  const marker = (name: string, data: Readonly<Record<string, string | undefined>>): string =>
    JSON.stringify({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name },
      data: { format: SNAPSHOT_FORMAT, ...data },
    });
  const installed = await installedFilesOf(api, warn);
  const { workloadKinds = [] } =
    (policy === undefined ? installed && readInstalled(installed, warn).policy : await loadPolicy(policy)) ?? {};
  const kinds = new WorkloadKinds(workloadKinds);
  const header = marker(HEADER_NAME, {
    kubeVersion: await readVersion(api),
    takenAt: new Date().toISOString(),
    workloadKinds: workloadKinds.length > 0 ? JSON.stringify(workloadKinds) : undefined,
    ...installed,
  });
  let head = `{"apiVersion":"v1","kind":"List","items":[\n${header},\n`;
  const onPage = async (collection: Collection, items: readonly unknown[]): Promise<void> => {
    const lines = items
      .filter(isObject)
      .map((item) => `${JSON.stringify(redact(collection, item, annotation, kinds))},\n`);
    await write(head + lines.join(''));
    head = '';
  };
  const listed = await listEverything(api, onPage, warn, kinds);
  await write(`${marker(CONTENTS_NAME, { kinds: listed.kinds.join(), served: listed.served.join() })}\n]}\n`);
}

/** A failure leaves an earlier file of that name as it was. */
async function intoFile(path: string, produce: (write: Write) => Promise<void>): Promise<void> {
  const partial = `${path}.${process.pid}.partial`;
  try {
    const file = await open(partial, 'wx', 0o600);
    await produce((text) => file.appendFile(text)).finally(() => file.close());
    await rename(partial, path);
  } catch (error) {
    await rm(partial, { force: true });
    throw codeOf(error) === undefined
      ? error
      : new InputError(`cannot write ${path} (${codeOf(error)}); choose another place`);
  }
}

const toStandardOutput: Write = async (text) => process.stdout.write(text) || once(process.stdout, 'drain');

export function snapshotCommand(): Command {
  const command = new Command('snapshot')
    .description('dump what placement depends on, without env values, commands or secrets')
    .argument('[file]', 'where to write it; by default standard output');
  return withOptions(command, [
    ...clusterOptions(),
    new Option('--policy <file>', "also dump the kinds in its workloadKinds; by default the installed policy's"),
    new Option('--annotation <key>', 'also keep this pod annotation, for an Expression that reads it').argParser(
      repeated,
    ),
  ]).action((file: string | undefined, flags: Flags) =>
    withApi(flags, (api) => {
      const produce = (write: Write): Promise<void> => writeList(api, flags, write);
      return file === undefined || file === '-' ? produce(toStandardOutput) : intoFile(file, produce);
    }),
  );
}

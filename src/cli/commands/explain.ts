import { Command, Option } from 'commander';
import { type Explanation, explain, loadManifests } from '../../index.ts';
import type { Manifests } from '../../manifests/files.ts';
import { InputError, type Warn } from '../../util/errors.ts';
import {
  httpUrl,
  manifestOptions,
  option,
  outputOption,
  schedulerNamesOption,
  sourceOptions,
  withOptions,
} from '../options.ts';
import { drawExplanation } from '../output/explain-view.ts';
import { print, printJson } from '../output/terminal.ts';
import { type SourceFlags, createWarn, openFromFlags, requireOneReader } from '../sources.ts';
import { type RemoteFlags, askServer, podsForServer } from './explain-remote.ts';

interface Flags extends SourceFlags, RemoteFlags {
  readonly server?: string;
  readonly output: 'text' | 'json';
}

async function explainThere(
  url: string,
  name: string | undefined,
  manifests: Manifests,
  flags: Flags,
  warn: Warn,
): Promise<Explanation[]> {
  const usual = flags.namespace ?? 'default';
  const [podName, namespace = usual] = name?.split('/').toReversed() ?? [];
  const calls =
    name === undefined ? podsForServer(manifests, usual, warn).map((pod) => ({ pod })) : [{ namespace, name: podName }];
  const explanations: Explanation[] = [];
  for (const call of calls) explanations.push(await askServer(url, flags, call));
  return explanations;
}

function exitCodeOf({ pod, nodes, notes }: Explanation): number {
  if (notes.some(({ kind }) => kind === 'incomplete')) return 2;
  return notes.some(({ blocks }) => blocks) || (pod.node === undefined && !nodes[0]?.fits) ? 1 : 0;
}

async function explainPods(given: string | undefined, flags: Flags): Promise<void> {
  if ((given === undefined) === (flags.filename === undefined))
    throw new InputError("give either a pod's name or -f FILE");
  requireOneReader(flags);
  const name = given?.replace(/^(?:pods?|po)\//, '');
  const warn = createWarn();
  const manifests = await loadManifests(flags.filename ?? []);
  const explanations = flags.server
    ? await explainThere(flags.server, name, manifests, flags, warn)
    : explain(await openFromFlags(flags, warn), name ?? manifests);
  if (explanations.length === 0) throw new InputError(`there is no pod or workload in ${flags.filename?.join(', ')}`);
  process.exitCode = Math.max(...explanations.map(exitCodeOf));
  if (flags.output === 'json') printJson(explanations.length === 1 ? explanations[0] : explanations);
  else print((screen) => explanations.forEach((explanation) => drawExplanation(screen, explanation)));
}

export function explainCommand(): Command {
  const command = new Command('explain')
    .description('say why a pod is pending, or why a node wins')
    .argument('[name]', 'a pod, pending or placed');
  return withOptions(command, [
    ...manifestOptions(),
    ...sourceOptions(),
    schedulerNamesOption('the scheduler that asks berth, to point out a pod that names another'),
    option('--server <url>', 'ask a running berth')
      .argParser(httpUrl)
      .conflicts(['snapshot', 'kubeconfig', 'context', 'policy', 'schedulerConfig', 'kubeVersion', 'featureGates']),
    new Option('--ca-file <file>', "with --server: the authority of berth's certificate"),
    new Option('--cert-file <file>', 'with --server: your client certificate'),
    new Option('--key-file <file>', 'with --server: its key'),
    outputOption(),
  ]).action(explainPods);
}

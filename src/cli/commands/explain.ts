import { Command, Option } from 'commander';
import type { Manifests } from '../../analysis/manifests/files.ts';
import { withoutPodKind } from '../../analysis/opening/find-pod.ts';
import type { PodScope } from '../../analysis/opening/scope.ts';
import { type Explanation, explain, loadManifests } from '../../index.ts';
import { InputError, type Warn } from '../../util/errors.ts';
import {
  httpUrl,
  manifestOptions,
  option,
  outputOption,
  patchesOption,
  scopeOptions,
  sourceOptions,
  withOptions,
} from '../options.ts';
import { drawExplanations } from '../output/explain-view.ts';
import { Progress } from '../output/progress.ts';
import { print, printJson } from '../output/terminal.ts';
import { type SourceFlags, createWarn, openFromFlags, requireOneReader } from '../sources.ts';
import { type RemoteFlags, askServer, podsForServer } from './explain-remote.ts';

interface Flags extends SourceFlags, RemoteFlags, PodScope {
  readonly server?: string;
  readonly patches?: boolean;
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
  return notes.some(({ blocks, kind }) => blocks || kind === 'notStarted') ||
    (pod.node === undefined && !nodes[0]?.fits)
    ? 1
    : 0;
}

async function explainPods(given: string | undefined, flags: Flags): Promise<void> {
  const { filename, allNamespaces, selector, server } = flags;
  const subjects = [given, filename, allNamespaces ?? selector].filter((each) => each !== undefined);
  if (subjects.length > 1) throw new InputError('give only one of a name, -f FILE, and -A or -l');
  if (server && (given ?? filename) === undefined)
    throw new InputError("with --server, give either a pod's name or -f FILE");
  requireOneReader(flags);
  const name = given && withoutPodKind(given);
  const manifests = await loadManifests(filename ?? []);
  const explanations = server
    ? await explainThere(server, name, manifests, flags, createWarn())
    : explain(await openFromFlags(flags, new Progress()), name ?? (filename ? manifests : { allNamespaces, selector }));
  if (filename && explanations.length === 0)
    throw new InputError(`there is no pod or workload in ${filename.join(', ')}`);
  process.exitCode = explanations.reduce((worst, each) => Math.max(worst, exitCodeOf(each)), 0);
  const [first, second] = explanations;
  if (flags.output === 'json') printJson(first && !first.pods && !second ? first : explanations);
  else print((screen) => drawExplanations(screen, explanations, flags.patches));
}

export function explainCommand(): Command {
  const command = new Command('explain')
    .description('say why a pod is pending, or why a node wins')
    .argument('[name]', 'a pod, or a workload as KIND/NAME; by default all that is stuck in the namespace');
  return withOptions(command, [
    ...manifestOptions(),
    ...scopeOptions(),
    ...sourceOptions(),
    option('--server <url>', 'ask a running berth')
      .argParser(httpUrl)
      .conflicts(['snapshot', 'kubeconfig', 'context', 'policy', 'schedulerConfig', 'kubeVersion', 'featureGates']),
    new Option('--ca-file <file>', "with --server: the authority of berth's certificate"),
    new Option('--cert-file <file>', 'with --server: your client certificate'),
    new Option('--key-file <file>', 'with --server: its key'),
    patchesOption(),
    outputOption(),
  ]).action(explainPods);
}

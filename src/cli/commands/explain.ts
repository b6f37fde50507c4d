import { Command, Option } from 'commander';
import { explain } from '../../explain/explain.ts';
import type { Explanation } from '../../explain/explanation.ts';
import { applyManifests } from '../../manifests/apply.ts';
import { readManifests } from '../../manifests/files.ts';
import { keyOf } from '../../model/meta.ts';
import type { Pod } from '../../model/pod.ts';
import type { FileObject } from '../../snapshot/documents.ts';
import { namespaceGap, storageGap } from '../../snapshot/gaps.ts';
import { NONE } from '../../util/collections.ts';
import { InputError, type Warn } from '../../util/errors.ts';
import { didYouMean } from '../../util/spelling.ts';
import { finish } from '../../util/steps.ts';
import { type Opened, type SourceFlags, createWarn, openCluster, requireOneReader } from '../open-cluster.ts';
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
import { type RemoteFlags, askServer, podsForServer } from './explain-remote.ts';

interface Flags extends SourceFlags, RemoteFlags {
  readonly server?: string;
  readonly schedulerName?: readonly string[];
  readonly output: 'text' | 'json';
}

function findPod(name: string, { snapshot, namespace }: Opened): Pod {
  const pods = snapshot.cluster.stores.Pod;
  const key = name.includes('/') ? name : keyOf(namespace, name);
  const pod = pods.get(key);
  if (pod) return pod;
  const all = [...pods.values()];
  const elsewhere = all.find((other) => other.name === name);
  const nearby = all.filter((other) => other.namespace === namespace).map((other) => other.name);
  const hint = elsewhere ? `; did you mean -n ${elsewhere.namespace}?` : didYouMean(name, nearby);
  throw new InputError(`there is no pod ${key}, or it has finished${hint}`);
}

async function explainHere(
  name: string | undefined,
  manifests: FileObject[],
  flags: Flags,
  warn: Warn,
): Promise<Explanation[]> {
  const opened = await openCluster(flags, warn);
  const { snapshot, policy, namespace } = opened;
  const context = { cluster: snapshot.cluster, now: Date.now() };
  const pods =
    name === undefined
      ? applyManifests(manifests, snapshot, { namespace, warn, onePodEach: true }).map(({ pod }) => pod)
      : [findPod(name, opened)];
  return pods.map((pod) => {
    const [gap, doubt] = [storageGap(pod, snapshot), namespaceGap(pod, snapshot)];
    if (doubt !== undefined) warn(doubt);
    const judged = gap === undefined ? pod : { ...pod, claims: NONE };
    const explanation = finish(explain(judged, policy, context, flags.schedulerName ?? opened.schedulerNames));
    if (gap === undefined) return explanation;
    return { ...explanation, notes: [{ kind: 'incomplete', text: gap, blocks: false }, ...explanation.notes] };
  });
}

async function explainThere(
  url: string,
  name: string | undefined,
  manifests: FileObject[],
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
  const manifests = await readManifests(flags.filename ?? []);
  const explanations = await (flags.server
    ? explainThere(flags.server, name, manifests, flags, warn)
    : explainHere(name, manifests, flags, warn));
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
      .conflicts(['snapshot', 'kubeconfig', 'context', 'policy']),
    new Option('--ca-file <file>', "with --server: the authority of berth's certificate"),
    new Option('--cert-file <file>', 'with --server: your client certificate'),
    new Option('--key-file <file>', 'with --server: its key'),
    outputOption(),
  ]).action(explainPods);
}

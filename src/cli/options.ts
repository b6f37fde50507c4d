import { type Command, InvalidArgumentError, Option } from 'commander';
import { DURATION_PATTERN, parseDuration } from '../util/duration.ts';

/** Empty, switched off, or the address that Kubernetes injects for a Service of the same name. */
const MEANS_UNSET = /^(?:|(?:tcp|udp|sctp):\/\/.*)$/;
const MEANS_OFF = /^(?:false|0|no|off)$/i;

/** An option with an environment twin: --metrics-port and BERTH_METRICS_PORT. */
export function option(flags: string, description: string): Option {
  const created = new Option(flags, description);
  const name = `BERTH_${created.name().toUpperCase().replaceAll('-', '_')}`;
  const value = process.env[name];
  const ignored = value !== undefined && (MEANS_UNSET.test(value) || (created.isBoolean() && MEANS_OFF.test(value)));
  return ignored ? created : created.env(name);
}

export function wholeNumber(least: number, most: number): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

export function repeated(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

export function httpUrl(text: string): string {
  if (/^https?:\/\//.test(text) && URL.canParse(text)) return text.replace(/\/+$/, '');
  throw new InvalidArgumentError('Give a URL such as http://127.0.0.1:8888.');
}

function gates(text: string, earlier: Readonly<Record<string, boolean>> = {}): Record<string, boolean> {
  const pairs = text.split(',').map((pair): [string, boolean] => {
    const [, name, value] = /^\s*(\w+)=(true|false)\s*$/.exec(pair) ?? [];
    if (name === undefined) throw new InvalidArgumentError('Give NAME=true or NAME=false, with commas between them.');
    return [name, value === 'true'];
  });
  return { ...earlier, ...Object.fromEntries(pairs) };
}

export function clusterOptions(): Option[] {
  return [
    option('--kubeconfig <file>', 'the cluster; by default found as kubectl does, or in-cluster'),
    option('--context <name>', 'a context of the kubeconfig other than the current one'),
  ];
}

export function sourceOptions(): Option[] {
  return [
    ...clusterOptions(),
    option('--snapshot <path>', 'a dump from `berth snapshot` or kubectl: a file, .gz or folder; repeat it for more')
      .argParser(repeated)
      .conflicts(['kubeconfig', 'context']),
    option('--policy <file>', 'the policy file'),
    option('--scheduler-config <file>', "kube-scheduler's own configuration, whose profiles the policy is laid over"),
    option('--kube-version <version>', "kube-scheduler's release; by default the API server's, or the snapshot's"),
    option(
      '--feature-gates <gates>',
      "kube-scheduler's gates that are not at their default, as NAME=true,NAME=false",
    ).argParser(gates),
    option(
      '--scheduler-name <name>',
      'a scheduler that asks berth, so that the policy applies to its pods; repeat it or use commas',
    ).argParser((text, earlier: readonly string[] | undefined) => [
      ...(earlier ?? []),
      ...text.split(',').filter(Boolean),
    ]),
  ];
}

export function reasonOptions(): Option[] {
  return [
    new Option('--ignore-taint <key>', 'a taint that is no reason to move; repeat it for more'),
    new Option(
      '--settled-label <key>',
      "a controller's label whose change is a reason to move at once; repeat it for more",
    ),
  ].map((each) => each.argParser(repeated));
}

export function headroomOption(): Option {
  const percentage = wholeNumber(0, 99);
  return new Option('--headroom <percent>', 'free no node if its pool would have less than this free').argParser(
    (text) => percentage(text.replace(/%$/, '')),
  );
}

export function waiverOptions(): Option[] {
  return [
    new Option('--downtime', "also stop a workload's only ready pod"),
    new Option(
      '--less-spread',
      'to free nodes, also leave a workload in fewer zones, or mostly in one zone or on one node',
    ),
    new Option('--to-spot', "to free nodes, also put more of a workload's pods on spot nodes"),
  ];
}

export function deleteEmptyDirsOption(): Option {
  return new Option('--delete-emptydir-data', 'also move pods that have an emptyDir, whose data is then lost');
}

export function namespaceOption(description: string): Option {
  return option('-n, --namespace <name>', `${description}; by default the context's`);
}

export function allNamespacesOption(): Option {
  return new Option('-A, --all-namespaces', 'the pods of every namespace');
}

export function duration(text: string): number {
  if (DURATION_PATTERN.test(text) && parseDuration(text) > 0) return parseDuration(text);
  throw new InvalidArgumentError('Give a duration such as 90s or 5m.');
}

export function manifestOptions(): Option[] {
  return [
    new Option('-f, --filename <path>', 'manifests: a file, a folder, or - for standard input').argParser(repeated),
    namespaceOption('the namespace of what names none'),
  ];
}

export function scopeOptions(): Option[] {
  return [
    allNamespacesOption(),
    new Option('-l, --selector <labels>', 'only pods with these labels, as kubectl takes them'),
  ];
}

export function withOptions(command: Command, options: readonly Option[]): Command {
  for (const each of options) command.addOption(each);
  return command;
}

export function outputOption(...more: ('markdown' | 'html')[]): Option {
  return option('-o, --output <format>', 'the form of the output')
    .choices(['text', 'json', ...more])
    .default('text');
}

export function patchesOption(): Option {
  return new Option('--patches', 'print the kubectl commands that follow each piece of advice, where there are some');
}

import { Command, Option } from 'commander';
import { MODES } from '../../config/modes.ts';
import { loadPolicy } from '../../config/policy-file.ts';
import { type SchedulerSettings, schedulerConfig } from '../../config/scheduler-config.ts';
import { InputError } from '../../util/errors.ts';
import { nameOf, readText } from '../../util/text-file.ts';
import { httpUrl, option, wholeNumber, withOptions } from '../options.ts';
import { printJson, tell } from '../output/terminal.ts';

interface Flags extends SchedulerSettings {
  readonly base?: string;
  readonly policy?: string;
  readonly output: 'yaml' | 'json';
}

async function printConfig(flags: Flags): Promise<void> {
  const { url, caFile, certFile, keyFile, serverName } = flags;
  if ((certFile === undefined) !== (keyFile === undefined))
    throw new InputError('--cert-file and --key-file go together');
  if (!url.startsWith('https:') && (caFile ?? certFile ?? serverName) !== undefined) {
    throw new InputError('the TLS flags need an https:// --url');
  }
  if (flags.policy !== undefined) await loadPolicy(flags.policy);
  const base = flags.base === undefined ? undefined : { name: nameOf(flags.base), text: await readText(flags.base) };
  const { document, warnings } = schedulerConfig(flags, base);
  for (const warning of warnings) tell(`berth: warning: ${warning}`);
  if (flags.output === 'json') printJson(document.toJS());
  else process.stdout.write(document.toString({ lineWidth: 0 }));
}

export function schedulerConfigCommand(): Command {
  const command = new Command('scheduler-config').description('print a KubeSchedulerConfiguration that calls berth');
  const options = [
    option('--url <url>', 'where kube-scheduler reaches berth').argParser(httpUrl).default('http://127.0.0.1:8888'),
    option('--mode <mode>', 'the mode that berth serves in').choices(MODES).default('advise'),
    option('--policy <file>', 'a policy to check; the configuration does not depend on it'),
    option('--delegate-filters', 'leave pod affinity and spread to berth: faster, but nobody is preempted for them'),
    option('--base <file>', 'your own configuration, to merge berth into'),
    option('--scheduler-name <name>', 'the name that pods ask for; by default default-scheduler'),
    new Option('--kubeconfig <file>', "kube-scheduler's own kubeconfig"),
    option('--leader-elect', 'hold a lease, named after the scheduler'),
    new Option('--no-leader-elect', 'run without a lease'),
    option('--lease-name <name>', 'another name for the lease'),
    option('--lease-namespace <name>', "the lease's namespace; by default kube-system"),
    option('--ca-file <file>', "the authority of berth's certificate"),
    option('--cert-file <file>', "kube-scheduler's client certificate"),
    option('--key-file <file>', 'its key'),
    option('--server-name <name>', "the name in berth's certificate, if not the URL's"),
    option('--weight <number>', "what berth's score counts in advise mode").argParser(wholeNumber(1, 1_000_000)),
    option('--ignorable', 'go on without berth when it fails'),
    option('--whole-nodes', 'send whole nodes instead of names, which is much slower'),
    new Option('-o, --output <format>', 'the form of the output').choices(['yaml', 'json']).default('yaml'),
  ];
  return withOptions(command, options).action(printConfig);
}

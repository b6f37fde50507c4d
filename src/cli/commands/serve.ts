import { setFlagsFromString } from 'node:v8';
import { Command } from 'commander';
import { MODES, type Mode } from '../../config/modes.ts';
import { isLoopback } from '../../extender/server/address.ts';
import { type Server, type ServerOptions, createServer } from '../../index.ts';
import { InputError } from '../../util/errors.ts';
import { LOG_LEVELS, createLogger } from '../../util/telemetry/logger.ts';
import { listen } from '../listen.ts';
import { option, repeated, sourceOptions, wholeNumber, withOptions } from '../options.ts';
import { absoluteSourceWords } from '../sources.ts';
import { timingFromEnvironment } from '../timing.ts';

/** Left to itself, V8 lets the garbage of a large list grow to several times the cluster before it collects. */
const HEAP_GROWTH_PERCENT = 30;

interface Flags extends Pick<
  ServerOptions,
  'kubeconfig' | 'context' | 'policy' | 'schedulerConfig' | 'webhookNamespaces'
> {
  readonly snapshot?: readonly string[];
  readonly mode: Mode;
  readonly host: string;
  readonly port: number;
  readonly metricsHost?: string;
  readonly metricsPort?: number;
  readonly schedulerName?: readonly string[];
  readonly tlsCertFile?: string;
  readonly tlsKeyFile?: string;
  readonly clientCaFile?: string;
  readonly webhookHost?: string;
  readonly webhookPort?: number;
  readonly webhookConfiguration?: string;
  readonly webhookCertFile?: string;
  readonly webhookKeyFile?: string;
  readonly allowedHost?: readonly string[];
  readonly insecure?: boolean;
  readonly logLevel: (typeof LOG_LEVELS)[number];
}

function tlsFiles({ tlsCertFile: cert, tlsKeyFile: key, clientCaFile: clientCa }: Flags): ServerOptions['tls'] {
  if (cert !== undefined && key !== undefined) return { cert, key, clientCa };
  if ((cert ?? key ?? clientCa) !== undefined)
    throw new InputError('TLS needs both --tls-cert-file and --tls-key-file');
  return undefined;
}

function webhookCertificate(flags: Flags): ServerOptions['webhook'] {
  const {
    webhookHost,
    webhookPort,
    webhookConfiguration: configuration,
    webhookCertFile: cert,
    webhookKeyFile: key,
  } = flags;
  if ((webhookHost ?? webhookPort ?? flags.webhookNamespaces ?? configuration ?? cert ?? key) === undefined)
    return undefined;
  if (webhookPort !== undefined && configuration !== undefined) return { configuration };
  if (webhookPort !== undefined && cert !== undefined && key !== undefined) return { cert, key, clientCa: undefined };
  throw new InputError(
    'the webhook needs --webhook-port, and either --webhook-configuration or --webhook-cert-file and --webhook-key-file',
  );
}

async function serve(flags: Flags): Promise<void> {
  const { host, port, metricsHost, metricsPort, schedulerName: schedulerNames, allowedHost: allowedHosts } = flags;
  const [tls, webhook] = [tlsFiles(flags), webhookCertificate(flags)];
  if (!isLoopback(host) && tls?.clientCa === undefined && !flags.insecure) {
    throw new InputError(
      `whoever reaches ${host} could place pods; use mutual TLS (--tls-cert-file, --tls-key-file, --client-ca-file) or pass --insecure`,
    );
  }
  if (metricsHost !== undefined && metricsPort === undefined)
    throw new InputError('--metrics-host needs --metrics-port');

  setFlagsFromString(`--heap-growing-percent=${HEAP_GROWTH_PERCENT}`);
  const log = createLogger(flags.logLevel);
  let server: Server | undefined;
  const stop = (signal: string): void => {
    log.info({ signal }, 'stopping');
    Promise.resolve(server?.stop())
      .catch((error: unknown) => log.error({ err: error }, 'internal error while stopping'))
      .finally(() => process.exit(0));
  };
  process.once('SIGTERM', stop).once('SIGINT', stop);
  process.on('SIGHUP', () => void server?.reloadPolicy());
  const [sourceFlags, timing] = [absoluteSourceWords(flags), timingFromEnvironment()];
  server = await createServer({ ...flags, tls, webhook, schedulerNames, allowedHosts, sourceFlags, log, timing });
  try {
    await listen(server.app, host, port, '--port');
    if (metricsPort !== undefined) await listen(server.metricsApp, metricsHost ?? host, metricsPort, '--metrics-port');
    if (server.webhookApp)
      await listen(server.webhookApp, flags.webhookHost ?? host, flags.webhookPort ?? 0, '--webhook-port');
    await server.start();
  } catch (error) {
    await server.stop();
    throw error;
  }
}

export function serveCommand(): Command {
  const port = wholeNumber(0, 65_535);
  const command = new Command('serve').description('answer kube-scheduler: filter, prioritize, bind and preempt');
  const options = [
    ...sourceOptions(),
    option('--mode <mode>', "add to kube-scheduler's scores, or choose the node").choices(MODES).default('advise'),
    option('--host <address>', 'where to listen').default('127.0.0.1'),
    option('--port <port>', 'the port; 0 takes a free one').argParser(port).default(8888),
    option('--metrics-host <address>', 'where the second listener listens; by default --host'),
    option('--metrics-port <port>', 'open a second, plain listener with health and metrics only').argParser(port),
    option('--tls-cert-file <file>', "the server's certificate, in PEM"),
    option('--tls-key-file <file>', 'its key'),
    option('--client-ca-file <file>', 'admit only clients with a certificate from this authority'),
    option('--webhook-port <port>', 'open a TLS listener with the admission webhook only').argParser(port),
    option('--webhook-host <address>', 'where that listens; by default --host'),
    option(
      '--webhook-configuration <name>',
      "make the webhook's certificate, and keep it in the caBundle of this MutatingWebhookConfiguration",
    ).conflicts(['webhookCertFile', 'webhookKeyFile']),
    option('--webhook-cert-file <file>', "or else the webhook's certificate, in PEM"),
    option('--webhook-key-file <file>', 'its key'),
    option('--webhook-namespaces <selector>', 'count the new pods of these namespaces that the webhook has missed'),
    option('--insecure', 'allow an address other than loopback without mutual TLS'),
    option('--allowed-host <name>', 'a name other than localhost by which plain loopback may be called').argParser(
      repeated,
    ),
    option('--log-level <level>', 'debug logs every decision').choices(LOG_LEVELS).default('info'),
  ];
  return withOptions(command, options).action(serve);
}

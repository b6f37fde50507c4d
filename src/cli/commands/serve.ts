import { setFlagsFromString } from 'node:v8';
import { Command } from 'commander';
import { MODES, type Mode } from '../../config/modes.ts';
import { type Server, type ServerOptions, createServer } from '../../index.ts';
import { isLoopback } from '../../server/address.ts';
import { LOG_LEVELS, createLogger } from '../../telemetry/logger.ts';
import { InputError } from '../../util/errors.ts';
import { listen } from '../listen.ts';
import { option, repeated, sourceOptions, wholeNumber, withOptions } from '../options.ts';
import { timingFromEnvironment } from '../timing.ts';

/** Left to itself, V8 lets the garbage of a large list grow to several times the cluster before it collects. */
const HEAP_GROWTH_PERCENT = 30;

interface Flags extends Pick<ServerOptions, 'kubeconfig' | 'context' | 'snapshot' | 'policy' | 'schedulerConfig'> {
  readonly mode: Mode;
  readonly host: string;
  readonly port: number;
  readonly metricsHost?: string;
  readonly metricsPort?: number;
  readonly schedulerName?: readonly string[];
  readonly tlsCertFile?: string;
  readonly tlsKeyFile?: string;
  readonly clientCaFile?: string;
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

async function serve(flags: Flags): Promise<void> {
  const { host, port, metricsHost, metricsPort, schedulerName: schedulerNames, allowedHost: allowedHosts } = flags;
  const tls = tlsFiles(flags);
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
  server = await createServer({ ...flags, tls, schedulerNames, allowedHosts, log, timing: timingFromEnvironment() });
  try {
    await listen(server.app, host, port, '--port');
    if (metricsPort !== undefined) await listen(server.metricsApp, metricsHost ?? host, metricsPort, '--metrics-port');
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
    option('--insecure', 'allow an address other than loopback without mutual TLS'),
    option('--allowed-host <name>', 'a name other than localhost by which plain loopback may be called').argParser(
      repeated,
    ),
    option('--log-level <level>', 'debug logs every decision').choices(LOG_LEVELS).default('info'),
  ];
  return withOptions(command, options).action(serve);
}

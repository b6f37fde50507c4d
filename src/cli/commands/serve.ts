import { setFlagsFromString } from 'node:v8';
import { Command } from 'commander';
import { MODES, type Mode } from '../../config/modes.ts';
import type { ServerOptions } from '../../server/server.ts';
import { LOG_LEVELS, createLogger } from '../../telemetry/logger.ts';
import { InputError } from '../../util/errors.ts';
import { option, packageVersion, schedulerNamesOption, sourceOptions, wholeNumber, withOptions } from '../options.ts';

/** Left to itself, V8 lets the garbage of a large list grow to several times the cluster before it collects. */
const HEAP_GROWTH_PERCENT = 30;

interface Flags extends Pick<ServerOptions, 'kubeconfig' | 'context' | 'snapshot' | 'policy'> {
  readonly mode: Mode;
  readonly host: string;
  readonly port: number;
  readonly metricsHost?: string;
  readonly metricsPort?: number;
  readonly schedulerName?: readonly string[];
  readonly tlsCertFile?: string;
  readonly tlsKeyFile?: string;
  readonly clientCaFile?: string;
  readonly insecure?: boolean;
  readonly logLevel: (typeof LOG_LEVELS)[number];
}

function serverOptions(flags: Flags, onLoopback: boolean): ServerOptions {
  const { host, port, metricsHost, metricsPort, tlsCertFile: cert, tlsKeyFile: key, clientCaFile: clientCa } = flags;
  if ((cert ?? key ?? clientCa) !== undefined && (cert === undefined || key === undefined)) {
    throw new InputError('TLS needs both --tls-cert-file and --tls-key-file');
  }
  if (!onLoopback && clientCa === undefined && !flags.insecure) {
    throw new InputError(
      `whoever reaches ${host} could place pods; use mutual TLS (--tls-cert-file, --tls-key-file, --client-ca-file) or pass --insecure`,
    );
  }
  if (metricsHost !== undefined && metricsPort === undefined)
    throw new InputError('--metrics-host needs --metrics-port');
  return {
    ...flags,
    version: packageVersion(),
    schedulerNames: flags.schedulerName ?? [],
    address: { host, port },
    metricsAddress: metricsPort === undefined ? undefined : { host: metricsHost ?? host, port: metricsPort },
    tls: cert === undefined || key === undefined ? undefined : { cert, key, clientCa },
  };
}

async function serve(flags: Flags): Promise<void> {
  // Loaded here, so that the other commands start without Fastify.
  const [{ Server }, { isLoopback }, { createMetrics }] = await Promise.all([
    import('../../server/server.ts'),
    import('../../server/listener.ts'),
    import('../../telemetry/metrics.ts'),
  ]);
  const options = serverOptions(flags, isLoopback(flags.host));
  setFlagsFromString(`--heap-growing-percent=${HEAP_GROWTH_PERCENT}`);
  const log = createLogger(flags.logLevel);
  const server = new Server({ now: Date.now, log, metrics: createMetrics() });
  const stop = (signal: string): void => {
    log.info({ signal }, 'stopping');
    void server.stop().then(() => process.exit(0));
  };
  process.once('SIGTERM', stop).once('SIGINT', stop);
  process.on('SIGHUP', () => void server.reloadPolicy());
  try {
    await server.start(options);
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
    schedulerNamesOption('after a restart, wake only the pods of this scheduler'),
    option('--tls-cert-file <file>', "the server's certificate, in PEM"),
    option('--tls-key-file <file>', 'its key'),
    option('--client-ca-file <file>', 'admit only clients with a certificate from this authority'),
    option('--insecure', 'allow an address other than loopback without mutual TLS'),
    option('--log-level <level>', 'debug logs every decision').choices(LOG_LEVELS).default('info'),
  ];
  return withOptions(command, options).action(serve);
}

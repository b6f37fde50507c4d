// The server of `berth serve`, inside the test's own process. Loading berth is most of what a start costs.
import { pino } from 'pino';
import { serveCommand } from '../../src/cli/commands/serve.ts';
import { type Server, type ServerOptions, createServer } from '../../src/index.ts';
import type { Timing } from '../../src/util/telemetry/timing.ts';
import { BerthClient } from './berth-client.ts';
import { freePort } from './processes.ts';

export class EmbeddedBerth extends BerthClient {
  readonly #server: Server;

  private constructor(
    server: Server,
    port: number,
    readonly lines: readonly string[],
  ) {
    super(port);
    this.#server = server;
  }

  /** Takes the flags of `berth serve`, except those for listeners and the log. Resolves once it is ready. */
  static async start(
    args: readonly string[],
    options: { readonly port?: number; readonly timing?: Partial<Timing> } = {},
  ): Promise<EmbeddedBerth> {
    const command = serveCommand().exitOverride();
    command.action(() => undefined).parse(args, { from: 'user' });
    const flags = command.opts<ServerOptions & { readonly schedulerName?: readonly string[] }>();
    const lines: string[] = [];
    const log = pino({}, { write: (line) => lines.push(line) });
    const server = await createServer({ ...flags, schedulerNames: flags.schedulerName, log, timing: options.timing });
    const port = options.port ?? (await freePort());
    await server.app.listen({ host: '127.0.0.1', port });
    await server.start();
    return new EmbeddedBerth(server, port, lines);
  }

  stop(): Promise<void> {
    return this.#server.stop();
  }
}

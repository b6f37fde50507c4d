// The built `berth` command, as a user runs it.
import { fileURLToPath } from 'node:url';
import type { Timing } from '../../src/util/telemetry/timing.ts';
import { BerthClient } from './berth-client.ts';
import { Child, type Finished, type LaunchOptions, freePort, run } from './processes.ts';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const BERTH = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

export function berth(args: readonly string[], options?: Parameters<typeof run>[2]): Promise<Finished> {
  return run(process.execPath, [BERTH, ...args], options);
}

export function withTiming(timing: Partial<Timing> = {}): LaunchOptions {
  return { env: { BERTH_TIMING: JSON.stringify(timing) } };
}

export class BerthServer extends BerthClient {
  readonly child: Child;
  readonly lines: readonly string[];

  constructor(args: readonly string[], port: number, options?: LaunchOptions) {
    super(port);
    this.child = new Child(process.execPath, [BERTH, 'serve', '--port', String(port), ...args], options);
    this.lines = this.child.lines;
  }

  /** Resolves once it is ready. */
  static async start(
    args: readonly string[],
    options: LaunchOptions & { readonly port?: number; readonly timing?: Partial<Timing> } = {},
  ): Promise<BerthServer> {
    const env = { ...options.env, ...withTiming(options.timing).env };
    const server = new BerthServer(args, options.port ?? (await freePort()), { ...options, env });
    await server.child.untilUp('berth', () => server.isReady(), 600);
    return server;
  }

  stop(signal?: NodeJS.Signals): Promise<number | null> {
    return this.child.stop(signal);
  }
}

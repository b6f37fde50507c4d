// The built `berth` command, as a user runs it.
import { fileURLToPath } from 'node:url';
import { request } from 'undici';
import { Child, type Finished, type LaunchOptions, freePort, run } from './processes.ts';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const BERTH = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

export function berth(args: readonly string[], options?: Parameters<typeof run>[2]): Promise<Finished> {
  return run(process.execPath, [BERTH, ...args], options);
}

export class BerthServer extends Child {
  readonly url: string;

  constructor(
    args: readonly string[],
    readonly port: number,
    options?: LaunchOptions,
  ) {
    super(process.execPath, [BERTH, 'serve', '--port', String(port), ...args], options);
    this.url = `http://127.0.0.1:${port}`;
  }

  /** Resolves once it is ready. */
  static async start(
    args: readonly string[],
    options: LaunchOptions & { readonly port?: number } = {},
  ): Promise<BerthServer> {
    const server = new BerthServer(args, options.port ?? (await freePort()), options);
    await server.untilUp('berth', () => server.isReady(), 600);
    return server;
  }

  async send(path: string, body?: string | Buffer): Promise<{ status: number; text: string }> {
    const response = await request(this.url + path, { method: body === undefined ? 'GET' : 'POST', body });
    return { status: response.statusCode, text: await response.body.text() };
  }

  async isReady(): Promise<boolean> {
    return (await this.send('/readyz')).status === 200;
  }

  /** Calls a verb, and fails on any status but 200. */
  async call<T = Record<string, unknown>>(verb: string, body: unknown): Promise<T> {
    const { status, text } = await this.send(`/${verb}`, JSON.stringify(body));
    if (status !== 200) throw new Error(`/${verb} answered ${status}: ${text}`);
    // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- the caller knows what it asked for
    return JSON.parse(text) as T;
  }

  /** The value of one series, such as `berth_binds_total{result="bound"}`; undefined if there is none. */
  async metric(series: string): Promise<number | undefined> {
    const line = (await this.send('/metrics')).text.split('\n').find((each) => each.startsWith(`${series} `));
    return line === undefined ? undefined : Number(line.slice(series.length));
  }
}

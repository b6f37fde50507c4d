// Calls to a running berth, however it was started.
import { request } from 'undici';

export abstract class BerthClient {
  readonly url: string;
  /** The latest lines of its log. */
  abstract readonly lines: readonly string[];

  constructor(readonly port: number) {
    this.url = `http://127.0.0.1:${port}`;
  }

  abstract stop(): Promise<unknown>;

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

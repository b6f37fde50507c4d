// Stands between berth and the test's API server, and passes everything on except where a test has set a fault.
import { readFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { type Server, createServer, request } from 'node:https';
import { createInterface } from 'node:readline';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import type { ControlPlane } from './control-plane.ts';
import { freePort, until } from './processes.ts';

/** Gets each event of a watch in turn, and returns the line to pass on, if any. It may wait. */
export type EventFilter = (line: string, call: Call) => string | undefined | Promise<string | undefined>;

/** One request of berth's, to be answered in one of these ways, or not at all. */
export class Call {
  readonly at = Date.now();
  readonly url: URL;

  constructor(
    plane: ControlPlane,
    private readonly incoming: IncomingMessage,
    readonly body: Buffer,
    readonly response: ServerResponse,
  ) {
    this.url = new URL(incoming.url ?? '', plane.url);
  }

  get isOpen(): boolean {
    return !this.response.closed;
  }

  get token(): string | undefined {
    return this.incoming.headers.authorization?.replace('Bearer ', '');
  }

  /** Sends it to the API server, even if berth has stopped waiting, and tells berth nothing. */
  send(): Promise<IncomingMessage> {
    const { method, headers } = this.incoming;
    return new Promise((resolve, reject) => {
      request(this.url, { method, headers, rejectUnauthorized: false }, resolve).on('error', reject).end(this.body);
    });
  }

  async pass(filter?: EventFilter): Promise<void> {
    const answer = await this.send();
    const { response } = this;
    if (!this.isOpen) return void answer.destroy();
    response.on('close', () => answer.destroy());
    answer.on('error', () => this.cut());
    response.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
    if (!filter || answer.statusCode !== 200) return void answer.pipe(response);
    for await (const line of createInterface({ input: answer })) {
      const passed = await filter(line, this);
      if (passed !== undefined && this.isOpen && !response.writableEnded) response.write(`${passed}\n`);
    }
    await filter('', this);
    response.end();
  }

  refuse(code: number, message: string, headers: Readonly<Record<string, string>> = {}): void {
    this.response.writeHead(code, headers).end(JSON.stringify({ kind: 'Status', status: 'Failure', code, message }));
  }

  cut(): void {
    this.response.destroy();
  }
}

export type Match = (call: Call) => boolean;

export const watchOf =
  (plural: string): Match =>
  ({ url }) =>
    url.pathname.endsWith(`/${plural}`) && url.searchParams.has('watch');
export const listOf =
  (plural: string): Match =>
  ({ url }) =>
    url.pathname.endsWith(`/${plural}`) && Number(url.searchParams.get('limit')) > 1;
export const bindingOf =
  (podName = ''): Match =>
  ({ url }) =>
    url.pathname.endsWith(`${podName}/binding`);
export const wakeOf =
  (podName = ''): Match =>
  ({ url }) =>
    url.pathname.endsWith(`${podName}/status`);

export class Fault {
  /** The calls that it struck. */
  readonly calls: Call[] = [];

  constructor(
    readonly match: Match,
    readonly act: (call: Call) => unknown,
    public left: number,
  ) {}

  /** Waits for its nth call, and returns that. */
  struck(count = 1): Promise<Call> {
    return until(`the fault to strike ${count} times`, () => this.calls[count - 1]);
  }

  lift(): void {
    this.left = 0;
  }
}

/** The events of one kind, held back. */
export interface Dam {
  /** Whether an event is waiting. */
  readonly holds: () => boolean;
  readonly open: () => void;
}

export class FaultProxy {
  readonly calls: Call[] = [];
  readonly url: string;
  readonly kubeconfig: string;
  readonly #server: Server;
  readonly #faults: Fault[] = [];
  readonly #filters = new Map<string, EventFilter>();

  private constructor(plane: ControlPlane, port: number) {
    this.url = `https://127.0.0.1:${port}`;
    this.kubeconfig = plane.kubeconfigFor({ token: plane.token }, this.url);
    // With the API server's own certificate, the same kubeconfig fits both.
    const identity = { cert: readFileSync(plane.caFile), key: readFileSync(plane.caFile.replace(/crt$/, 'key')) };
    this.#server = createServer({ ...identity, keepAliveTimeout: 120_000 }, (incoming, response) => {
      buffer(incoming)
        .then((body) => this.#serve(new Call(plane, incoming, body, response)))
        .catch(() => response.destroy());
    });
  }

  /** It stops when the test ends. */
  static async start(plane: ControlPlane): Promise<FaultProxy> {
    const proxy = await FaultProxy.open(plane);
    onTestFinished(() => proxy.close());
    return proxy;
  }

  /** It runs until it is closed. */
  static async open(plane: ControlPlane): Promise<FaultProxy> {
    const proxy = new FaultProxy(plane, await freePort());
    await proxy.listen();
    return proxy;
  }

  listen(): Promise<void> {
    return new Promise((resolve) => this.#server.listen(Number(new URL(this.url).port), '127.0.0.1', resolve));
  }

  close(): void {
    this.#server.close().closeAllConnections();
  }

  /** From now on `act` gets the matching calls, `times` of them at most. */
  on(match: Match, act: (call: Call) => unknown, times = Infinity): Fault {
    const fault = new Fault(match, act, times);
    this.#faults.push(fault);
    return fault;
  }

  /** Also acts on the watch that is open. The end of a watch comes as an empty line. */
  onEvents(plural: string, filter: EventFilter | undefined): void {
    if (filter) this.#filters.set(plural, filter);
    else this.#filters.delete(plural);
  }

  /** Makes a watch lag: blank lines keep it alive, so berth cannot tell. */
  dam(plural: string): Dam {
    let [isOpen, holds] = [false, false];
    this.onEvents(plural, async (line, { response }) => {
      holds ||= line !== '' && !line.includes('"BOOKMARK"');
      const keepAlive = setInterval(() => response.write('\n'), 500);
      await until('the dam to open', () => isOpen || response.closed, 120).finally(() => clearInterval(keepAlive));
      return line;
    });
    const open = (): void => {
      isOpen = true;
      this.onEvents(plural, undefined);
    };
    return { holds: () => holds, open };
  }

  /** Drops the open calls that match, so that berth makes them again. */
  cut(match: Match): void {
    for (const call of this.seen(match)) if (call.isOpen) call.cut();
  }

  seen(match: Match): Call[] {
    return this.calls.filter(match);
  }

  async #serve(call: Call): Promise<unknown> {
    this.calls.push(call);
    const fault = this.#faults.find(({ match, left }) => left > 0 && match(call));
    if (fault) {
      fault.left--;
      fault.calls.push(call);
      return fault.act(call);
    }
    if (!call.url.searchParams.has('watch')) return call.pass();
    const plural = call.url.pathname.split('/').at(-1) ?? '';
    return call.pass((line) => (this.#filters.get(plural) ?? String)(line, call));
  }
}

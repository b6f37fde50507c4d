import { isDeepStrictEqual } from 'node:util';
import { type Dispatcher, Pool, ProxyAgent } from 'undici';
import { InputError, messageOf } from '../util/errors.ts';
import { within } from '../util/timers.ts';
import type { Credentials } from './credentials.ts';
import { ApiError, type Receiver, exchange, hasStatus } from './exchange.ts';

const CONNECTIONS = 48;
const CONNECT_TIMEOUT_MS = 5000;
const CREDENTIALS_LAST_MS = 60_000;
/** A credential plugin can hang. */
const RENEWAL_PATIENCE_MS = 30_000;

export interface ApiRequest {
  readonly method?: 'GET' | 'POST' | 'PATCH';
  readonly path: string;
  /** For PATCH, an array is a JSON patch and anything else a merge patch. */
  readonly body?: unknown;
  /** The longest silence, before the answer or within it. */
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
  /** Lists and watches have connections of their own, so that they never queue behind a burst of slow binds. */
  readonly lane?: keyof Lanes;
}

interface Lanes {
  readonly calls: Dispatcher;
  readonly mirror: Dispatcher;
}

function dispatcherFor({ server, proxy, tls }: Credentials): Dispatcher {
  const connect = { ...tls, timeout: CONNECT_TIMEOUT_MS };
  return proxy
    ? new ProxyAgent({ uri: proxy, requestTls: connect, connections: CONNECTIONS })
    : new Pool(new URL(server).origin, { connect, connections: CONNECTIONS, keepAliveTimeout: 30_000 });
}

function lanesFor(credentials: Credentials): Lanes {
  return { calls: dispatcherFor(credentials), mirror: dispatcherFor(credentials) };
}

/** What every request starts from. */
interface Route {
  readonly origin: string;
  readonly prefix: string;
  readonly headers: readonly string[];
}

function routeFor({ server, headers }: Credentials): Route {
  const { origin, pathname } = new URL(server);
  const all = { ...headers, accept: 'application/json', 'user-agent': 'berth' };
  return { origin, prefix: pathname.replace(/\/$/, ''), headers: Object.entries(all).flat() };
}

function contentTypeOf({ method, body }: ApiRequest): string {
  if (method !== 'PATCH') return 'application/json';
  return Array.isArray(body) ? 'application/json-patch+json' : 'application/merge-patch+json';
}

/** Calls the API server over pooled connections, and renews its credentials every minute and when they are refused. */
export class ApiClient {
  readonly #load: () => Promise<Credentials>;
  readonly #now: () => number;
  #credentials: Credentials;
  #route: Route;
  #lanes: Lanes;
  #loadedAt: number;
  #renewal: Promise<void> | undefined;

  private constructor(credentials: Credentials, load: () => Promise<Credentials>, now: () => number) {
    this.#load = load;
    this.#now = now;
    this.#credentials = credentials;
    this.#route = routeFor(credentials);
    this.#lanes = lanesFor(credentials);
    this.#loadedAt = now();
  }

  /** Throws an InputError if the server cannot be reached. */
  static async connect(load: () => Promise<Credentials>, now: () => number): Promise<ApiClient> {
    const client = new ApiClient(await load(), load, now);
    try {
      await client.json({ path: '/version', timeoutMs: 10_000 });
    } catch (error) {
      if (error instanceof ApiError) return client;
      await client.close();
      const advice = 'check that it is running and that the kubeconfig is the right one';
      // OpenSSL's messages end in a line break.
      const reason = messageOf(error).split('\n')[0];
      throw new InputError(`cannot reach the API server at ${client.server} (${reason}); ${advice}`, {
        cause: error,
      });
    }
    return client;
  }

  get server(): string {
    return this.#credentials.server;
  }

  get namespace(): string {
    return this.#credentials.namespace;
  }

  async json(request: ApiRequest): Promise<unknown> {
    const chunks: Buffer[] = [];
    await this.send(request, { onData: (chunk) => void chunks.push(chunk) });
    return JSON.parse(Buffer.concat(chunks).toString());
  }

  /** Undefined if there is no such object. */
  async find(path: string, timeoutMs: number): Promise<unknown> {
    try {
      return await this.json({ path, timeoutMs });
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  /** Resolves when a successful answer has ended. Throws an ApiError for any other. */
  async send(request: ApiRequest, receiver: Receiver = {}): Promise<void> {
    if (this.#now() - this.#loadedAt > CREDENTIALS_LAST_MS) void this.#renew();
    try {
      await this.#sendOnce(request, receiver);
    } catch (error) {
      if (!hasStatus(error, 401)) throw error;
      await this.#renew();
      await this.#sendOnce(request, receiver);
    }
  }

  async close(): Promise<void> {
    await Promise.all([this.#lanes.calls.destroy(), this.#lanes.mirror.destroy()]);
  }

  #sendOnce(request: ApiRequest, receiver: Receiver): Promise<void> {
    const { method = 'GET', path, body, timeoutMs = 30_000, signal, lane = 'calls' } = request;
    const { origin, prefix, headers } = this.#route;
    const options = {
      origin,
      method,
      path: prefix + path,
      headers: headers.concat('content-type', contentTypeOf(request)),
      body: body === undefined ? undefined : JSON.stringify(body),
      headersTimeout: timeoutMs,
      bodyTimeout: timeoutMs,
    };
    return exchange(this.#lanes[lane], options, receiver, signal);
  }

  #renew(): Promise<void> {
    this.#loadedAt = this.#now();
    // If they cannot be read just now, the old ones stay, and the server's 401 tells the caller.
    return (this.#renewal ??= within<Credentials | undefined>(RENEWAL_PATIENCE_MS, this.#load(), () => undefined)
      .then((credentials) => credentials && this.#use(credentials))
      .catch(() => undefined)
      .finally(() => (this.#renewal = undefined)));
  }

  #use(fresh: Credentials): void {
    // A kubeconfig that has come to point at another cluster must not move berth there.
    if (fresh.server !== this.server) return;
    if (!isDeepStrictEqual(fresh.tls, this.#credentials.tls)) {
      Promise.all([this.#lanes.calls.close(), this.#lanes.mirror.close()]).catch(() => undefined);
      this.#lanes = lanesFor(fresh);
    }
    this.#credentials = fresh;
    this.#route = routeFor(fresh);
  }
}

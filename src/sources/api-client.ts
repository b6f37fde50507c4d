import { isDeepStrictEqual } from 'node:util';
import { type Dispatcher, Pool, ProxyAgent } from 'undici';
import { InputError, messageOf } from '../model/errors.ts';
import { isObject } from '../model/field.ts';
import type { Credentials } from './credentials.ts';

/** One for each watch, and the rest for binds. */
const CONNECTIONS = 64;
const CONNECT_TIMEOUT_MS = 5000;
const CREDENTIALS_LAST_MS = 60_000;

/** The API server answered, with a refusal. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly retryAfterMs = 0,
  ) {
    super(message);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

export interface ApiRequest {
  readonly method?: 'GET' | 'POST' | 'PATCH';
  readonly path: string;
  readonly body?: unknown;
  /** The longest silence, before the answer or within it. */
  readonly timeoutMs?: number;
  readonly signal?: AbortSignal;
}

function dispatcherFor({ server, proxy, tls }: Credentials): Dispatcher {
  const connect = { ...tls, timeout: CONNECT_TIMEOUT_MS };
  return proxy
    ? new ProxyAgent({ uri: proxy, requestTls: connect, connections: CONNECTIONS })
    : new Pool(new URL(server).origin, { connect, connections: CONNECTIONS, keepAliveTimeout: 30_000 });
}

async function refusalOf({ statusCode, headers, body }: Dispatcher.ResponseData): Promise<ApiError> {
  const status: unknown = await body.json().catch(() => undefined);
  const message = isObject(status) && typeof status.message === 'string' ? status.message : `status ${statusCode}`;
  return new ApiError(statusCode, message, Math.min(60, Number(headers['retry-after']) || 0) * 1000);
}

/** Calls the API server over one pool, and renews its credentials every minute and when they are refused. */
export class ApiClient {
  readonly #load: () => Promise<Credentials>;
  readonly #now: () => number;
  #credentials: Credentials;
  #dispatcher: Dispatcher;
  #loadedAt: number;
  #renewal: Promise<void> | undefined;

  private constructor(credentials: Credentials, load: () => Promise<Credentials>, now: () => number) {
    this.#load = load;
    this.#now = now;
    this.#credentials = credentials;
    this.#dispatcher = dispatcherFor(credentials);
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
      throw new InputError(`cannot reach the API server at ${client.server} (${messageOf(error)}); ${advice}`, {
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
    return (await this.open(request)).json();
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

  /** The body of a successful answer. Throws an ApiError for any other. */
  async open(request: ApiRequest): Promise<Dispatcher.ResponseData['body']> {
    if (this.#now() - this.#loadedAt > CREDENTIALS_LAST_MS) void this.#renew();
    let response = await this.#send(request);
    if (response.statusCode === 401) {
      await Promise.all([response.body.dump(), this.#renew()]);
      response = await this.#send(request);
    }
    if (response.statusCode >= 300) throw await refusalOf(response);
    return response.body;
  }

  close(): Promise<void> {
    return this.#dispatcher.destroy();
  }

  #send({ method = 'GET', path, body, timeoutMs = 30_000, signal }: ApiRequest): Promise<Dispatcher.ResponseData> {
    const { origin, pathname } = new URL(this.server);
    const type = method === 'PATCH' ? 'application/merge-patch+json' : 'application/json';
    return this.#dispatcher.request({
      origin,
      method,
      path: pathname.replace(/\/$/, '') + path,
      headers: {
        ...this.#credentials.headers,
        accept: 'application/json',
        'content-type': type,
        'user-agent': 'berth',
      },
      body: body === undefined ? undefined : JSON.stringify(body),
      headersTimeout: timeoutMs,
      bodyTimeout: timeoutMs,
      signal,
    });
  }

  #renew(): Promise<void> {
    this.#loadedAt = this.#now();
    // If they cannot be read just now, the old ones stay, and the server's 401 tells the caller.
    return (this.#renewal ??= this.#load()
      .then((credentials) => this.#use(credentials))
      .catch(() => undefined)
      .finally(() => (this.#renewal = undefined)));
  }

  #use(fresh: Credentials): void {
    // A kubeconfig that has come to point at another cluster must not move berth there.
    if (fresh.server !== this.server) return;
    if (!isDeepStrictEqual(fresh.tls, this.#credentials.tls)) {
      this.#dispatcher.close().catch(() => undefined);
      this.#dispatcher = dispatcherFor(fresh);
    }
    this.#credentials = fresh;
  }
}

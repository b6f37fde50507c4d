import { createInterface } from 'node:readline';
import { isDeepStrictEqual, promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import type Undici from 'undici';
import type { Dispatcher } from 'undici';
import { InputError, messageOf } from '../../util/errors.ts';
import { isObject } from '../../util/field.ts';
import { loadUndici } from '../../util/network.ts';
import { pause, within } from '../../util/timers.ts';
import { BERTH_MANAGER } from '../model/managed-fields.ts';
import { ApiError, hasStatus } from './api-error.ts';
import { type Credentials, credentialsSource } from './credentials.ts';
import type { ClusterChoice } from './kubeconfig.ts';

export const CONNECTIONS = 48;
const CONNECT_TIMEOUT_MS = 5000;
/** After this much silence the kernel probes a connection, and so notices a peer that is gone. */
const TCP_KEEP_ALIVE_MS = 10_000;
const MOST_THROTTLED_TRIES = 10;
const CREDENTIALS_LAST_MS = 60_000;
/** A credential plugin can hang. */
const RENEWAL_PATIENCE_MS = 30_000;

export interface ApiRequest {
  readonly method?: 'GET' | 'POST' | 'PATCH';
  readonly path: string;
  /** For PATCH, an array is a JSON patch and anything else a merge patch. */
  readonly body?: unknown;
  /** These two take the place of the usual headers. */
  readonly contentType?: string;
  readonly accept?: string;
  /** The longest silence, before the answer or within it. */
  readonly timeoutMs?: number;
  /** Another limit for silence within the answer; 0 for none. */
  readonly bodyTimeoutMs?: number;
  readonly signal?: AbortSignal;
  /** Lists and watches have connections of their own, so that they never queue behind a burst of slow binds. */
  readonly lane?: keyof Lanes;
  /** Called when a connection is ready and the body is about to be written. If it throws, nothing is sent. */
  readonly beforeWrite?: () => void;
}

interface Lanes {
  readonly calls: Dispatcher;
  readonly informers: Dispatcher;
}

function dispatcherFor({ server, proxy, tls }: Credentials, { Pool, ProxyAgent }: typeof Undici): Dispatcher {
  const connect = { ...tls, timeout: CONNECT_TIMEOUT_MS, keepAliveInitialDelay: TCP_KEEP_ALIVE_MS };
  return proxy
    ? new ProxyAgent({ uri: proxy, requestTls: connect, connections: CONNECTIONS })
    : new Pool(new URL(server).origin, { connect, connections: CONNECTIONS, keepAliveTimeout: 30_000 });
}

function lanesFor(credentials: Credentials, undici: typeof Undici): Lanes {
  return { calls: dispatcherFor(credentials, undici), informers: dispatcherFor(credentials, undici) };
}

function contentTypeOf({ method, body }: ApiRequest): string {
  if (method !== 'PATCH') return 'application/json';
  return Array.isArray(body) ? 'application/json-patch+json' : 'application/merge-patch+json';
}

/** undici reads an iterable only once it has a connection to write it to. */
function* bodyWhenWritten(bytes: Buffer, beforeWrite: () => void): Generator<Buffer> {
  beforeWrite();
  yield bytes;
}

async function errorFrom(
  { statusCode, headers, body }: Dispatcher.ResponseData,
  { isWithheld }: Credentials,
): Promise<ApiError> {
  const status = await body.json().catch(() => undefined);
  const message = isObject(status) && typeof status.message === 'string' ? status.message : `status ${statusCode}`;
  return new ApiError(statusCode, message, Math.min(60, Number(headers['retry-after']) || 0) * 1000, isWithheld);
}

/** Calls the API server over pooled connections, and renews its credentials every minute, when they expire and when they are refused. */
export class ApiClient {
  readonly #load: (refused?: boolean) => Promise<Credentials>;
  readonly #now: () => number;
  readonly #undici: typeof Undici;
  #credentials: Credentials;
  #lanes: Lanes;
  #loadedAt: number;
  #renewal: Promise<void> | undefined;

  private constructor(
    undici: typeof Undici,
    credentials: Credentials,
    load: (refused?: boolean) => Promise<Credentials>,
    now: () => number,
  ) {
    this.#undici = undici;
    this.#load = load;
    this.#now = now;
    this.#credentials = credentials;
    this.#lanes = lanesFor(credentials, undici);
    this.#loadedAt = now();
  }

  /** Throws an InputError if the server cannot be reached. */
  static async connect(load: (refused?: boolean) => Promise<Credentials>, now: () => number): Promise<ApiClient> {
    const client = new ApiClient(await loadUndici(), await load(), load, now);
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
    return (await this.#request(request)).body.json();
  }

  /** Asks for gzip, and waits as long as a 429 says before it tries again. */
  async list(request: ApiRequest): Promise<unknown> {
    for (let tries = 1; ; tries++) {
      try {
        const { headers, body } = await this.#request(request, { 'accept-encoding': 'gzip' });
        const bytes = Buffer.from(await body.arrayBuffer());
        // The API server compresses only large answers.
        return JSON.parse(String(headers['content-encoding'] === 'gzip' ? await promisify(gunzip)(bytes) : bytes));
      } catch (error) {
        if (!hasStatus(error, 429) || tries >= MOST_THROTTLED_TRIES) throw error;
        await pause(error.retryAfterMs || 1000, request.signal);
      }
    }
  }

  /** Resolves when the watch is open, with one line for each event. Abort the request to leave early. */
  async watch(request: ApiRequest): Promise<AsyncIterable<string>> {
    const { body } = await this.#request(request);
    const lines = createInterface({ input: body });
    // An abort after the reader has left would otherwise be an unhandled error.
    lines.on('error', () => undefined);
    return lines[Symbol.asyncIterator]();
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

  /** A write is made once its status says so, whatever becomes of the answer's body. */
  async write(request: ApiRequest): Promise<void> {
    (await this.#request(request)).body.on('error', () => undefined).resume();
  }

  async close(): Promise<void> {
    await Promise.all([this.#lanes.calls.destroy(), this.#lanes.informers.destroy()]);
  }

  /** Throws an ApiError for an error status. */
  async #request(request: ApiRequest, extraHeaders = {}): Promise<Dispatcher.ResponseData> {
    const { expiresAt = Infinity } = this.#credentials;
    if (this.#loadedAt < expiresAt && this.#now() >= expiresAt) await this.#renew(false);
    else if (this.#now() - this.#loadedAt > CREDENTIALS_LAST_MS) void this.#renew(false);
    let response = await this.#send(request, extraHeaders);
    if (response.statusCode === 401) {
      await Promise.all([response.body.dump(), this.#renew(true)]);
      response = await this.#send(request, extraHeaders);
    }
    if (response.statusCode >= 300) throw await errorFrom(response, this.#credentials);
    return response;
  }

  #send(request: ApiRequest, extraHeaders: object): Promise<Dispatcher.ResponseData> {
    const { method = 'GET', path, body, timeoutMs = 30_000, signal, lane = 'calls', beforeWrite } = request;
    const { origin, pathname } = new URL(this.server);
    const bytes = body === undefined ? undefined : Buffer.from(JSON.stringify(body));
    return this.#lanes[lane].request({
      origin,
      method,
      path: pathname.replace(/\/$/, '') + path,
      headers: {
        ...this.#credentials.headers,
        accept: request.accept ?? 'application/json',
        'user-agent': BERTH_MANAGER,
        ...(bytes && {
          'content-type': request.contentType ?? contentTypeOf(request),
          'content-length': String(bytes.length),
        }),
        ...extraHeaders,
      },
      // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- undici documents iterables, but its types lack them
      body: bytes && beforeWrite ? (bodyWhenWritten(bytes, beforeWrite) as unknown as Buffer) : bytes,
      headersTimeout: timeoutMs,
      bodyTimeout: request.bodyTimeoutMs ?? timeoutMs,
      signal,
    });
  }

  #renew(refused: boolean): Promise<void> {
    this.#loadedAt = this.#now();
    // If they cannot be read just now, the old ones stay, and the server's 401 tells the caller.
    return (this.#renewal ??= within<Credentials | undefined>(RENEWAL_PATIENCE_MS, this.#load(refused), () => undefined)
      .then((credentials) => credentials && this.#use(credentials))
      .catch(() => undefined)
      .finally(() => (this.#renewal = undefined)));
  }

  #use(fresh: Credentials): void {
    // A kubeconfig that has come to point at another cluster must not move berth there.
    if (fresh.server !== this.server) return;
    if (!isDeepStrictEqual(fresh.tls, this.#credentials.tls)) {
      Promise.all([this.#lanes.calls.close(), this.#lanes.informers.close()]).catch(() => undefined);
      this.#lanes = lanesFor(fresh, this.#undici);
    }
    this.#credentials = fresh;
  }
}

export async function withApi<T>(choice: ClusterChoice, use: (api: ApiClient) => Promise<T>): Promise<T> {
  const api = await ApiClient.connect(credentialsSource(choice, Date.now), Date.now);
  try {
    return await use(api);
  } finally {
    await api.close();
  }
}

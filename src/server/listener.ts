import { createServer } from 'node:http';
import { Server as HttpsServer, createServer as createHttpsServer } from 'node:https';
import { BlockList, isIP } from 'node:net';
import type { TlsOptions } from 'node:tls';
import Fastify, { type FastifyInstance } from 'fastify';
import { InputError, codeOf, messageOf } from '../util/errors.ts';
import { within } from '../util/timers.ts';
import { FastPath } from './fast-path.ts';
import { addVerbs } from './routes.ts';
import type { Endpoints } from './verbs.ts';

/** Go's client keeps a connection for 90 s. The server must not be the one to close it. */
const KEEP_ALIVE_MS = 120_000;
const REQUEST_TIMEOUT_MS = 60_000;

export interface Address {
  readonly host: string;
  readonly port: number;
}

export function isLoopback(host: string): boolean {
  const loopback = new BlockList();
  loopback.addSubnet('127.0.0.0', 8);
  loopback.addAddress('::1', 'ipv6');
  return host === 'localhost' || (isIP(host) !== 0 && loopback.check(host, isIP(host) === 6 ? 'ipv6' : 'ipv4'));
}

/** One port. Routes are added to `app` before it listens. */
export class Listener {
  readonly app: FastifyInstance;
  #fastPath: FastPath | undefined;

  constructor(tls?: TlsOptions) {
    const timeouts = { keepAliveTimeout: KEEP_ALIVE_MS, requestTimeout: REQUEST_TIMEOUT_MS };
    this.app = Fastify({
      serverFactory: (handler) =>
        tls ? createHttpsServer({ ...tls, ...timeouts }, handler) : createServer(timeouts, handler),
      // While stopping, a bind that is already on its way is still served.
      return503OnClosing: false,
      forceCloseConnections: false,
    });
  }

  serveVerbs(endpoints: Endpoints): void {
    addVerbs(this.app, endpoints);
    if (!(this.app.server instanceof HttpsServer)) this.#fastPath = new FastPath(this.app.server, endpoints);
  }

  renewTls(tls: TlsOptions): void {
    if (this.app.server instanceof HttpsServer) this.app.server.setSecureContext(tls);
  }

  /** Returns the URL. `flag` is the one that chooses the port. */
  async listen({ host, port }: Address, flag: string): Promise<string> {
    const { app } = this;
    try {
      await app.listen({ host, port });
    } catch (error) {
      if (codeOf(error) === 'EADDRINUSE') {
        throw new InputError(`port ${port} on ${host} is in use; stop what uses it or choose another with ${flag}`);
      }
      throw new InputError(`cannot listen on ${host}:${port} (${messageOf(error)}); choose another address`, {
        cause: error,
      });
    }
    const scheme = app.server instanceof HttpsServer ? 'https' : 'http';
    const bound = app.server.address();
    return `${scheme}://${isIP(host) === 6 ? `[${host}]` : host}:${typeof bound === 'object' && bound ? bound.port : port}`;
  }

  /** Stops listening, and lets the calls in flight finish. */
  async drain(patienceMs: number): Promise<void> {
    const holders = [this.app.server, this.#fastPath];
    const sweep = setInterval(() => {
      for (const holder of holders) holder?.closeIdleConnections();
    }, 20);
    await within(patienceMs, this.app.close(), () => undefined);
    clearInterval(sweep);
    for (const holder of holders) holder?.closeAllConnections();
  }
}

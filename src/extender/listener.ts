import { createServer } from 'node:http';
import { Server as HttpsServer, createServer as createHttpsServer } from 'node:https';
import { BlockList, isIP } from 'node:net';
import type { TlsOptions } from 'node:tls';
import Fastify, { type FastifyInstance } from 'fastify';
import { InputError, codeOf, messageOf } from '../model/errors.ts';
import { within } from '../sources/timers.ts';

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

export function createApp(tls?: TlsOptions): FastifyInstance {
  const timeouts = { keepAliveTimeout: KEEP_ALIVE_MS, requestTimeout: REQUEST_TIMEOUT_MS };
  return Fastify({
    serverFactory: (handler) =>
      tls ? createHttpsServer({ ...tls, ...timeouts }, handler) : createServer(timeouts, handler),
    // While stopping, a bind that is already on its way is still served.
    return503OnClosing: false,
    forceCloseConnections: false,
  });
}

export function renewTls({ server }: FastifyInstance, tls: TlsOptions): void {
  if (server instanceof HttpsServer) server.setSecureContext(tls);
}

/** Returns the URL. `flag` is the one that chooses the port. */
export async function listen(app: FastifyInstance, { host, port }: Address, flag: string): Promise<string> {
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
export async function drain(app: FastifyInstance, patienceMs: number): Promise<void> {
  const sweep = setInterval(() => app.server.closeIdleConnections(), 20);
  await within(patienceMs, app.close(), () => undefined);
  clearInterval(sweep);
  app.server.closeAllConnections();
}

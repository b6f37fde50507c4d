import type { TlsOptions } from 'node:tls';
import { guard } from './plugins/guard.ts';
import Fastify, { type FastifyInstance } from 'fastify';

/** Go's client keeps a connection for 90 s. The server must not be the one to close it. */
const KEEP_ALIVE_MS = 120_000;
const REQUEST_TIMEOUT_MS = 60_000;
/** This and the wait for unsettled Bindings stay within Kubernetes' default grace period. */
const CLOSE_PATIENCE_MS = 10_000;

/** An app with no routes yet. When it closes, calls in flight may finish. */
export function newApp(allowedHosts: readonly string[], tls?: TlsOptions): FastifyInstance {
  const app = Fastify({
    https: tls ?? null,
    keepAliveTimeout: KEEP_ALIVE_MS,
    requestTimeout: REQUEST_TIMEOUT_MS,
    // While stopping, a bind that is already on its way is still served.
    return503OnClosing: false,
  });
  guard(app, { allowedHosts, hasTls: tls !== undefined });
  app.addHook('preClose', (done) => {
    const { server } = app;
    // A connection stays open after its call, and would keep the server from closing.
    const sweep = setInterval(() => server.closeIdleConnections(), 20).unref();
    setTimeout(() => server.closeAllConnections(), CLOSE_PATIENCE_MS).unref();
    server.once('close', () => clearInterval(sweep));
    done();
  });
  return app;
}

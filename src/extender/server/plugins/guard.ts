// Keeps web pages out. Any page can make a browser call loopback, as when a port-forward is open.
import { isIP } from 'node:net';
import type { FastifyInstance } from 'fastify';
import { InputError } from '../../../util/errors.ts';
import { quote } from '../../../util/text.ts';
import { isLoopback } from '../address.ts';

export interface GuardOptions {
  /** Names by which a loopback listener may be called, besides localhost and addresses. */
  readonly allowedHosts: readonly string[];
  readonly hasTls: boolean;
}

/** Adds the checks to every route of the app. */
export function guard(app: FastifyInstance, { allowedHosts, hasTls }: GuardOptions): void {
  const names = new Set(['localhost', ...allowedHosts.map((name) => name.toLowerCase())]);
  // With TLS, the certificate already fails for a name that is not berth's.
  let checksHost = !hasTls;
  app.addHook('onListen', (done) => {
    checksHost &&= app.addresses().every((each) => typeof each !== 'string' && isLoopback(each.address));
    done();
  });
  app.addHook('onRequest', ({ hostname, method, headers: { host, origin } }, reply, done) => {
    // By DNS rebinding a page can point its own name at loopback. It cannot take an address or localhost for its name.
    if (checksHost && !isIP(hostname.replace(/^\[(.*)\]$/, '$1')) && !names.has(hostname.toLowerCase())) {
      const advice = 'call localhost or an address, or allow the name with --allowed-host';
      return void reply.code(403).send({ Error: `berth does not answer to the name ${quote(hostname)}; ${advice}` });
    }
    const isForeign = method === 'POST' && origin !== undefined && !origin.endsWith(`://${host}`);
    done(isForeign ? new InputError('calls from other web pages are not accepted') : undefined);
  });
}

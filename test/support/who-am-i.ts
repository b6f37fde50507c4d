// A server that says who a client is, from its certificate, token and impersonation headers. Its cluster is empty.
import { once } from 'node:events';
import type { IncomingMessage, RequestListener } from 'node:http';
import { createServer as createPlainServer } from 'node:http';
import { type ServerOptions, createServer } from 'node:https';
import { TLSSocket } from 'node:tls';
import type { JsonObject } from '../../src/util/field.ts';
import { freePort } from './processes.ts';

/** What `kubectl get pods` asks first. */
const DISCOVERY: Readonly<Record<string, JsonObject>> = {
  '/api': { kind: 'APIVersions', versions: ['v1'] },
  '/apis': { kind: 'APIGroupList', groups: [] },
  '/api/v1': { groupVersion: 'v1', resources: [{ name: 'pods', kind: 'Pod', namespaced: true, verbs: ['list'] }] },
};
const EMPTY_LIST = { apiVersion: 'v1', kind: 'PodList', metadata: { resourceVersion: '1' }, items: [] };

function userOf({ socket, headers, headersDistinct }: IncomingMessage, token: string): JsonObject | undefined {
  const certified = socket instanceof TLSSocket && socket.authorized && socket.getPeerCertificate().subject?.CN;
  const own = certified || (headers.authorization === `Bearer ${token}` && 'admin');
  if (!own) return undefined;
  const values = (name: string): string[] =>
    (headersDistinct[`impersonate-${name}`] ?? []).map((value) => Buffer.from(value, 'latin1').toString());
  const extra = Object.keys(headers)
    .flatMap((name) => /^impersonate-extra-(.*)/.exec(name)?.[1] ?? [])
    .map((key) => [decodeURIComponent(key), values(`extra-${key}`)] as const);
  return {
    username: values('user')[0] ?? own,
    uid: values('uid')[0],
    groups: [...values('group'), 'system:authenticated'],
    extra: Object.fromEntries(extra),
  };
}

export interface WhoAmI {
  readonly url: string;
  /** The Authorization header of each request. */
  readonly authorizations: readonly (string | undefined)[];
  stop(): void;
}

/** `token` is that of the user admin. Without `tls` it speaks plain HTTP. */
export async function startWhoAmI(token: string, tls?: ServerOptions): Promise<WhoAmI> {
  const authorizations: (string | undefined)[] = [];
  const listener: RequestListener = (request, response) => {
    const userInfo = userOf(request, token);
    const path = request.url?.split('?')[0] ?? '';
    const answer = request.method === 'POST' ? { status: { userInfo } } : (DISCOVERY[path] ?? EMPTY_LIST);
    authorizations.push(request.headers.authorization);
    response.writeHead(userInfo ? 200 : 401, { 'content-type': 'application/json' });
    response.end(JSON.stringify(userInfo ? answer : { kind: 'Status', code: 401, message: 'Unauthorized' }));
  };
  const server = tls
    ? createServer({ ...tls, requestCert: true, rejectUnauthorized: false }, listener)
    : createPlainServer(listener);
  const port = await freePort();
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return {
    url: `${tls ? 'https' : 'http'}://127.0.0.1:${port}`,
    authorizations,
    stop: () => server.close().closeAllConnections(),
  };
}

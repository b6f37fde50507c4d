// From a kubeconfig's cluster and user to TLS options and headers. Impersonation, plugins and proxies are berth's own
// work, as client-node differs from kubectl in those.
import type { ConnectionOptions } from 'node:tls';
import { clientConfigOf, inClusterConfig, settingsOf } from './client-config.ts';
import { type ExecCredential, invocationOf, pluginRunner } from './exec-plugin.ts';
import { type ClusterChoice, type KubeconfigEntry, findContext } from './kubeconfig.ts';
import { proxyFor } from './proxy.ts';

export type { ClusterChoice };

export interface Credentials {
  readonly server: string;
  readonly proxy: string | undefined;
  /** The context's namespace. */
  readonly namespace: string;
  readonly tls: Pick<
    ConnectionOptions,
    'ca' | 'cert' | 'key' | 'rejectUnauthorized' | 'servername' | 'allowPartialTrustChain'
  >;
  readonly headers: Readonly<Record<string, string | string[]>>;
  readonly expiresAt?: number;
  /** The user has credentials, and they are not sent because the server is plain HTTP. */
  readonly isWithheld?: boolean;
}

function serverOf(server: KubeconfigEntry): string {
  const url = server.text.includes('://') ? server.text : `http://${server.text}`;
  return URL.canParse(url) && /^https?:/i.test(url)
    ? url.replace(/\/$/, '')
    : server.fail('expected an http or https URL');
}

function impersonationOf(user: KubeconfigEntry): Credentials['headers'] {
  // Node writes a header as Latin-1, and the API server reads it as UTF-8.
  const values = (...entries: readonly KubeconfigEntry[]): string[] =>
    entries.map(({ text }) => Buffer.from(text).toString('latin1')).filter(Boolean);
  const extra = user.at('as-user-extra');
  const headers = Object.entries({
    'Impersonate-User': values(user.at('as')),
    'Impersonate-Uid': values(user.at('as-uid')),
    'Impersonate-Group': values(...user.items('as-groups')),
    ...Object.fromEntries(
      extra.keys().map((key) => {
        const escaped = encodeURIComponent(key).replaceAll('(', '%28').replaceAll(')', '%29');
        return [`Impersonate-Extra-${escaped}`, values(...extra.items(key))];
      }),
    ),
  }).filter(([, each]) => each.length > 0);
  if (headers.length > 0 && !user.at('as').text)
    user.at('as').fail('is required with as-uid, as-groups or as-user-extra');
  return Object.fromEntries(headers);
}

/** Go trusts any certificate that it is given, and OpenSSL only a root. */
const TRUST_AS_GO = { allowPartialTrustChain: true };

async function serviceAccountCredentials(): Promise<Credentials> {
  const config = await inClusterConfig();
  // client-node takes some ports for plain HTTP, and kubectl none.
  config.clusters = config.clusters.map((each) => ({ ...each, server: each.server.replace(/^http:/, 'https:') }));
  const server = config.getCurrentCluster()?.server ?? '';
  const { authorization, ...tls } = await settingsOf(config);
  return {
    server,
    proxy: proxyFor(server, '', process.env),
    namespace: config.getContextObject(config.currentContext)?.namespace?.trim() || 'default',
    tls: { ...tls, ...TRUST_AS_GO },
    headers: authorization ? { Authorization: authorization } : {},
  };
}

/** Each call reads the files afresh, and so picks up a rotated token or certificate. `refused` follows a 401. */
export function credentialsSource(
  choice: ClusterChoice,
  now: () => number,
): (refused?: boolean) => Promise<Credentials> {
  const runPlugin = pluginRunner(now);
  return async (refused = false) => {
    const context = await findContext(choice, process.env);
    if (!context) return serviceAccountCredentials();
    const { cluster, user, namespace } = context;
    const server = serverOf(cluster.at('server'));
    const common = {
      server,
      proxy: proxyFor(server, cluster.at('proxy-url').text, process.env),
      namespace: namespace.trim() || 'default',
      headers: impersonationOf(user),
    };
    // As with kubectl, nothing secret is read, run or sent for a server without TLS.
    if (!/^https:/i.test(server))
      return { ...common, tls: {}, isWithheld: user.keys().some((key) => !/^as(?:-|$)|^extensions$/.test(key)) };
    const { authorization: own, ...tls } = await settingsOf(await clientConfigOf(context, server));
    const exec = [user, user.at('auth-provider').at('config')]
      .map((each) => each.at('exec'))
      .find(({ field }) => field.present);
    let issued: ExecCredential = {};
    try {
      if (exec && !own) issued = await runPlugin(invocationOf(exec, cluster, tls.ca), refused);
    } catch (error) {
      // To kubectl, a certificate is enough.
      if (!tls.cert) throw error;
    }
    const authorization = own ?? (issued.token && `Bearer ${issued.token.trim()}`);
    return {
      ...common,
      tls: { ...tls, ...TRUST_AS_GO, cert: tls.cert ?? issued.cert, key: tls.key ?? issued.key },
      headers: { ...(authorization && { Authorization: authorization }), ...common.headers },
      expiresAt: issued.expiresAt,
    };
  };
}

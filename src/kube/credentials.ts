// From a kubeconfig's cluster and user to TLS options and headers.
import type { ConnectionOptions } from 'node:tls';
import { readText } from '../util/text-file.ts';
import { providerToken } from './auth-provider.ts';
import { type ExecCredential, invocationOf, pluginRunner } from './exec-plugin.ts';
import { type ClusterChoice, type Entry, findContext } from './kubeconfig.ts';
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
}

function serverOf(server: Entry): string {
  const url = server.text.includes('://') ? server.text : `http://${server.text}`;
  return URL.canParse(url) && /^https?:/i.test(url)
    ? url.replace(/\/$/, '')
    : server.fail('expected an http or https URL');
}

/** The Authorization header, unless it takes a plugin. */
async function authorizationOf(user: Entry, provider: Entry, now: number): Promise<string | undefined> {
  const [name, password] = [user.at('username').text, user.at('password').text];
  if (name) return `Basic ${Buffer.from(`${name}:${password}`).toString('base64')}`;
  const written = user.at('token').text;
  const file =
    user.at('tokenFile').path || (written ? '' : user.at('token-file').text || provider.at('tokenFile').text);
  const token = file
    ? await readText(file).catch((error: unknown) => written || Promise.reject(error))
    : written || (await providerToken(provider, now));
  return token.trim() ? `Bearer ${token.trim()}` : undefined;
}

function impersonationOf(user: Entry): Credentials['headers'] {
  // Node writes a header as Latin-1, and the API server reads it as UTF-8.
  const values = (...entries: readonly Entry[]): string[] =>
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

/** Each call reads the files afresh, and so picks up a rotated token or certificate. `refused` follows a 401. */
export function credentialsSource(
  choice: ClusterChoice,
  now: () => number,
): (refused?: boolean) => Promise<Credentials> {
  const runPlugin = pluginRunner(now);
  return async (refused = false) => {
    const { cluster, user, namespace } = await findContext(choice, process.env);
    const server = serverOf(cluster.at('server'));
    const [cert, key] = [await user.pem('client-certificate'), await user.pem('client-key')];
    const provider = user.at('auth-provider').at('config');
    const own = await authorizationOf(user, provider, now());
    const exec = [user.at('exec'), provider.at('exec')].find(({ field }) => field.present);
    let issued: ExecCredential = {};
    try {
      if (exec && !own) issued = await runPlugin(await invocationOf(exec, cluster), refused);
    } catch (error) {
      // To kubectl, a certificate is enough.
      if (!cert) throw error;
    }
    const authorization = own ?? (issued.token && `Bearer ${issued.token.trim()}`);
    return {
      server,
      proxy: proxyFor(server, cluster.at('proxy-url').text, process.env),
      namespace: namespace.trim() || 'default',
      tls: {
        ca: await cluster.pem('certificate-authority'),
        // Go trusts any certificate that it is given, and OpenSSL only a root.
        allowPartialTrustChain: true,
        rejectUnauthorized: cluster.at('insecure-skip-tls-verify').field.value !== true,
        servername: cluster.at('tls-server-name').text || undefined,
        cert: cert ?? issued.cert,
        key: key ?? issued.key,
      },
      headers: { ...(authorization && { Authorization: authorization }), ...impersonationOf(user) },
      expiresAt: issued.expiresAt,
    };
  };
}

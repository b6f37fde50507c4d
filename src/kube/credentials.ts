// The only run-time use of @kubernetes/client-node: from a kubeconfig to TLS options and headers.
import { existsSync } from 'node:fs';
import type { RequestOptions } from 'node:https';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import type { KubeConfig } from '@kubernetes/client-node';
import { InputError, messageOf } from '../util/errors.ts';
import { Field } from '../util/field.ts';
import { readText } from '../util/text-file.ts';
import { parseDocuments } from '../util/yaml.ts';

export interface ClusterChoice {
  readonly kubeconfig?: string;
  readonly context?: string;
}

export interface Credentials {
  readonly server: string;
  readonly proxy: string | undefined;
  /** The context's namespace. */
  readonly namespace: string;
  readonly tls: Pick<RequestOptions, 'ca' | 'cert' | 'key' | 'rejectUnauthorized' | 'servername'>;
  readonly headers: Readonly<Record<string, string>>;
}

/** The package's index would load every generated API client too. */
async function emptyConfig(): Promise<KubeConfig> {
  const { KubeConfig: Config } = await import('@kubernetes/client-node/dist/config.js');
  return new Config();
}

async function loadFile(path: string): Promise<KubeConfig> {
  const [document] = parseDocuments(await readText(path), path);
  const config = await emptyConfig();
  try {
    // client-node does not know kubectl's `tokenFile`.
    for (const entry of Field.root(document).at('users').items()) {
      const tokenFile = entry.at('user').at('tokenFile').text();
      if (tokenFile) entry.at('user').object().token = (await readText(resolve(dirname(path), tokenFile))).trim();
    }
    config.loadFromString(JSON.stringify(document ?? {}));
    config.makePathsAbsolute(dirname(path));
    return config;
  } catch (error) {
    throw new InputError(`${path} is not a usable kubeconfig: ${messageOf(error).split('\n')[0]}`, { cause: error });
  }
}

async function findConfig(kubeconfig: string | undefined): Promise<KubeConfig> {
  if (kubeconfig !== undefined) return loadFile(kubeconfig);
  const places = process.env.KUBECONFIG
    ? process.env.KUBECONFIG.split(delimiter)
    : [join(homedir(), '.kube', 'config')];
  const files = await Promise.all(places.filter((path) => existsSync(path)).map(loadFile));
  const config = await emptyConfig();
  if (files.length > 0) {
    // Look-ups take the first entry of a name, so the first file wins, as in kubectl.
    config.loadFromOptions({
      clusters: files.flatMap(({ clusters }) => clusters),
      users: files.flatMap(({ users }) => users),
      contexts: files.flatMap(({ contexts }) => contexts),
      currentContext: files.find(({ currentContext }) => currentContext)?.currentContext,
    });
  } else if (process.env.KUBERNETES_SERVICE_HOST) {
    config.loadFromCluster();
  } else {
    throw new InputError(
      `found no kubeconfig at ${places.join(' or ')}; pass --kubeconfig FILE, or --snapshot FILE for a dump`,
    );
  }
  return config;
}

/** Reads everything afresh, so that calling it again picks up a rotated token or certificate. */
export async function loadCredentials({ kubeconfig, context }: ClusterChoice): Promise<Credentials> {
  const config = await findConfig(kubeconfig);
  if (context !== undefined) config.setCurrentContext(context);
  const cluster = config.getCurrentCluster();
  if (!cluster || !URL.canParse(cluster.server)) {
    const which = config.currentContext
      ? `no cluster for the context "${config.currentContext}"`
      : 'no current context';
    throw new InputError(`the kubeconfig has ${which}; choose one with --context or \`kubectl config use-context\``);
  }
  // client-node refuses plain HTTP, as `kubectl proxy` serves, without this.
  if (cluster.server.startsWith('http:')) Object.assign(cluster, { skipTLSVerify: true });

  const options: RequestOptions = { headers: {} };
  try {
    await config.applyToHTTPSOptions(options);
  } catch (error) {
    throw new InputError(`cannot get credentials: ${messageOf(error).split('\n')[0]}; check that kubectl works`, {
      cause: error,
    });
  }
  const { ca, cert, key, rejectUnauthorized = true, auth } = options;
  const headers = Object.fromEntries(
    Object.entries(options.headers ?? {}).map(([name, value]) => [name, String(value).trim()]),
  );
  if (auth) headers.Authorization = `Basic ${Buffer.from(auth).toString('base64')}`;
  return {
    server: cluster.server,
    proxy: cluster.proxyUrl,
    namespace: config.getContextObject(config.currentContext)?.namespace?.trim() || 'default',
    tls: { ca, cert, key, rejectUnauthorized, servername: cluster.tlsServerName },
    headers,
  };
}

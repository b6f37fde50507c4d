// Has @kubernetes/client-node read one cluster and user: their certificates, tokens, passwords and auth providers.
import { existsSync } from 'node:fs';
import type { RequestOptions } from 'node:https';
import type { KubeConfig, User } from '@kubernetes/client-node';
import { InputError, messageOf } from '../../util/errors.ts';
import { isObject } from '../../util/field.ts';
import { fileError } from '../../util/text-file.ts';
import type { KubeContext, KubeconfigEntry } from './kubeconfig.ts';

/** kubectl has dropped these, and each has an exec plugin in its place. */
const PLUGINS_FOR_PROVIDERS = new Map([
  ['gcp', 'gke-gcloud-auth-plugin'],
  ['azure', 'kubelogin'],
]);

export interface ClientSettings extends Pick<
  RequestOptions,
  'ca' | 'cert' | 'key' | 'rejectUnauthorized' | 'servername'
> {
  readonly authorization?: string;
}

/** It is slow to load, so only a live cluster pays for it. */
async function newKubeConfig(): Promise<KubeConfig> {
  return new (await import('./client-node.ts')).KubeConfig();
}

/** The server and namespace of the pod that berth runs in, with its service account. */
export async function inClusterConfig(): Promise<KubeConfig> {
  const config = await newKubeConfig();
  config.loadFromCluster();
  return config;
}

/** In kubectl's order: a token file that is there, the token, and then the provider. */
function tokenOf(user: KubeconfigEntry): Pick<User, 'token' | 'authProvider'> {
  const [name, provider] = [user.at('auth-provider').at('name').text, user.at('auth-provider').at('config')];
  const [token, preferred] = [user.at('token').text, user.at('tokenFile').path];
  if (token && !existsSync(preferred)) return { token };
  const tokenFile = preferred || user.at('token-file').text || provider.at('tokenFile').text;
  if (tokenFile) return { authProvider: { name: 'tokenFile', config: { tokenFile } } };
  const plugin = PLUGINS_FOR_PROVIDERS.get(name);
  if (plugin) throw new InputError(`the kubeconfig's auth-provider ${name} is no longer supported; use ${plugin}`);
  // client-node would refresh an id-token, which can use up the refresh token that kubectl still needs.
  return { token: provider.at('id-token').text || provider.at('access-token').text };
}

export async function clientConfigOf({ cluster, user }: KubeContext, server: string): Promise<KubeConfig> {
  const config = await newKubeConfig();
  config.loadFromClusterAndUser(
    {
      name: 'cluster',
      server,
      caFile: cluster.at('certificate-authority').path,
      caData: cluster.at('certificate-authority-data').text,
      skipTLSVerify: cluster.at('insecure-skip-tls-verify').field.value === true,
      tlsServerName: cluster.at('tls-server-name').text,
    },
    {
      name: 'user',
      certFile: user.at('client-certificate').path,
      certData: user.at('client-certificate-data').text,
      keyFile: user.at('client-key').path,
      keyData: user.at('client-key-data').text,
      username: user.at('username').text,
      password: user.at('password').text,
      ...tokenOf(user),
    },
  );
  return config;
}

export async function settingsOf(config: KubeConfig): Promise<ClientSettings> {
  const options: RequestOptions = {};
  try {
    await config.applyToHTTPSOptions(options);
  } catch (error) {
    if (isObject(error) && typeof error.path === 'string') throw fileError(error.path, error);
    throw new InputError(`the kubeconfig's auth-provider gave no token: ${messageOf(error).split('\n')[0]}`);
  }
  const { ca, cert, key, rejectUnauthorized, servername, auth, headers } = options;
  const bearer = isObject(headers) && typeof headers.Authorization === 'string' ? headers.Authorization : undefined;
  // A token file often ends in a line break.
  const authorization = auth ? `Basic ${Buffer.from(auth).toString('base64')}` : bearer?.trim();
  return { ca, cert, key, rejectUnauthorized, servername, authorization };
}

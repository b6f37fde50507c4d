// Runs a kubeconfig's credential plugin, by the protocol client.authentication.k8s.io.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { basename } from 'node:path';
import { text } from 'node:stream/consumers';
import { isatty } from 'node:tty';
import { isDeepStrictEqual } from 'node:util';
import { InputError, codeOf, messageOf } from '../../util/errors.ts';
import { Field, type JsonObject } from '../../util/field.ts';
import { parseDocuments } from '../../util/yaml.ts';
import type { ClientSettings } from './client-config.ts';
import type { KubeconfigEntry } from './kubeconfig.ts';

export interface ExecCredential {
  readonly token?: string;
  readonly cert?: string;
  readonly key?: string;
  readonly expiresAt?: number;
}

interface Invocation {
  readonly command: string;
  readonly args: readonly string[];
  readonly env: NodeJS.ProcessEnv;
  readonly interactive: boolean;
  readonly installHint: string;
}

function clusterInfo(cluster: KubeconfigEntry, ca: ClientSettings['ca']): JsonObject {
  const keys = ['server', 'tls-server-name', 'insecure-skip-tls-verify', 'proxy-url', 'disable-compression'];
  const own = cluster.items('extensions').find((each) => each.at('name').text === 'client.authentication.k8s.io/exec');
  return {
    ...Object.fromEntries(keys.map((key) => [key, cluster.at(key).field.value || undefined])),
    'certificate-authority-data': ca?.toString('base64'),
    config: own?.at('extension').field.value ?? null,
  };
}

export function invocationOf(exec: KubeconfigEntry, cluster: KubeconfigEntry, ca: ClientSettings['ca']): Invocation {
  const [command, mode] = [exec.at('command'), exec.at('interactiveMode')];
  const name = command.text || command.fail('is required');
  const interactive = mode.text !== 'Never' && isatty(0);
  if (mode.text === 'Always' && !interactive) mode.fail('the plugin needs a terminal, and standard input is not one');
  const spec = {
    interactive,
    cluster: exec.at('provideClusterInfo').text === 'true' ? clusterInfo(cluster, ca) : undefined,
  };
  return {
    command: name !== basename(name) && existsSync(command.path) ? command.path : name,
    args: exec.items('args').map((arg) => arg.text),
    env: {
      ...Object.fromEntries(exec.items('env').map((each) => [each.at('name').text, each.at('value').text])),
      KUBERNETES_EXEC_INFO: JSON.stringify({ kind: 'ExecCredential', apiVersion: exec.at('apiVersion').text, spec }),
    },
    interactive,
    installHint: exec.at('installHint').text,
  };
}

/** Says nothing of what is wrong with the output, since that would quote a secret. */
function credentialIn(output: string): ExecCredential | undefined {
  try {
    const status = Field.root(parseDocuments(output, '')[0]).at('status');
    const [token, cert, key] = ['token', 'clientCertificateData', 'clientKeyData'].map((name) =>
      status.at(name).text(),
    );
    const expiresAt = Date.parse(status.at('expirationTimestamp').text()) || undefined;
    return token || (cert && key) ? { token, cert, key, expiresAt } : undefined;
  } catch {
    return undefined;
  }
}

async function run({ command, args, env, interactive, installHint }: Invocation): Promise<ExecCredential> {
  const fail = (problem: string): never => {
    throw new InputError(`the credential plugin ${command} ${problem}`);
  };
  // Its standard error is the user's, since that is where it prompts and says why it fails.
  const child = spawn(command, args, {
    env: { ...process.env, ...env },
    stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
  });
  const [output] = await Promise.all([text(child.stdout), once(child, 'close')]).catch((error: unknown) =>
    fail(codeOf(error) === 'ENOENT' ? `is not installed. ${installHint}`.trim() : `cannot be run: ${messageOf(error)}`),
  );
  if (child.exitCode !== 0) fail(`failed with ${child.signalCode ?? `exit code ${child.exitCode}`}`);
  return credentialIn(output) ?? fail('printed no ExecCredential with a token, or with a certificate and its key');
}

/** A plugin may be slow or may prompt, so its credential is kept for as long as it is good. */
export function pluginRunner(now: () => number): (invocation: Invocation, refused: boolean) => Promise<ExecCredential> {
  let kept: { invocation: Invocation; credential: ExecCredential } | undefined;
  return async (invocation, refused) => {
    const expired = now() >= (kept?.credential.expiresAt ?? Infinity);
    if (refused || expired || !isDeepStrictEqual(kept?.invocation, invocation)) kept = undefined;
    kept ??= { invocation, credential: await run(invocation) };
    return kept.credential;
  };
}

// The token of a kubeconfig's `auth-provider`, which came before credential plugins.
import { exec } from 'node:child_process';
import { promisify } from 'node:util';
import { messageOf } from '../util/errors.ts';
import { Field, valueAt } from '../util/field.ts';
import type { Entry } from './kubeconfig.ts';

/** An id-token is never refreshed: that can use up the refresh token, which kubectl still needs. */
export async function providerToken(config: Entry, now: number): Promise<string> {
  const setting = (key: string): string => config.at(key).text;
  const stored = setting('id-token') || setting('access-token');
  const expiresAt = Date.parse(setting('expiry')) || Number(setting('expires-on')) * 1000 || Infinity;
  if (!setting('cmd-path') || (stored && now < expiresAt)) return stored;
  try {
    const { stdout } = await promisify(exec)(`"${setting('cmd-path')}" ${setting('cmd-args')}`);
    // A token-key is written as {.credential.access_token}.
    const path = setting('token-key').match(/[\w-]+/g) ?? [];
    return Field.root(valueAt(JSON.parse(stdout), path))
      .required()
      .text();
  } catch (error) {
    return config.at('cmd-path').fail(`gave no token: ${messageOf(error).split('\n')[0]}`);
  }
}

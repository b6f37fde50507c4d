import { Field } from '../../util/field.ts';
import type { ApiClient } from './api-client.ts';
import { hasStatus } from './api-error.ts';

const TIMEOUT_MS = 10_000;

/** The release that the API server behaves as. Undefined if it does not say. */
export async function serverVersion(api: Pick<ApiClient, 'list'>, signal?: AbortSignal): Promise<string | undefined> {
  try {
    const info = Field.root(await api.list({ path: '/version', timeoutMs: TIMEOUT_MS, signal }));
    const [version, minor] = /^v1\.(\d{1,3})\.\d{1,3}/.exec(info.at('gitVersion').text()) ?? [];
    const emulated = /^\d{1,3}/.exec(info.at('emulationMinor').text())?.[0] ?? minor;
    return emulated === minor ? version : `v1.${emulated}`;
  } catch (error) {
    if (hasStatus(error, 403, 404)) return undefined;
    throw error;
  }
}

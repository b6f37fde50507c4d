// Follows the cluster's release, which can change while berth runs.
import { messageOf } from '../../util/errors.ts';
import type { Runtime } from '../../util/telemetry/runtime.ts';
import { DEFAULT_RELEASE } from '../model/release.ts';
import type { ApiClient } from './api-client.ts';
import { hasStatus } from './api-error.ts';
import { serverVersion } from './server-version.ts';

const ASK_EVERY_MS = 300_000;
const RETRY_MS = 1000;

/** Calls `onRelease` with the first answer, and with each that differs. Runs until `signal` aborts. */
export async function followRelease(
  api: Pick<ApiClient, 'list'>,
  onRelease: (version: string) => void,
  { log, pause }: Runtime,
  signal: AbortSignal,
): Promise<void> {
  let [known, problem] = ['', ''];
  while (!signal.aborted) {
    try {
      const version = (await serverVersion(api, signal)) ?? (known || DEFAULT_RELEASE);
      if (version !== known) onRelease((known = version));
    } catch (error) {
      // The watches go on to say what is wrong with the credentials.
      if (known === '' && hasStatus(error, 401)) onRelease((known = DEFAULT_RELEASE));
      else if (!signal.aborted && problem !== messageOf(error))
        log.warn(`cannot read the API server's version: ${(problem = messageOf(error))}`);
    }
    await pause(known === '' ? RETRY_MS : ASK_EVERY_MS, signal);
  }
}

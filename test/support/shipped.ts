// What every way of shipping berth must be able to do, wherever its files are.
import { request } from 'undici';
import { node, pod } from './objects.ts';
import type { Child } from './processes.ts';

/** A cluster in which only the node `large` has room for the pod that `trial` offers. */
export const TRIAL_SNAPSHOT = { apiVersion: 'v1', kind: 'List', items: [node('small', { cpu: '1' }), node('large')] };

export const TRIAL_PASSED = { filter: { NodeNames: ['large'] }, page: 200 };

/** Calls filter and loads the page, which needs a file besides the server's own code. */
export async function trial(server: Child, port: number): Promise<{ filter: unknown; page: number }> {
  const status = async (path: string): Promise<number> => {
    const { statusCode, body } = await request(`http://127.0.0.1:${port}${path}`);
    await body.dump();
    return statusCode;
  };
  await server.untilUp('berth', async () => (await status('/readyz')) === 200);
  const call = { Pod: pod('web', { cpu: '2', metadata: { uid: 'web' } }), NodeNames: ['small', 'large'] };
  const { body } = await request(`http://127.0.0.1:${port}/filter`, { method: 'POST', body: JSON.stringify(call) });
  return { filter: await body.json(), page: await status('/ui') };
}

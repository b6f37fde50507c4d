import { type ServerResponse, createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { request } from 'undici';
import { BerthServer } from '../test/support/berth.ts';
import { type ControlPlane, trustingAgent } from '../test/support/control-plane.ts';
import { freePort, until } from '../test/support/processes.ts';
import { Timer, summary } from './decisions.ts';

const EXPIRED = `${JSON.stringify({ type: 'ERROR', object: { code: 410, message: 'too old resource version' } })}\n`;

/** Times decisions while berth lists every pod again, through a front that can expire its watch. */
export async function duringRelist(plane: ControlPlane, nodeCount: number): Promise<void> {
  let expiring = false;
  let podWatch: ServerResponse | undefined;
  const front = createServer(({ url = '' }, response) => {
    if (url.startsWith('/api/v1/pods?watch')) {
      if (expiring) return void response.end(EXPIRED);
      podWatch = response;
    } else if (url.startsWith('/api/v1/pods?')) {
      expiring = false;
    }
    request(plane.url + url, { dispatcher: trustingAgent, headers: { authorization: `Bearer ${plane.token}` } }).then(
      ({ statusCode, body }) =>
        body
          .on('error', () => response.destroy())
          .pipe(response.writeHead(statusCode))
          .flushHeaders(),
      () => response.destroy(),
    );
  });
  const port = await freePort();
  front.listen(port, '127.0.0.1');
  const server = await BerthServer.start([
    '--kubeconfig',
    plane.kubeconfigFor({}, `http://127.0.0.1:${port}`),
    '--mode',
    'decide',
  ]);
  const timer = new Timer(server.url);
  await timer.during(sleep(2000), nodeCount);

  expiring = true;
  podWatch?.destroy();
  podWatch = undefined;
  const start = performance.now();
  const samples = await timer.during(
    until('the relist', () => podWatch, 120),
    nodeCount,
  );
  console.log(`during a relist of ${((performance.now() - start) / 1000).toFixed(1)} s: ${summary(samples)}`);
  await server.stop();
  front.close().closeAllConnections();
}

// Stands between kube-scheduler and berth, so that a test can act at an exact point of an attempt.
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';
import type { BerthClient } from './berth-client.ts';
import { freePort } from './processes.ts';

export interface VerbGate {
  readonly url: string;
  /** Keeps the next call of the verb back until `act` is done, and resolves with berth's answer to it. */
  before(verb: string, act: () => Promise<unknown>): Promise<string>;
}

/** It stops when the test ends. */
export async function startVerbGate(berth: BerthClient): Promise<VerbGate> {
  type Forward = () => Promise<{ status: number; text: string }>;
  const hooks = new Map<string, (forward: Forward) => ReturnType<Forward>>();
  const server = createServer((incoming, response) => {
    const path = incoming.url ?? '';
    const hook = hooks.get(path) ?? ((forward: Forward) => forward());
    hooks.delete(path);
    buffer(incoming)
      .then((body) => hook(() => berth.send(path, body)))
      .then(({ status, text }) => response.writeHead(status).end(text))
      .catch(() => response.destroy());
  });
  const port = await freePort();
  await new Promise<void>((resolve) => server.listen(port, '127.0.0.1', resolve));
  onTestFinished(() => server.close().closeAllConnections());
  return {
    url: `http://127.0.0.1:${port}`,
    before: (verb, act) =>
      new Promise((resolve, reject) =>
        hooks.set(`/${verb}`, (forward) => {
          const answer = act().then(forward);
          answer.then(({ text }) => resolve(text), reject);
          return answer;
        }),
      ),
  };
}

import { once } from 'node:events';
import { type RequestListener, createServer } from 'node:http';
import * as fc from 'fast-check';
import { Pool } from 'undici';
import { expect, onTestFinished, test } from 'vitest';
import { type Receiver, exchange } from '../../../src/kube/exchange.ts';
import { LineReader } from '../../../src/kube/lines.ts';
import { freePort, until } from '../../support/processes.ts';

/** Over one connection. */
async function clientOf(listener: RequestListener) {
  const port = await freePort();
  const server = createServer(listener).listen(port, '127.0.0.1');
  await once(server, 'listening');
  const pool = new Pool(`http://127.0.0.1:${port}`, { connections: 1 });
  onTestFinished(() => pool.destroy().then(() => server.close().closeAllConnections()));
  return (path: string, receiver: Receiver = {}, signal?: AbortSignal) =>
    exchange(pool, { method: 'GET', path }, receiver, signal);
}

test('a refusal has its status and message, even if its body is cut, and never reaches the receiver', async () => {
  const get = await clientOf(({ url }, response) => {
    response.writeHead(429, { 'retry-after': '2' });
    if (url === '/whole') response.end('{"message":"slow down"}');
    else response.write('{"mess', () => response.destroy());
  });
  const receiver = { onOpen: () => expect.unreachable(), onData: () => expect.unreachable() };
  await expect(get('/whole', receiver)).rejects.toMatchObject({
    status: 429,
    message: 'slow down',
    retryAfterMs: 2000,
  });
  await expect(get('/cut', receiver)).rejects.toMatchObject({ status: 429, message: 'status 429' });
});

test('a success whose body is cut fails only for a receiver that reads the body', async () => {
  const get = await clientOf((_request, response) => response.writeHead(201).write('{"ki', () => response.destroy()));
  await expect(get('/binding')).resolves.toBeUndefined();
  await expect(get('/list', { onData: () => {} })).rejects.toMatchObject({ code: 'UND_ERR_SOCKET' });
});

test('what the receiver throws ends the request, and frees its connection', async () => {
  const get = await clientOf(({ url }, response) => (url === '/endless' ? response.write('x') : response.end()));
  const problem = new Error('unreadable');
  const onData = () => {
    throw problem;
  };
  await expect(get('/endless', { onData })).rejects.toBe(problem);
  await get('/next');
});

test('an abort ends a request under way, and one that still waits is never sent', async () => {
  const seen: unknown[] = [];
  const get = await clientOf(({ url }, response) => {
    seen.push(url);
    if (url === '/next') response.end();
  });
  const [running, waiting] = [new AbortController(), new AbortController()];
  const [first, second] = [get('/running', {}, running.signal), get('/waiting', {}, waiting.signal)];
  await until('the first request', () => seen.length > 0);
  waiting.abort();
  await expect(second).rejects.toThrow('aborted');
  running.abort();
  await expect(first).rejects.toThrow('aborted');
  await expect(get('/late', {}, running.signal)).rejects.toThrow('aborted');
  await get('/next');
  expect(seen).toEqual(['/running', '/next']);
});

test('lines are the same wherever the chunks were cut, even within a character', () => {
  const bytes = Buffer.from('{"a":"größe"}\n\n{"b":"🚢"}\n \nrest');
  fc.assert(
    fc.property(fc.array(fc.nat(bytes.length)), (offsets) => {
      const lines: string[] = [];
      const reader = new LineReader((line) => lines.push(line));
      const cuts = [0, ...offsets.toSorted((a, b) => a - b)];
      for (const [index, start] of cuts.entries()) reader.push(bytes.subarray(start, cuts[index + 1]));
      expect([lines, reader.isMidLine]).toEqual([['{"a":"größe"}', '{"b":"🚢"}'], true]);
    }),
    { seed: 6 },
  );
});

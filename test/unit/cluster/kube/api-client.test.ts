import { once } from 'node:events';
import { type RequestListener, createServer } from 'node:http';
import { gzipSync } from 'node:zlib';
import { expect, onTestFinished, test } from 'vitest';
import { ApiClient, CONNECTIONS } from '../../../../src/cluster/kube/api-client.ts';
import { times } from '../../../support/objects.ts';
import { freePort, until } from '../../../support/processes.ts';

async function clientOf(listener: RequestListener) {
  const port = await freePort();
  const server = createServer((request, response) =>
    request.url === '/version' ? response.end('{}') : listener(request, response),
  ).listen(port, '127.0.0.1');
  await once(server, 'listening');
  const credentials = { server: `http://127.0.0.1:${port}`, proxy: undefined, namespace: '', tls: {}, headers: {} };
  const api = await ApiClient.connect(() => Promise.resolve(credentials), Date.now);
  onTestFinished(() => api.close().then(() => server.close().closeAllConnections()));
  return api;
}

test('an error has its status and message, even if its body is cut', async () => {
  const api = await clientOf(({ url }, response) => {
    response.writeHead(429, { 'retry-after': '2' });
    if (url === '/whole') response.end('{"message":"slow down"}');
    else response.write('{"mess', () => response.destroy());
  });
  await expect(api.json({ path: '/whole' })).rejects.toMatchObject({
    status: 429,
    message: 'slow down',
    retryAfterMs: 2000,
  });
  await expect(api.json({ path: '/cut' })).rejects.toMatchObject({ status: 429, message: 'status 429' });
});

test('a success whose body is cut fails only for a caller that reads the body', async () => {
  const api = await clientOf((_request, response) => response.writeHead(201).write('{"ki', () => response.destroy()));
  await expect(api.write({ path: '/binding' })).resolves.toBeUndefined();
  await expect(api.json({ path: '/list' })).rejects.toMatchObject({ code: 'UND_ERR_SOCKET' });
});

test('a list asks for gzip, and is tried again when Retry-After says', async () => {
  const calls: number[] = [];
  const api = await clientOf(({ headers }, response) => {
    if (calls.push(Date.now()) === 1) response.writeHead(429, { 'retry-after': '1' }).end();
    else response.writeHead(200, { 'content-encoding': headers['accept-encoding'] }).end(gzipSync('{"items":[]}'));
  });
  expect(await api.list({ path: '/pods' })).toEqual({ items: [] });
  expect(calls[1] - calls[0]).toBeGreaterThanOrEqual(990);
});

test('a write that waits for a connection can still be called off, and then nothing of it is sent', async () => {
  const open = [];
  const api = await clientOf(({ url }, response) => open.push({ url, response }));
  const busy = times(CONNECTIONS, () => api.write({ method: 'POST', path: '/busy', body: {} }));
  await until('every connection to be busy', () => open.length === CONNECTIONS);
  let wanted = true;
  const beforeWrite = () => {
    if (!wanted) throw new Error('called off');
  };
  const late = api.write({ method: 'POST', path: '/late', body: {}, beforeWrite }).catch(String);
  wanted = false;
  for (const { response } of open) response.end();
  await Promise.all(busy);
  expect(await late).toContain('called off');
  expect(open.map(({ url }) => url)).not.toContain('/late');
});

test('the lines of a watch are the same wherever the chunks were cut, even within a character', async () => {
  const bytes = Buffer.from('{"a":"größe"}\n{"b":"🚢"}\n');
  const api = await clientOf((_request, response) => {
    const send = (at: number) =>
      at === bytes.length
        ? response.end()
        : response.write(bytes.subarray(at, at + 1), () => setTimeout(send, 1, at + 1));
    send(0);
  });
  const lines = [];
  for await (const line of await api.watch({ path: '/pods' })) lines.push(line);
  expect(lines).toEqual(['{"a":"größe"}', '{"b":"🚢"}']);
});

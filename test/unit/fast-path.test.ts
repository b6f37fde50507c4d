// The fast path beside Node's own server, which is the judge of what any request means.
import { once } from 'node:events';
import { type IncomingMessage, type ServerResponse, createServer } from 'node:http';
import { connect } from 'node:net';
import { setImmediate as turn } from 'node:timers/promises';
import * as fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { FastPath } from '../../src/server/fast-path.ts';
import { freePort, until } from '../support/processes.ts';

/** As Go's client writes it. */
const goCall = (body: string, path = '/echo') =>
  `POST ${path} HTTP/1.1\r\nHost: 127.0.0.1:8888\r\nUser-Agent: Go-http-client/1.1\r\nContent-Length: ${Buffer.byteLength(body)}\r\nContent-Type: application/json\r\nAccept-Encoding: gzip\r\n\r\n${body}`;
const withHeader = (call: string, header: string) => call.replace('\r\n\r\n', `\r\n${header}\r\n\r\n`);
const LAST_CALL = withHeader(goCall('last'), 'Connection: close');

function nodeEcho(request: IncomingMessage, response: ServerResponse): void {
  const chunks: Buffer[] = [];
  request.on('data', (chunk) => chunks.push(chunk));
  request.on('end', () => response.end(`<node ${Buffer.concat(chunks).toString()}>`));
}

/** /echo answers at once, and /held when `release` is called. A reply says which way the call came. */
async function start({ bare = false } = {}) {
  const server = createServer(nodeEcho);
  const held: (() => void)[] = [];
  const endpoint = (wait: () => Promise<void>) => ({
    bodyLimit: Infinity,
    answer: (body: Buffer) => wait().then(() => ({ status: 200, json: `<fast ${body.toString()}>` })),
    refuse: () => expect.unreachable(),
  });
  const endpoints = new Map([
    ['/echo', endpoint(() => Promise.resolve())],
    ['/held', endpoint(() => new Promise((resolve) => held.push(resolve)))],
  ]);
  const fastPath = bare ? undefined : new FastPath(server, endpoints);
  const port = await freePort();
  await once(server.listen(port, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    fastPath?.closeAllConnections();
    server.close().closeAllConnections();
  });

  async function open() {
    const socket = connect(port, '127.0.0.1');
    await once(socket.setNoDelay(), 'connect');
    let text = '';
    socket.setEncoding('utf8').on('data', (chunk: string) => (text += chunk));
    const closed = new Promise<string>((resolve) => socket.on('error', () => {}).on('close', () => resolve(text)));
    const replies = (count: number) =>
      until(`${count} replies`, () => bodiesIn(text).length >= count && bodiesIn(text), 10, 2);
    return { socket, closed, replies };
  }
  const untilHeld = () => until('a held call', () => held.shift(), 10, 2);
  return { server, fastPath, open, untilHeld };
}

function bodiesIn(text: string): string[] {
  return Array.from(text.matchAll(/<([^<>]*)>/g), (match) => match[1] ?? '');
}

test("kube-scheduler's calls are answered, one after another on one connection", async () => {
  const { socket, replies, closed } = await (await start()).open();
  const bodies = ['', 'größe', 'x'.repeat(300_000)];
  for (const [index, body] of bodies.entries()) {
    socket.write(goCall(body));
    expect((await replies(index + 1))[index]).toBe(`fast ${body}`);
  }
  socket.end();
  expect(await closed).toContain(
    'HTTP/1.1 200 OK\r\ncontent-type: application/json\r\ncontent-length: 14\r\n\r\n<fast größe>HTTP/1.1',
  );
});

test('a call may be cut anywhere', async () => {
  const { open } = await start();
  const call = Buffer.from(goCall('größe'));
  for (let cut = 1; cut < call.length; cut++) {
    const { socket, replies } = await open();
    socket.write(call.subarray(0, cut));
    await turn();
    await turn();
    socket.write(call.subarray(cut));
    expect(await replies(1)).toEqual([expect.stringMatching(cut > call.length - 8 ? 'fast größe' : ' größe$')]);
    socket.destroy();
  }
});

test.for([
  ['Origin', withHeader(goCall('a'), 'Origin: https://elsewhere.example'), 'a'],
  ['Expect', withHeader(goCall('a'), 'Expect: 100-continue'), 'a'],
  ['chunks', goCall('1\r\na\r\n0\r\n\r\n').replace(/Content-Length: \d+/, 'Transfer-Encoding: chunked'), 'a'],
  ['another type', goCall('a').replace('application/json', 'text/plain'), 'a'],
  ['another method', goCall('a').replace('POST', 'PUT'), 'a'],
  ['another path', goCall('a', '/other'), 'a'],
  ['a query', goCall('a', '/echo?x=1'), 'a'],
  ['a large body', goCall('abcdefg'.repeat(500_000)), 'abcdefg'.repeat(500_000)],
] as const)("with %s, the connection goes to Node's server", async ([, call, body]) => {
  const { socket, replies, closed } = await (await start()).open();
  socket.write(goCall('first'));
  await replies(1);
  socket.write(call + LAST_CALL);
  expect(bodiesIn(await closed)).toEqual(['fast first', `node ${body}`, 'node last']);
});

test('calls that do not wait for a reply are answered in order', async () => {
  const { open, untilHeld } = await start();
  const { socket, closed } = await open();
  socket.write(goCall('slow', '/held'));
  const release = await untilHeld();
  const bodies = Array.from({ length: 20 }, (_, index) => String(index).repeat(5000));
  for (const body of bodies) {
    socket.write(goCall(body));
    await turn();
  }
  socket.write(LAST_CALL);
  release();
  expect(bodiesIn(await closed)).toEqual(['fast slow', ...bodies.map((body) => `node ${body}`), 'node last']);
});

test('a caller that leaves harms no other, and one that only stops sending is answered', async () => {
  const { open, untilHeld } = await start();
  const [gone, done] = [await open(), await open()];
  gone.socket.write(goCall('gone', '/held'));
  const releaseGone = await untilHeld();
  gone.socket.destroy();
  done.socket.end(goCall('done', '/held'));
  const releaseDone = await untilHeld();
  releaseGone();
  releaseDone();
  expect(bodiesIn(await done.closed)).toEqual(['fast done']);
});

test('a stop ends idle connections, and answers the calls on the others as their last', async () => {
  const { server, open, untilHeld, fastPath } = await start();
  const [idle, unused, fresh] = [await open(), await open(), await open()];
  const [arriving, answered] = [await open(), await open()];
  idle.socket.write(goCall('earlier'));
  await idle.replies(1);
  arriving.socket.write(goCall('ab').slice(0, -1));
  answered.socket.write(goCall('slow', '/held'));
  const release = await untilHeld();

  const stopped = once(server.close(), 'close');
  fastPath?.closeIdleConnections();
  expect(await idle.closed).not.toContain('connection: close');
  fresh.socket.write(goCall('first'));
  arriving.socket.write('b');
  release();
  expect(await Promise.all([fresh.closed, arriving.closed, answered.closed])).toEqual(
    ['first', 'ab', 'slow'].map((body) => expect.stringContaining(`connection: close\r\n\r\n<fast ${body}>`)),
  );
  await until('the unused connection to count as idle', () => {
    fastPath?.closeIdleConnections();
    return unused.socket.closed;
  });
  await stopped;
});

test("the server's time-outs end a stalled call and an idle connection, and never a call being answered", async () => {
  const { server, open, untilHeld } = await start();
  Object.assign(server, { requestTimeout: 1, keepAliveTimeout: 2500 });
  const [idle, stalled, answered] = [await open(), await open(), await open()];
  stalled.socket.write(goCall('ab').slice(0, -1));
  answered.socket.write(goCall('slow', '/held'));
  const release = await untilHeld();
  expect([await stalled.closed, idle.socket.closed]).toEqual(['', false]);
  await idle.closed;
  release();
  expect(await answered.replies(1)).toEqual(['fast slow']);
});

test("whatever is done to a call's head, the outcome is that of Node's server alone", async () => {
  const servers = [await start(), await start({ bare: true })];
  const call = goCall('body');
  const pieces = ['', ' ', '\t', '\r', '\n', '\r\n', '\0', ':', '0', '-', 'é', 'x', 'X'];
  const headers = [
    'Content-Length: 4',
    'Content-Length: 0',
    'Transfer-Encoding: chunked',
    'Host: b',
    'Connection: close',
  ];
  const edit = fc.record({
    at: fc.nat(call.length - 5),
    cut: fc.nat(2),
    put: fc.constantFrom(...pieces, ...headers.map((header) => `\r\n${header}`)),
  });
  const edited = edit.map(({ at, cut, put }) => call.slice(0, at) + put + call.slice(at + cut));
  const examples = [
    call.replace(/Host: .*\r\n/, ''),
    call.replace('POST', 'post'),
    call.replace('HTTP/1.1', 'http/1.1'),
    ...headers.map((header) => withHeader(call, header)),
  ];
  let tookFastPath = 0;
  const outcomeOn = async ({ open }: (typeof servers)[number], text: string) => {
    const { socket, closed } = await open();
    socket.end(text);
    const answer = await closed;
    if (answer.includes('<fast')) tookFastPath++;
    return [answer.split('\r\n')[0], bodiesIn(answer).map((body) => body.slice('fast'.length))];
  };
  await fc.assert(
    fc.asyncProperty(edited, async (text) => {
      const [own, alone] = await Promise.all(servers.map((server) => outcomeOn(server, text)));
      expect(own).toEqual(alone);
    }),
    { seed: 6, numRuns: 1500, examples: examples.map((text): [string] => [text]) },
  );
  expect(tookFastPath).toBeGreaterThan(100);
});

import { generateKeyPairSync } from 'node:crypto';
import { join } from 'node:path';
import { Agent, request } from 'undici';
import { describe, expect, it, onTestFinished } from 'vitest';
import { isLoopback } from '../../src/extender/server/address.ts';
import { BerthServer, ROOT, berth } from '../support/berth.ts';
import { Authority, type KeyPair } from '../support/certificates.ts';
import { node, pod } from '../support/objects.ts';
import { Scratch, freePort, until } from '../support/processes.ts';
import { has } from '../support/programs.ts';
import { Scheduler, configWithBerth } from '../support/scheduler.ts';
import { useStage } from '../support/stage.ts';

const SNAPSHOT = ['--snapshot', join(ROOT, 'examples', 'snapshot.yaml')];
/** How a client sees a handshake that the server ends. */
const TURNED_AWAY = /certificate|alert|closed|ECONNRESET/;

const ours = new Authority('ours');
const theirs = new Authority('theirs');
const [serverPair, client, stranger] = [ours.server('berth'), ours.client('kube-scheduler'), theirs.client('stranger')];

function writeFiles(scratch: Scratch, { cert, key }: Pick<KeyPair, 'cert' | 'key'>, ca: string): string[] {
  return [
    `--tls-cert-file=${scratch.write('tls.crt', cert)}`,
    `--tls-key-file=${scratch.write('tls.key', key)}`,
    `--client-ca-file=${scratch.write('ca.crt', ca)}`,
  ];
}

/** Over a new connection. */
async function ask({ port }: BerthServer, trusted: Authority, identity?: KeyPair): Promise<number> {
  const dispatcher = new Agent({ connect: { ca: trusted.root.cert, cert: identity?.cert, key: identity?.key } });
  try {
    const { statusCode, body } = await request(`https://127.0.0.1:${port}/readyz`, { dispatcher });
    await body.dump();
    return statusCode;
  } finally {
    await dispatcher.destroy();
  }
}

async function serve(args: readonly string[]): Promise<BerthServer> {
  const server = new BerthServer(args, await freePort());
  onTestFinished(async () => {
    await server.stop();
  });
  await server.child.untilUp('berth', async () => server.lines.some((line) => line.includes('"msg":"ready"')));
  return server;
}

describe('berth serve with TLS', () => {
  it('admits only clients of its authority, and has nothing but health and metrics on its plain port', async () => {
    const plain = await freePort();
    const files = writeFiles(new Scratch(), serverPair, ours.root.cert);
    const server = await serve([...SNAPSHOT, ...files, `--metrics-port=${plain}`]);
    expect(await ask(server, ours, client)).toBe(200);
    await expect(ask(server, ours)).rejects.toThrow(TURNED_AWAY);
    await expect(ask(server, ours, stranger)).rejects.toThrow(TURNED_AWAY);
    await expect(server.send('/readyz')).rejects.toThrow(/closed|ECONNRESET/);

    const status = async (method: string, path: string) => {
      const { statusCode, body } = await request(`http://127.0.0.1:${plain}/${path}`, { method });
      await body.dump();
      return statusCode;
    };
    for (const path of ['healthz', 'readyz', 'metrics']) expect(await status('GET', path), path).toBe(200);
    for (const path of ['ui', 'ui/overview']) expect(await status('GET', path), path).toBe(404);
    for (const path of ['filter', 'prioritize', 'bind', 'preempt', 'explain'])
      expect(await status('POST', path), path).toBe(404);
  });

  it('outlasts a broken rotation, and follows a good one', async () => {
    const scratch = new Scratch();
    const server = await serve([...SNAPSHOT, ...writeFiles(scratch, serverPair, ours.root.cert)]);
    const renewed = theirs.server('berth');
    scratch.write('tls.crt', renewed.cert);
    await until('the complaint', () => server.lines.some((line) => line.includes('keeping the last good TLS files')));
    expect(await ask(server, ours, client)).toBe(200);

    writeFiles(scratch, renewed, theirs.root.cert);
    expect(await until('the new certificate and authority', () => ask(server, theirs, stranger))).toBe(200);
    await expect(ask(server, theirs, client)).rejects.toThrow(TURNED_AWAY);
    await expect(ask(server, theirs)).rejects.toThrow(TURNED_AWAY);
  });

  const rsaKey = generateKeyPairSync('rsa', { modulusLength: 2048 }).privateKey.export({
    type: 'pkcs8',
    format: 'pem',
  });
  const files = (pair: Partial<KeyPair>, ca = ours.root.cert) =>
    writeFiles(new Scratch(), { ...serverPair, ...pair }, ca);

  // The missing snapshot ends each run before it listens, even if the check under test lets it through.
  it.each([
    ['an open address', ['--host=0.0.0.0'], /could place pods/],
    ['an open address with no client authority', ['--host=::', ...files({}).slice(0, 2)], /could place pods/],
    ['only the snapshot, given --insecure', ['--host=0.0.0.0', '--insecure'], /missing\.yaml/],
    ['only the snapshot, given mutual TLS', ['--host=0.0.0.0', ...files({})], /missing\.yaml/],
    ['a certificate alone', files({}).slice(0, 1), /needs both/],
    ['the key of another certificate', files({ key: client.key }), /a PEM certificate and its key/],
    ['a key of another type', files({ key: String(rsaKey) }), /a PEM certificate and its key/],
    ['an empty client authority', files({}, ''), /must hold a PEM certificate/],
  ])('objects to %s', async (_, args, message) => {
    const { code, stderr } = await berth(['serve', `--snapshot=${new Scratch().path}/missing.yaml`, ...args]);
    expect(stderr).toMatch(message);
    expect(code).toBe(2);
  });

  it('counts only loopback as loopback', () => {
    const hosts = ['127.0.0.1', '127.8.0.1', '::1', 'localhost', '0.0.0.0', '::', '', '192.0.2.1', '127.0.0.1.test'];
    expect(hosts.filter(isLoopback)).toEqual(hosts.slice(0, 4));
  });
});

describe.skipIf(!has('kubernetes'))('kube-scheduler over mutual TLS', () => {
  const stage = useStage();

  it('gets a pod bound with its certificate, and none without', async () => {
    const files = writeFiles(new Scratch(), serverPair, ours.root.cert);
    const { port } = await serve([`--kubeconfig=${stage.plane.kubeconfig}`, ...files]);
    const start = async (settings = {}) => {
      const trusting = { url: `https://127.0.0.1:${port}`, mode: 'advise', caFile: ours.root.certFile, ...settings };
      return stage.keep(await Scheduler.start(stage.plane, configWithBerth(stage.plane, trusting)));
    };
    await stage.create(node('only'), pod('web'));

    const nameless = await start();
    expect(await stage.verdict('web')).toContain(`https://127.0.0.1:${port}/filter`);
    await nameless.stop();
    expect(await stage.plane.placed()).toEqual({});

    await start({ certFile: client.certFile, keyFile: client.keyFile });
    expect(await stage.settle(1, 60)).toEqual({ web: 'only' });
    expect((await stage.plane.pods())[0]?.metadata.annotations).toHaveProperty(['berth/placement']);
  });
});

// berth and kubectl get the same kubeconfig and environment, and a server says who each of them is.
import { randomUUID } from 'node:crypto';
import { chmodSync, existsSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { basename, delimiter, join } from 'node:path';
import { pipeline } from 'node:stream';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { ApiClient } from '../../src/cluster/kube/api-client.ts';
import { credentialsSource } from '../../src/cluster/kube/credentials.ts';
import type { ClusterChoice } from '../../src/cluster/kube/kubeconfig.ts';
import { BERTH, berth } from '../support/berth.ts';
import { Authority } from '../support/certificates.ts';
import { Scratch, freePort, run } from '../support/processes.ts';
import { hasProgram, has, program } from '../support/programs.ts';
import { type WhoAmI, startWhoAmI } from '../support/who-am-i.ts';

const V1 = 'client.authentication.k8s.io/v1';
const REVIEWS = '/apis/authentication.k8s.io/v1/selfsubjectreviews';
const base64 = (text: string) => Buffer.from(text).toString('base64');

describe.skipIf(!has('kubernetes') || !hasProgram('kubectl'))('a kubeconfig', () => {
  const root = new Authority('root');
  const intermediate = new Authority('intermediate', root);
  const carol = root.client('carol');
  const token = randomUUID();
  let server: WhoAmI;
  let folder: Scratch;

  beforeAll(async () => {
    const serving = intermediate.server('api', 'IP:127.0.0.1,DNS:api.test');
    server = await startWhoAmI(token, {
      cert: serving.cert + intermediate.root.cert,
      key: serving.key,
      ca: root.root.cert,
    });
  });
  afterAll(() => server.stop());
  beforeEach(() => {
    folder = new Scratch();
    setEnv({ HOME: folder.path, KUBECONFIG: '', KUBERNETES_SERVICE_HOST: '' });
    for (const name of ['HTTPS_PROXY', 'https_proxy', 'HTTP_PROXY', 'http_proxy', 'NO_PROXY', 'no_proxy'])
      vi.stubEnv(name, '');
  });
  afterEach(() => vi.unstubAllEnvs());

  function setEnv(env: Record<string, string>) {
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  }

  const configOf = (user, cluster = {}) => ({
    'current-context': 'here',
    contexts: [{ name: 'here', context: { cluster: 'c', user: 'u' } }],
    clusters: [{ name: 'c', cluster: { server: server.url, 'certificate-authority': root.root.certFile, ...cluster } }],
    users: [{ name: 'u', user }],
  });
  const write = (user, cluster = {}) => ({ kubeconfig: folder.write('config', configOf(user, cluster)) });
  const beside = (name: string, content: string) => basename(folder.write(name, content));
  const read = (name: string) => readFileSync(join(folder.path, name), 'utf8');

  /** A plugin beside the kubeconfig, which runs `script` and then prints `status`. */
  function plugin(status, settings = {}, script = '') {
    folder.write('credential', { apiVersion: V1, kind: 'ExecCredential', status });
    chmodSync(folder.write('plugin', `#!/bin/sh\ncd "${folder.path}"\n${script}\ncat credential\n`), 0o755);
    return { exec: { apiVersion: V1, command: './plugin', interactiveMode: 'IfAvailable', ...settings } };
  }

  function kubectl(choice: ClusterChoice) {
    const flags = Object.entries(choice).map(([name, value]) => `--${name}=${value}`);
    const input = '{"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"}';
    return run(program('kubectl'), [...flags, 'create', '--raw', REVIEWS, '-f', '-'], { input });
  }

  async function berthUser(choice: ClusterChoice) {
    const api = await ApiClient.connect(credentialsSource(choice, Date.now), Date.now);
    return (await api.json({ method: 'POST', path: REVIEWS, body: {} }).finally(() => api.close())).status.userInfo;
  }

  /** Who both are. kubectl goes first. */
  async function sharedUser(choice: ClusterChoice) {
    const { code, stdout, stderr } = await kubectl(choice);
    expect(code, stderr).toBe(0);
    const user = await berthUser(choice);
    expect(user).toEqual(JSON.parse(stdout).status.userInfo);
    return user;
  }

  test.for([
    ['a token file, before a token', 'admin', () => write({ token: 'old', tokenFile: beside('token', `${token}\n`) })],
    ['a token whose file is missing', 'admin', () => write({ token, tokenFile: 'missing' })],
    [
      'a certificate in files',
      'carol',
      () => write({ 'client-certificate': beside('crt', carol.cert), 'client-key': beside('key', carol.key) }),
    ],
    [
      'a certificate as data',
      'carol',
      () => write({ 'client-certificate-data': base64(carol.cert), 'client-key-data': base64(carol.key) }),
    ],
    [
      'an intermediate authority',
      'admin',
      () => write({ token }, { 'certificate-authority': beside('ca', intermediate.root.cert) }),
    ],
    [
      'no verification',
      'admin',
      () => write({ token }, { 'certificate-authority': '', 'insecure-skip-tls-verify': true }),
    ],
    ['a plugin beside the file', 'admin', () => write(plugin({ token }, { args: null, env: null }))],
    [
      'a plugin on PATH',
      'admin',
      () => write(plugin({ token }, { command: 'sh', args: [join(folder.path, 'plugin')] })),
    ],
    [
      "a plugin's certificate",
      'carol',
      () => write(plugin({ clientCertificateData: carol.cert, clientKeyData: carol.key })),
    ],
    ['a plugin that prompts, with no terminal', 'admin', () => write(plugin({ token }, {}, 'read answer'))],
    ['a token, before a plugin', 'admin', () => write({ token, ...plugin({}, {}, 'exit 1') })],
    [
      'a certificate, before a plugin',
      'carol',
      () => write({ 'client-certificate': carol.certFile, 'client-key': carol.keyFile, ...plugin({}, {}, 'exit 1') }),
    ],
  ] as const)('%s', { timeout: 20_000 }, async ([, name, make]) => {
    expect((await sharedUser(make())).username).toBe(name);
  });

  test('impersonation', async () => {
    const extra = { 'example.test/scope (100%)': ['a', 'b'] };
    const user = { token, as: 'Žofia', 'as-uid': '7', 'as-groups': ['one, two', 'three'], 'as-user-extra': extra };
    expect(await sharedUser(write(user))).toEqual({
      username: 'Žofia',
      uid: '7',
      groups: ['one, two', 'three', 'system:authenticated'],
      extra,
    });
  });

  test.for([
    ['a token', () => ({ token })],
    ['a password', () => ({ username: 'me', password: 'secret' })],
    ['a plugin', () => plugin({ token }, {}, 'touch ran')],
  ] as const)('neither gives %s to an http:// server, and berth says why it is refused', async ([, user]) => {
    const plain = await startWhoAmI(token);
    onTestFinished(() => plain.stop());
    const choice = write(user(), { server: plain.url });
    const [theirs, ours] = [await kubectl(choice), await berth(['snapshot', '--kubeconfig', choice.kubeconfig])];
    expect([theirs.code, ours.code, ours.stderr]).toEqual([
      1,
      2,
      expect.stringMatching(/answered 401: .*sends no credentials to an http:\/\/ server/),
    ]);
    expect([new Set(plain.authorizations), existsSync(join(folder.path, 'ran'))]).toEqual([
      new Set([undefined]),
      false,
    ]);
  });

  test('entries that are not in use may be broken', async () => {
    const config = configOf({ token });
    config.contexts.push({ name: 'empty', context: {} }, { name: 'bare' });
    config.clusters.push({ name: 'no-server', cluster: { 'certificate-authority': 'missing' } });
    config.users.push({ name: 'no-file', user: { tokenFile: 'missing' } }, { name: 'no-command', user: { exec: {} } });
    expect((await sharedUser({ kubeconfig: folder.write('config', config) })).username).toBe('admin');
  });

  test('of the files in KUBECONFIG the first with an entry wins, and paths are relative to it', async () => {
    const other = new Scratch();
    other.write('ca', root.root.cert);
    const second = {
      ...configOf({ token, as: 'second' }, { 'certificate-authority': 'ca' }),
      'current-context': 'missing',
    };
    const first = { 'current-context': 'here', users: configOf({ tokenFile: beside('token', token) }).users };
    const files = [
      join(folder.path, 'missing'),
      folder.write('empty', ''),
      '',
      folder.write('first', first),
      other.write('second', second),
    ];
    setEnv({ KUBECONFIG: files.join(delimiter) });
    expect((await sharedUser({})).username).toBe('admin');
    expect((await sharedUser({ kubeconfig: files.at(-1), context: 'here' })).username).toBe('second');
  });

  test.for([true, false])(
    'a plugin is told what kubectl tells it, with provideClusterInfo %s',
    async (provideClusterInfo) => {
      const settings = { provideClusterInfo, args: ['a b', ''], env: [{ name: 'OWN', value: 'own' }] };
      const user = plugin(
        { token },
        settings,
        'echo "[$(echo "$KUBERNETES_EXEC_INFO"), \\"$# $1 $OWN $HOME\\"]" >> told',
      );
      const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 7 } }];
      await sharedUser(write(user, { extensions, 'tls-server-name': 'api.test', 'disable-compression': true }));
      const [byKubectl, byBerth] = read('told')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line));
      expect(byBerth).toEqual(byKubectl);
      expect(byBerth[0].spec.cluster?.config).toEqual(provideClusterInfo ? { audience: 7 } : undefined);
    },
  );

  test.skipIf(process.platform !== 'linux' || !hasProgram('script')).for([
    ['IfAvailable', 'true typed'],
    ['Always', 'true typed'],
    ['Never', 'false '],
  ])('on a terminal, a plugin with interactiveMode %s', { timeout: 20_000 }, async ([interactiveMode, expected]) => {
    const script = `echo Password: >&2; read answer; echo "$(echo "$KUBERNETES_EXEC_INFO" | grep -Eo 'true|false') $answer" >> told`;
    setEnv({ KUBECONFIG: write(plugin({ token }, { interactiveMode }, script)).kubeconfig });
    for (const command of [`"${program('kubectl')}" get --raw /api`, `"${process.execPath}" "${BERTH}" snapshot`]) {
      expect(await run('script', ['-qec', command, '/dev/null'], { input: 'typed\n' })).toMatchObject({
        code: 0,
        stdout: expect.stringContaining('Password:'),
      });
    }
    expect(read('told')).toBe(`${expected}\n${expected}\n`);
  });

  test('a plugin runs again only once its credential has expired or was refused, or its settings changed', async () => {
    const [expirationTimestamp, expiresAt] = ['2030-01-01T00:00:00Z', Date.UTC(2030, 0)];
    let now = expiresAt - 1;
    const counting = (status, settings = {}) => write(plugin(status, settings, 'printf x >> runs'));
    const source = credentialsSource(counting({ token, expirationTimestamp }), () => now);
    const runsAfter = (refused = false) => source(refused).then(() => read('runs').length);
    expect(await source()).toMatchObject({ expiresAt });
    expect([await runsAfter(), await runsAfter(true), await runsAfter()]).toEqual([1, 2, 2]);
    counting({ token });
    now = expiresAt;
    expect([await runsAfter(), await runsAfter()]).toEqual([3, 3]);
    counting({ token }, { args: ['other'] });
    expect(await runsAfter()).toBe(4);

    folder.write('credential', '');
    await expect(source(true)).rejects.toThrow('printed no ExecCredential');
    await expect(source()).rejects.toThrow('printed no ExecCredential');
  });

  test.for([
    [
      'a plugin that fails in silence',
      /plugin \S+plugin failed with exit code 7/,
      () => write(plugin({}, {}, 'exit 7')),
    ],
    [
      'a plugin that says why it fails',
      /^log in first\nberth: .*exit code 1/,
      () => write(plugin({}, {}, 'echo log in first >&2; exit 1')),
    ],
    [
      'a missing plugin',
      /no-such-plugin is not installed.*Ask for it/,
      () => write(plugin({}, { command: 'no-such-plugin', installHint: 'Ask for it' })),
    ],
    [
      'a plugin that needs a terminal',
      /needs a terminal/,
      () => write(plugin({ token }, { interactiveMode: 'Always' })),
    ],
    [
      'a plugin that prints a bare token',
      /printed no ExecCredential/,
      () => write(plugin({}, {}, `echo ${token}; exit`)),
    ],
    [
      'a plugin that prints half a key pair',
      /printed no ExecCredential/,
      () => write(plugin({ clientCertificateData: carol.cert })),
    ],
    ['a plugin with no command', /config: users\[0\].user.exec.command: is required/, () => write({ exec: {} })],
    [
      'a missing certificate',
      /cannot read \S+gone: there is no such file/,
      () => write({ 'client-certificate': 'gone', 'client-key': 'gone' }),
    ],
    ['groups with no user', /user.as: is required/, () => write({ token, 'as-groups': ['viewers'] })],
    [
      'another authority',
      /certificate/,
      () => write({ token }, { 'certificate-authority': new Authority('other', root).root.certFile }),
    ],
    ['another server name', /other.test/, () => write({ token }, { 'tls-server-name': 'other.test' })],
    ['an unknown context', /no cluster for the context "there"/, () => ({ ...write({ token }), context: 'there' })],
  ] as const)('both refuse %s', { timeout: 20_000 }, async ([, message, make]) => {
    const choice = make();
    const flags = Object.entries(choice).map(([name, value]) => `--${name}=${value}`);
    const [theirs, ours] = await Promise.all([kubectl(choice), berth(['snapshot', ...flags])]);
    expect([theirs.code, ours.code, ours.stderr]).toEqual([1, 2, expect.stringMatching(message)]);
    expect(ours.stderr).not.toContain(token);
  });

  // 0.0.0.0 leads to this machine, and yet is not exempt from proxies as loopback is.
  test.skipIf(process.platform !== 'linux').for([
    ['HTTPS_PROXY', '0.0.0.0', '', false, 'env'],
    ['HTTPS_PROXY and a range in NO_PROXY', '0.0.0.0', 'a.test, 0.0.0.0/8', false, undefined],
    ['HTTPS_PROXY and another port in NO_PROXY', '0.0.0.0', '0.0.0.0:1', false, 'env'],
    ['HTTPS_PROXY and a server on loopback', '127.0.0.1', '', false, undefined],
    ['proxy-url, whatever the environment says', '127.0.0.1', '*', true, 'file'],
  ] as const)('%s', async ([, host, NO_PROXY, inFile, expected]) => {
    const [port, apiPort] = [await freePort(), new URL(server.url).port];
    const users = [];
    const proxy = createServer().on('connect', ({ headers }, socket) => {
      users.push(atob(headers['proxy-authorization'].split(' ')[1]).split(':')[0]);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      pipeline(socket, connect(Number(apiPort), '127.0.0.1'), socket, () => {});
    });
    proxy.listen(port, '127.0.0.1');
    onTestFinished(() => void proxy.close());
    setEnv({ HTTPS_PROXY: `env:secret@127.0.0.1:${port}`, NO_PROXY });
    const cluster = { server: `https://${host}:${apiPort}`, 'tls-server-name': 'api.test' };
    const choice = write(
      { token, as: 'me', 'as-groups': ['a', 'b'] },
      { ...cluster, 'proxy-url': inFile ? `http://file:secret@127.0.0.1:${port}` : '' },
    );
    expect([(await kubectl(choice)).code, users.splice(0)[0]]).toEqual([0, expected]);
    expect([(await berthUser(choice)).groups, users[0]]).toEqual([['a', 'b', 'system:authenticated'], expected]);
  });

  test.for(['no', 'an empty'])('in a pod with %s kubeconfig, the service account is used', async (which, { skip }) => {
    const isolated = (script: string) =>
      run('unshare', ['-rm', 'sh', '-ec', `mount -t tmpfs none /var/run\n${script}`]);
    skip(!hasProgram('unshare') || (await isolated('')).code !== 0, 'it needs a mount namespace');
    for (const [name, content] of Object.entries({ token, 'ca.crt': root.root.cert, namespace: 'home' }))
      folder.write(name, content);
    setEnv({ KUBERNETES_SERVICE_HOST: '127.0.0.1', KUBERNETES_SERVICE_PORT: new URL(server.url).port });
    if (which === 'an empty') setEnv({ KUBECONFIG: folder.write('config', '') });
    const { stderr } = await isolated(`
      mkdir -p /var/run/secrets/kubernetes.io
      ln -s "${folder.path}" /var/run/secrets/kubernetes.io/serviceaccount
      "${program('kubectl')}" get pods
      "${process.execPath}" "${BERTH}" explain p`);
    expect(stderr).toMatch(/No resources found in home namespace[^]*berth: .*home/);
  });

  const provider = (name: string, config) => ({ 'auth-provider': { name, config } });
  test.for([
    ['an id-token', () => provider('oidc', { 'id-token': token, 'client-id': 'c' })],
    ["a provider's token file", () => provider('tokenFile', { tokenFile: folder.write('token', token) })],
    ["a provider's plugin", () => provider('exec', plugin({ token }, { command: join(folder.path, 'plugin') }))],
    ['token-file', () => ({ 'token-file': folder.write('token', token) })],
    [
      'a plugin with only a command, and numbers for text',
      () => ({
        exec: {
          command: 'sh',
          args: ['-c', `echo '{"status":{"token":"${token}"}}'`, 1],
          env: [{ name: 'A', value: 2 }],
        },
      }),
    ],
  ] as const)('berth also takes %s', async ([, make]) => {
    const { headers } = await credentialsSource(write(make()), Date.now)();
    expect(new Headers(headers).get('authorization')).toBe(`Bearer ${token}`);
  });

  test.for([
    ['gcp', 'gke-gcloud-auth-plugin'],
    ['azure', 'kubelogin'],
  ])('the provider %s is refused, as by kubectl, with the plugin to use', async ([name, advice]) => {
    await expect(credentialsSource(write(provider(name, { 'access-token': token })), Date.now)()).rejects.toThrow(
      advice,
    );
  });

  test('berth also takes a password, and a plugin relative to the working directory', async () => {
    const { headers } = await credentialsSource(write({ username: 'me', password: 1234 }), Date.now)();
    expect(new Headers(headers).get('authorization')).toBe(`Basic ${base64('me:1234')}`);
    const kubeconfig = new Scratch().write('config', configOf(plugin({ token })));
    expect(await berth(['snapshot', '--kubeconfig', kubeconfig], { cwd: folder.path })).toMatchObject({ code: 0 });
  });
});

// Builds the Dockerfile without pulling an image: on a base made of this host's Node.js, with this host's npm cache.
import { chmodSync, cpSync, existsSync, mkdirSync, realpathSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { ROOT } from '../support/berth.ts';
import { Child, Scratch, freePort, run } from '../support/processes.ts';
import { program } from '../support/programs.ts';
import { TRIAL_PASSED, TRIAL_SNAPSHOT, trial } from '../support/shipped.ts';

async function output(command: string, ...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await run(command, args);
  if (code !== 0) throw new Error(`${command} ${args.join(' ')}: ${stdout}${stderr}`);
  return stdout.trim();
}

/** Node.js, npm, a shell and the few commands that the Dockerfile runs. */
async function fillBase(root: string): Promise<void> {
  const bin = join(root, 'usr/bin');
  mkdirSync(bin, { recursive: true });
  for (const name of ['node', 'sh', 'env', 'chmod', 'mkdir', 'ln']) {
    // Each keeps its place, because it may find its libraries from there.
    const path = realpathSync(name === 'node' ? process.execPath : program(name));
    for (const file of [path, ...((await output('ldd', path)).match(/\/\S+/g) ?? [])])
      cpSync(realpathSync(file), join(root, file));
    if (!existsSync(join(bin, name))) symlinkSync(path, join(bin, name));
  }
  cpSync(dirname(dirname(realpathSync(program('npm')))), join(root, 'usr/lib/npm'), { recursive: true });
  symlinkSync('../lib/npm/bin/npm-cli.js', join(root, 'usr/bin/npm'));
  symlinkSync('usr/bin', join(root, 'bin'));
  mkdirSync(join(root, 'tmp'), { recursive: true });
}

describe('the image', () => {
  it(
    'builds, holds no development dependency, and serves as a user other than root',
    { timeout: 400_000 },
    async () => {
      const scratch = new Scratch();
      const storage = [`--root=${scratch.path}/storage`, `--runroot=${scratch.path}/run`, '--storage-driver=vfs'];
      const buildah = (...args: string[]) => output(program('buildah'), ...storage, ...args);
      const setting = (name: string) => output('npm', 'config', 'get', name);

      const base = await buildah('from', 'scratch');
      await fillBase(await buildah('mount', base));
      const [registry, cafile, cacheFolder] = await Promise.all([
        setting('registry'),
        setting('cafile'),
        setting('cache'),
      ]);
      if (existsSync(cafile)) await buildah('copy', base, cafile, cafile);
      const npm = { prefer_offline: 'true', cache: '/cache', registry, ...(existsSync(cafile) && { cafile }) };
      const variables = Object.entries(npm).map(([name, value]) => `--env=npm_config_${name}=${value}`);
      await buildah('config', '--env=PATH=/usr/bin', ...variables, base);
      await buildah('commit', '--rm', base, 'localhost/base');

      const bases = ['BUILD', 'RUNTIME'].map((stage) => `--build-arg=${stage}_IMAGE=localhost/base`);
      const cache = `--volume=${cacheFolder}:/cache`;
      await buildah('build', '--isolation=chroot', '--pull-never', ...bases, cache, '--tag=localhost/berth', ROOT);

      const container = await buildah('from', '--pull-never', 'localhost/berth');
      const { config } = JSON.parse(await buildah('inspect', container)).OCIv1;
      const data = new Scratch();
      data.write('snapshot.json', TRIAL_SNAPSHOT);
      chmodSync(data.path, 0o755);
      const inside = ['run', '--isolation=chroot', `--volume=${data.path}:/data:ro`, container, '--'];
      const look = 'JSON.stringify([process.getuid(), fs.readdirSync("/app"), fs.readdirSync("/app/node_modules")])';
      const [uid, files, modules] = JSON.parse(await buildah(...inside, 'node', '--print', look));
      expect(uid).toBe(65_532);
      expect(files).toEqual(['LICENSE', 'bin', 'dist', 'node_modules', 'package.json']);
      expect(modules).toContain('fastify');
      expect(
        modules.filter((name: string) => /^(typescript|vitest|oxlint|prettier|playwright-core)$/.test(name)),
      ).toEqual([]);
      expect(await buildah(...inside, 'berth', '--version')).toMatch(/^\d+\.\d+\.\d+/);

      const port = await freePort();
      const command = [...config.Entrypoint, ...config.Cmd, '--snapshot=/data/snapshot.json', `--port=${port}`];
      const server = new Child(program('buildah'), [...storage, ...inside, ...command]);
      onTestFinished(async () => {
        await server.stop('SIGTERM');
      });
      expect(await trial(server, port)).toMatchObject(TRIAL_PASSED);
    },
  );
});

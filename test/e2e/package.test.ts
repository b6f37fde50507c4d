import { cpSync, existsSync, readFileSync, readdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { parse } from 'yaml';
import { ROOT } from '../support/berth.ts';
import { Child, Scratch, freePort, run } from '../support/processes.ts';
import { has, program } from '../support/programs.ts';
import { TRIAL_PASSED, TRIAL_SNAPSHOT, trial } from '../support/shipped.ts';

/** Also for the npm that npm starts to build a git dependency. */
const env = { npm_config_prefer_offline: 'true', npm_config_audit: 'false', npm_config_fund: 'false' };

async function output(cwd: string, command: string, ...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await run(command, args, { cwd, env });
  if (code !== 0) throw new Error(`${command} ${args.join(' ')}: ${stdout}${stderr}`);
  return stdout;
}

describe('the npm package', () => {
  // A copy, because packing rebuilds dist, which other tests are running.
  const source = new Scratch().path;

  beforeAll(async () => {
    const files = await output(ROOT, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
    for (const file of files.split('\0').filter((each) => each !== '' && existsSync(join(ROOT, each))))
      cpSync(join(ROOT, file), join(source, file));
    const author = ['-c', 'user.name=test', '-c', 'user.email=test@example.test', '-c', 'commit.gpgsign=false'];
    for (const args of [['init'], ['add', '.'], [...author, 'commit', '-m', 'Copy']])
      await output(source, 'git', ...args);
  });

  async function tarball(): Promise<string> {
    symlinkSync(join(ROOT, 'node_modules'), join(source, 'node_modules'));
    await output(source, 'npm', 'pack');
    return join(source, readdirSync(source).find((file) => file.endsWith('.tgz')) ?? '');
  }

  // From a git URL, npm installs every development dependency and builds. `npm run test:package` asks for that.
  const fromGit = async () => `git+${pathToFileURL(source).href}`;
  it.each([process.env.FROM_GIT ? (['a git URL', fromGit] as const) : (['npm pack', tarball] as const)])(
    'serves when installed from %s',
    { timeout: 300_000 },
    async (_, spec) => {
      const project = new Scratch();
      project.write('package.json', { private: true });
      await output(project.path, 'npm', 'install', await spec());
      const [bin, installed] = ['.bin', 'kube-berth'].map((name) => join(project.path, 'node_modules', name));
      const shipped = readdirSync(installed ?? '');
      expect(shipped).toEqual(expect.arrayContaining(['LICENSE', 'charts', 'dist', 'examples', 'policy.schema.json']));
      expect(shipped.filter((name) => ['src', 'test'].includes(name))).toEqual([]);
      expect(await output(project.path, `${bin}/kubectl-berth`, '--help')).toMatch(/^Usage: kubectl berth/);

      const port = await freePort();
      const args = ['serve', `--snapshot=${project.write('snapshot.json', TRIAL_SNAPSHOT)}`, `--port=${port}`];
      const server = new Child(`${bin}/berth`, args, { cwd: project.path });
      onTestFinished(async () => {
        await server.stop();
      });
      expect(await trial(server, port)).toMatchObject(TRIAL_PASSED);
    },
  );
});

describe.skipIf(!has('actionlint'))('the GitHub workflow', () => {
  it('of the manual passes actionlint', async () => {
    expect(await output(ROOT, program('actionlint'), 'examples/pull-request.yaml')).toBe('');
  });

  it('passes actionlint, and runs the CI script', async () => {
    const path = join(ROOT, '.github', 'workflows', 'ci.yaml');
    expect(await output(ROOT, program('actionlint'), path)).toBe('');
    expect(parse(readFileSync(path, 'utf8')).jobs.check.steps.at(-1)).toEqual({ run: '.ci/run' });
  });
});

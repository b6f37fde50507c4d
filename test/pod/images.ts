// Image archives made of local files, so that nothing is pulled.
import { cpSync, existsSync, mkdirSync, readFileSync, realpathSync } from 'node:fs';
import { join, relative } from 'node:path';
import { Field, type JsonObject } from '../../src/util/field.ts';
import { ROOT } from '../support/berth.ts';
import { pick, render } from '../support/helm.ts';
import { Scratch } from '../support/processes.ts';
import { KUBE_VERSION, program } from '../support/programs.ts';
import { templateOf } from '../support/release.ts';
import { copyFiles, librariesOf, output } from './host.ts';

/** The sandbox image. It also serves as a workload, and has a shell. */
export const PAUSE_IMAGE = 'localhost/pause:1';
export const BERTH_IMAGE = { repository: 'localhost/berth', tag: 'test' };

interface Image {
  readonly name: string;
  readonly config: JsonObject;
  readonly fill: (root: string) => void | Promise<void>;
}

async function addProgram(path: string, name: string, root: string): Promise<void> {
  cpSync(realpathSync(path), join(root, 'usr/local/bin', name));
  copyFiles(await librariesOf(path), root);
}

function pauseImage(busybox: string): Image {
  return {
    name: PAUSE_IMAGE,
    config: { User: '65535', Entrypoint: ['busybox', 'sleep', '2147483647'] },
    fill: (root) => cpSync(busybox, join(root, 'usr/local/bin/busybox')),
  };
}

/** Under the name that the chart asks for. Like the stock image, it runs as root unless the pod says otherwise. */
async function schedulerImage(): Promise<Image> {
  const deployment = pick(await render({}, [`--kube-version=${KUBE_VERSION}`]), 'Deployment');
  const [name = ''] = templateOf(deployment)
    .at('spec')
    .at('containers')
    .list((container) => container.at('image').text());
  return { name, config: { User: '0' }, fill: (root) => addProgram(program('kube-scheduler'), 'kube-scheduler', root) };
}

/** The Dockerfile's last stage, on this host's Node.js. */
function berthImage(): Image {
  const dockerfile = readFileSync(join(ROOT, 'Dockerfile'), 'utf8');
  const instruction = (name: string): string => new RegExp(`^${name} (.*)`, 'm').exec(dockerfile)?.[1] ?? '';
  const command = (name: string): readonly string[] =>
    Field.root(JSON.parse(instruction(name))).list((word) => word.text());
  return {
    name: `${BERTH_IMAGE.repository}:${BERTH_IMAGE.tag}`,
    config: { User: instruction('USER'), Entrypoint: command('ENTRYPOINT'), Cmd: command('CMD'), WorkingDir: '/app' },
    async fill(root) {
      await addProgram(process.execPath, 'node', root);
      const listed = await output('npm', ['ls', '--omit=dev', '--all', '--parseable'], ROOT);
      const modules = listed.split('\n').map((path) => relative(ROOT, path));
      // Node.js reads neither types nor source maps, and the guest unpacks slowly.
      const filter = (path: string): boolean => !/\.(d\.[cm]?ts|map)$/.test(path);
      for (const path of ['package.json', 'dist', ...modules.filter(Boolean)]) {
        const target = join(root, 'app', path);
        if (!existsSync(target)) cpSync(join(ROOT, path), target, { recursive: true, filter });
      }
    },
  };
}

async function pack({ name, config, fill }: Image, archive: string): Promise<void> {
  const scratch = new Scratch();
  const root = join(scratch.path, 'root');
  mkdirSync(root);
  await fill(root);
  await output('tar', ['--create', '--file=layer.tar', '--mode=a+rX', '--directory=root', '.'], scratch.path);
  const [digest] = (await output('sha256sum', ['layer.tar'], scratch.path)).split(' ');
  scratch.write('config.json', {
    architecture: 'amd64',
    os: 'linux',
    config: { Env: ['PATH=/usr/local/bin', 'NODE_ENV=production'], ...config },
    rootfs: { type: 'layers', diff_ids: [`sha256:${digest}`] },
  });
  scratch.write('manifest.json', [{ Config: 'config.json', RepoTags: [name], Layers: ['layer.tar'] }]);
  await output('tar', ['--create', `--file=${archive}`, 'manifest.json', 'config.json', 'layer.tar'], scratch.path);
}

/** Writes one archive for each image, in the format of `docker save`. */
export async function writeImages(folder: string, busybox: string): Promise<void> {
  mkdirSync(folder, { recursive: true });
  const images = [pauseImage(busybox), await schedulerImage(), berthImage()];
  for (const [index, image] of images.entries()) await pack(image, join(folder, `${index}.tar`));
}

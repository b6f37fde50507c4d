// Finds the real programs that the demo, tests and benchmarks run, or installs pinned ones from conda-forge.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { run } from './processes.ts';

export const KUBE_VERSION = process.env.KUBE_VERSION ?? '1.34.3';
export const KUBE_MINOR = Number(KUBE_VERSION.split('.')[1]);

const BUNDLES = {
  kubernetes: {
    programs: ['etcd', 'kube-apiserver', 'kube-scheduler'],
    packages: [`kubernetes-server=${KUBE_VERSION}`, `kubernetes-client=${KUBE_VERSION}`, 'etcd=3.4.16'],
  },
  helm: { programs: ['helm'], packages: ['kubernetes-helm=4.2.0'] },
  // conda-forge's build has no promtool.
  prometheus: { programs: ['prometheus', 'promtool'], packages: [] },
  actionlint: { programs: ['actionlint'], packages: ['actionlint=1.7.12'] },
  chromium: { programs: ['chromium'], packages: [] },
} as const satisfies Record<string, { programs: readonly string[]; packages: readonly string[] }>;

export type Bundle = keyof typeof BUNDLES;

export function isBundle(name: string): name is Bundle {
  return name in BUNDLES;
}

export const ALL_BUNDLES: readonly Bundle[] = Object.keys(BUNDLES).filter(isBundle);

function prefixOf(bundle: Bundle): string {
  const name = BUNDLES[bundle].packages[0]?.replace('=', '-') ?? bundle;
  return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'berth', name);
}

export function findProgram(name: string): string | undefined {
  const { KUBEBUILDER_ASSETS = '', PATH = '' } = process.env;
  const folders = [
    KUBEBUILDER_ASSETS,
    ...PATH.split(delimiter),
    ...ALL_BUNDLES.map((each) => join(prefixOf(each), 'bin')),
  ];
  return folders
    .filter(Boolean)
    .map((folder) => join(folder, name))
    .find((path) => existsSync(path));
}

export function howToGet(bundle: Bundle): string {
  const { programs, packages } = BUNDLES[bundle];
  const folder = bundle === 'kubernetes' ? 'in KUBEBUILDER_ASSETS or on PATH' : 'on PATH';
  return `put ${programs.join(', ')} ${folder}${packages.length > 0 ? ', or install micromamba, mamba or conda' : ''}`;
}

export function program(name: string): string {
  const path = findProgram(name);
  if (path === undefined) throw new Error(`${name} is not installed`);
  return path;
}

/** For a test that is skipped without the program. CI may skip none, so there it throws. */
export function hasProgram(name: string): boolean {
  if (process.env.CI === 'true') program(name);
  return findProgram(name) !== undefined;
}

export function has(bundle: Bundle): boolean {
  return BUNDLES[bundle].programs.every(hasProgram);
}

function isInstalled(bundle: Bundle): boolean {
  return BUNDLES[bundle].programs.every((name) => findProgram(name) !== undefined);
}

/** Returns whether the bundle's programs are there now. */
export async function install(bundle: Bundle, say: (line: string) => void): Promise<boolean> {
  const { packages } = BUNDLES[bundle];
  const installer = ['micromamba', 'mamba', 'conda'].map(findProgram).find(Boolean);
  if (isInstalled(bundle) || installer === undefined || packages.length === 0) return isInstalled(bundle);
  say(`Installing ${packages.join(', ')} from conda-forge into ${prefixOf(bundle)}`);
  const args = ['create', '--yes', '--quiet', '--prefix', prefixOf(bundle), '--override-channels', '-c', 'conda-forge'];
  const { code, stderr } = await run(installer, [...args, ...packages]);
  if (code !== 0) say(`That failed: ${stderr.trim().split('\n').slice(-3).join(' ')}`);
  return isInstalled(bundle);
}

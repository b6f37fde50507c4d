// What this host must have, and how its programs get into the guest.
import { cpSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { run } from '../support/processes.ts';
import { findProgram, howToGet, install } from '../support/programs.ts';

const DEBIAN_PACKAGES = { 'qemu-system-x86_64': 'qemu-system-x86', mmdebstrap: 'mmdebstrap', mke2fs: 'e2fsprogs' };

/** Fails rather than skips: nobody runs these tests by accident. */
export async function requirePrograms(): Promise<void> {
  if (process.platform !== 'linux' || process.arch !== 'x64' || process.getuid?.() !== 0)
    throw new Error('these tests need root on x86-64 Linux');
  const missing = Object.entries(DEBIAN_PACKAGES).flatMap(([name, from]) => (findProgram(name) ? [] : [from]));
  if (missing.length > 0) throw new Error(`install the Debian packages ${missing.join(', ')}`);
  for (const bundle of ['kubernetes', 'helm'] as const)
    if (!(await install(bundle, console.log))) throw new Error(howToGet(bundle));
}

/** What a command printed. A failure is thrown. */
export async function output(command: string, args: readonly string[], cwd?: string): Promise<string> {
  const { code, stdout, stderr } = await run(command, args, { cwd });
  if (code !== 0) throw new Error(`${command} ${args.join(' ')}: ${stdout}${stderr}`);
  return stdout.trim();
}

/** Copies each file to the same path under `root`. */
export function copyFiles(paths: readonly string[], root: string): void {
  for (const path of paths) cpSync(realpathSync(path), join(root, path));
}

export async function librariesOf(path: string): Promise<string[]> {
  // ldd fails on a static program, and omits the loader that conda-forge's kube-scheduler asks for.
  const { stdout } = await run('ldd', [path]);
  return ['/lib64/ld-linux-x86-64.so.2', ...(stdout.match(/\/\S+/g) ?? [])];
}

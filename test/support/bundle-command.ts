// The tests start the command some 200 times, and half of each start goes into finding and loading its modules.
// So they start a bundle of the built files. The test of the package starts those files as they are shipped.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { build } from 'esbuild';
import { Scratch } from './processes.ts';

/** Runs once before the protocol and end-to-end tests. */
export async function setup(): Promise<void> {
  if (process.env.BUNDLED_BERTH) return;
  const root = new Scratch().path;
  const outdir = join(root, 'dist', 'cli');
  await build({
    entryPoints: ['dist/cli/main.js'],
    outdir,
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    // Its main file hides its imports from a bundler.
    alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
    banner: { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);" },
  });
  // berth looks for these beside its own modules.
  cpSync('package.json', join(root, 'package.json'));
  cpSync('dist/server/ui/browser', join(outdir, 'browser'), { recursive: true });
  process.env.BUNDLED_BERTH = join(outdir, 'main.js');
}

// Bundles the page's script and style for src/server/ui/page.ts.
import { readFile } from 'node:fs/promises';
import { build } from 'esbuild';

const licence = await readFile('node_modules/preact/LICENSE', 'utf8');

await build({
  entryPoints: { main: 'src/server/ui/browser/main.tsx', style: 'src/server/ui/browser/style.css' },
  outdir: 'dist/server/ui/browser',
  bundle: true,
  minify: true,
  format: 'esm',
  banner: { js: `/*! This includes Preact.\n${licence}*/` },
});

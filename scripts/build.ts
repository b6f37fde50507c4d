// What follows tsc in a build: the page's script and style, and the command as a bundle, which starts several times sooner.
import { readFile, readdir, rm, writeFile } from 'node:fs/promises';
import { build } from 'esbuild';

async function licenceOf(folder: string): Promise<string> {
  const names = (await readdir(folder)).filter((name) => /^(?:licen[cs]e|notice|copying)/i.test(name));
  const texts = await Promise.all(names.map((name) => readFile(`${folder}/${name}`, 'utf8')));
  const stated = /"license": *"([^"]+)"/.exec(await readFile(`${folder}/package.json`, 'utf8'))?.[1];
  return texts.join('\n') || `${stated}\n`;
}

await build({
  entryPoints: { main: 'src/page/browser/main.tsx', style: 'src/page/browser/style.css' },
  outdir: 'dist/page/browser',
  bundle: true,
  minify: true,
  format: 'esm',
  banner: { js: `/*! This includes Preact.\n${await licenceOf('node_modules/preact')}*/` },
});

await rm('dist/cli', { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: ['src/cli/main.ts', 'src/cli/view-process.ts'],
  outdir: 'dist/cli',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  metafile: true,
  legalComments: 'none',
  minifyWhitespace: true,
  lineLimit: 200,
  // Its main file hides its imports from a bundler.
  alias: { 'jsonc-parser': 'jsonc-parser/lib/esm/main.js' },
  banner: { js: "const require = process.getBuiltinModule('module').createRequire(import.meta.url);" },
});

const packages = Object.keys(metafile.inputs).flatMap((path) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []);
const licences = [...new Set(packages)]
  .toSorted()
  .map(async (folder) => `${folder.split('node_modules/').at(-1)}\n\n${await licenceOf(folder)}`);
await writeFile('dist/cli/LICENSES.txt', (await Promise.all(licences)).join(`\n${'-'.repeat(80)}\n`));

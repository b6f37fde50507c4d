import { ALL_BUNDLES, howToGet, install } from './programs.ts';

/** Runs once before the end-to-end tests. Those whose programs are missing are skipped, except in CI. */
export async function setup(): Promise<void> {
  for (const bundle of ALL_BUNDLES) {
    if (await install(bundle, console.log)) continue;
    if (process.env.CI === 'true') throw new Error(`CI may skip no test: ${howToGet(bundle)}`);
    console.log(`Skipping the tests that need ${bundle}. To run them, ${howToGet(bundle)}.`);
  }
}

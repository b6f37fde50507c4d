import { readFileSync } from 'node:fs';
import { Field } from './field.ts';

export function packageVersion(): string {
  const manifest: unknown = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));
  return Field.root(manifest).at('version').text();
}

// Every way to spoil one field of a valid manifest: the wrong type, out of range, missing, repeated, or only changed.
import { readFileSync } from 'node:fs';
import { type Path, formatPath, isObject, valueAt } from '../../src/util/field.ts';
import { parseManifests } from './helm.ts';
import type { Manifest } from './objects.ts';

export interface Mutation {
  readonly title: string;
  readonly sound: Manifest;
  readonly spoilt: Manifest;
}

export const SOUND_MANIFESTS = parseManifests(readFileSync(new URL('sound-manifests.yaml', import.meta.url), 'utf8'));

function replacementsFor(value: unknown): unknown[] {
  if (Array.isArray(value)) return ['text', [], value.concat(value.slice(0, 1))];
  if (isObject(value)) {
    const [first] = Object.values(value);
    return [['text'], {}, { ...value, 'Not a key!': first }];
  }
  if (typeof value === 'boolean') return [String(value), !value];
  if (typeof value === 'number') return [String(value), 1.5, -1, 0, value + 1, 70_000, 2 ** 31];
  const amounts = /^\d+(?:m|[MG]i|%)?$/.test(String(value)) ? ['-1', '0', '1m', '900', '200%'] : [];
  return [true, '', 'Not valid!', '../up', 'x'.repeat(300), `${String(value)}x`, ...amounts];
}

function pathsIn(value: unknown, path: Path): Path[] {
  const children = Array.isArray(value) ? [...value.entries()] : isObject(value) ? Object.entries(value) : [];
  return children.flatMap(([key, inner]) => [[...path, key], ...pathsIn(inner, [...path, key])]);
}

/** Without a value, the field is left out. */
function withField(manifest: Manifest, path: Path, value: unknown): Manifest {
  const copy = structuredClone(manifest);
  const [parent, key = ''] = [valueAt(copy, path.slice(0, -1)), path.at(-1)];
  if (Array.isArray(parent)) parent.splice(Number(key), 1, ...(value === undefined ? [] : [value]));
  else if (isObject(parent) && value === undefined) Reflect.deleteProperty(parent, key);
  else if (isObject(parent)) parent[key] = value;
  return copy;
}

/** The kind and the namespace stay, as they only say where a request goes. */
export function mutationsOf(sound: Manifest): Mutation[] {
  return pathsIn(sound, [])
    .filter((path) => !['apiVersion', 'kind', 'metadata', 'metadata.namespace'].includes(path.join('.')))
    .flatMap((path) =>
      [undefined, ...replacementsFor(valueAt(sound, path))].map((value) => ({
        title: `${sound.kind} ${sound.metadata.name} ${formatPath(path)} = ${JSON.stringify(value ?? null).slice(0, 40)}`,
        sound,
        spoilt: withField(sound, path, value),
      })),
    );
}

import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { type FileObject, readObjects } from '../snapshot/documents.ts';
import { InputError } from '../util/errors.ts';
import { STANDARD_INPUT, fileError, nameOf } from '../util/text-file.ts';

async function filesAt(path: string): Promise<string[]> {
  try {
    if (path === STANDARD_INPUT || !(await stat(path)).isDirectory()) return [path];
    const names = await readdir(path, { recursive: true });
    // Hidden entries are editors' leftovers, .git, or the second copy in a ConfigMap volume.
    const manifests = names.filter((name) => /\.(ya?ml|json)$/i.test(name) && !/(^|[\\/])\./.test(name));
    return manifests.toSorted().map((name) => join(path, name));
  } catch (error) {
    throw fileError(path, error);
  }
}

/** The objects of some manifest files. */
export type Manifests = readonly FileObject[];

/** Each path is a file, a folder with its subfolders, or - for standard input. */
export async function loadManifests(paths: readonly string[]): Promise<Manifests> {
  const objects: FileObject[][] = [];
  for (const path of paths) {
    const files = await filesAt(path);
    if (files.length === 0) throw new InputError(`${path} has no .yaml, .yml or .json files`);
    const found: FileObject[][] = [];
    for (const file of files) found.push(await readObjects(file, 'manifest'));
    // It is what a failed `helm template` leaves, and must not pass for "everything fits".
    if (found.flat().length === 0) throw new InputError(`there are no objects in ${nameOf(path)}`);
    objects.push(found.flat());
  }
  return objects.flat();
}

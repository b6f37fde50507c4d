import { basename, dirname } from 'node:path';
import { type FileObject, readObjects } from '../../cluster/dumps/documents.ts';
import { InputError } from '../../util/errors.ts';
import { filesAt, nameOf } from '../../util/text-file.ts';

/** The files that mark a folder as a recipe for manifests, and the command that turns it into some. */
const RECIPES = [
  { file: /^(?:kustomization\.ya?ml|Kustomization)$/, what: 'a kustomize folder', command: 'kubectl kustomize' },
  { file: /^Chart\.yaml$/, what: 'a Helm chart', command: 'helm template RELEASE' },
];

function refuseRecipes(files: readonly string[]): void {
  const outermostFirst = files.toSorted((a, b) => dirname(a).length - dirname(b).length);
  for (const { file, what, command } of RECIPES) {
    const found = outermostFirst.find((path) => file.test(basename(path)));
    if (found === undefined) continue;
    const folder = dirname(found);
    throw new InputError(`${folder} is ${what}; build it and pipe it in: ${command} ${folder} | berth simulate -f -`);
  }
}

/** The objects of some manifest files. */
export type Manifests = readonly FileObject[];

/** Each path is a file, a folder with its subfolders, or - for standard input. */
export async function loadManifests(paths: readonly string[]): Promise<Manifests> {
  const objects: FileObject[][] = [];
  for (const path of paths) {
    const files = await filesAt(path, /\.(?:ya?ml|json)$|Kustomization$/i);
    refuseRecipes(files);
    if (files.length === 0) throw new InputError(`${path} has no .yaml, .yml or .json files`);
    const found: FileObject[][] = [];
    for (const file of files) found.push(await readObjects(file, 'manifest'));
    // It is what a failed `helm template` leaves, and must not pass for "everything fits".
    if (found.flat().length === 0) throw new InputError(`there are no objects in ${nameOf(path)}`);
    objects.push(found.flat());
  }
  return objects.flat();
}

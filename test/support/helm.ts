// The real helm, on this project's chart.
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import type { JsonObject } from '../../src/util/field.ts';
import { ROOT } from './berth.ts';
import type { Manifest } from './objects.ts';
import { type Finished, Scratch, run } from './processes.ts';
import { program } from './programs.ts';

export const CHART = join(ROOT, 'charts', 'berth');

/** Values for the layout without a scheduler. */
export const ALONE = { scheduler: { enabled: false }, tls: { secretName: 'berth-tls' } };

/** helm then sees neither the user's own cluster nor their settings. */
export function helmEnvironment(kubeconfig?: string): NodeJS.ProcessEnv {
  const { path } = new Scratch();
  return {
    KUBECONFIG: kubeconfig ?? join(path, 'none'),
    HELM_CACHE_HOME: path,
    HELM_CONFIG_HOME: path,
    HELM_DATA_HOME: path,
  };
}

export function helm(args: readonly string[], values?: JsonObject, kubeconfig?: string): Promise<Finished> {
  const given = values ? ['--values', new Scratch().write('values.json', values)] : [];
  return run(program('helm'), [...args, ...given], { env: helmEnvironment(kubeconfig) });
}

export function parseManifests(text: string): Manifest[] {
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- the API server checks them in other tests
  return parseAllDocuments(text).flatMap((document) => (document.toJS() as Manifest | null) ?? []);
}

/** The release `berth` in the namespace `berth`. */
export async function render(values: JsonObject = {}, flags: readonly string[] = []): Promise<Manifest[]> {
  const { code, stdout, stderr } = await helm(['template', 'berth', CHART, '--namespace=berth', ...flags], values);
  if (code !== 0) throw new Error(stderr);
  return parseManifests(stdout);
}

export function pick(manifests: readonly Manifest[], kind: string, name?: string): Manifest {
  const found = manifests.find((each) => each.kind === kind && (name ?? each.metadata.name) === each.metadata.name);
  if (!found) throw new Error(`there is no ${kind} ${name ?? ''}`);
  return found;
}

/** The part of a KubeSchedulerConfiguration that the chart's notes ask the user to merge in. */
export function registrationIn(notes: string): string {
  const block = /restart kube-scheduler:\n\n((?: {2}.*\n)+)/.exec(notes)?.[1];
  if (block === undefined) throw new Error(`the notes have no configuration:\n${notes}`);
  return block.replaceAll(/^ {2}/gm, '');
}

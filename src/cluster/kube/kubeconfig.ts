// Finds the kubeconfig entries that kubectl would use. No other entry is read, so the others may be broken.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { InputError } from '../../util/errors.ts';
import { Field, FieldError } from '../../util/field.ts';
import { readText } from '../../util/text-file.ts';
import { parseDocuments } from '../../util/yaml.ts';

export interface ClusterChoice {
  readonly kubeconfig?: string;
  readonly context?: string;
}

/** Settings from a kubeconfig. They know their file, which paths are relative to and which complaints name. */
export class KubeconfigEntry {
  constructor(
    readonly field: Field,
    readonly file: string,
  ) {}

  at(key: string): KubeconfigEntry {
    return this.#read((field) => new KubeconfigEntry(field.at(key), this.file));
  }

  items(key: string): readonly KubeconfigEntry[] {
    return this.#read((field) => field.at(key).list((item) => new KubeconfigEntry(item, this.file)));
  }

  keys(): string[] {
    return this.#read((field) => Object.keys(field.optional((map) => map.object()) ?? {}));
  }

  /** A name or password that YAML took for a number counts as text. */
  get text(): string {
    const { value } = this.field;
    return typeof value === 'number' || typeof value === 'boolean'
      ? String(value)
      : this.#read((field) => field.text());
  }

  get path(): string {
    return this.text && resolve(dirname(this.file), this.text);
  }

  fail(problem: string): never {
    return this.#read((field) => field.fail(problem));
  }

  #read<T>(read: (field: Field) => T): T {
    try {
      return read(this.field);
    } catch (error) {
      throw error instanceof FieldError ? new InputError(`${this.file}: ${error.message}`, { cause: error }) : error;
    }
  }
}

export interface KubeContext {
  readonly cluster: KubeconfigEntry;
  readonly user: KubeconfigEntry;
  readonly namespace: string;
}

const entryOf = (value: unknown, file: string): KubeconfigEntry => new KubeconfigEntry(Field.root(value), file);

/** Undefined if there is none, and berth runs in a pod. */
export async function findContext(
  { kubeconfig, context }: ClusterChoice,
  env: NodeJS.ProcessEnv,
): Promise<KubeContext | undefined> {
  const places = env.KUBECONFIG ? env.KUBECONFIG.split(delimiter) : [join(homedir(), '.kube', 'config')];
  const paths = kubeconfig === undefined ? places.filter((path) => existsSync(path)) : [kubeconfig];
  const files = await Promise.all(
    paths.map(async (path) => entryOf(parseDocuments(await readText(path), path)[0], path)),
  );
  // Of several files, the first that has an entry wins.
  const find = (kind: string, name: string): KubeconfigEntry | undefined =>
    files
      .flatMap((file) => file.items(`${kind}s`))
      .find((entry) => entry.at('name').text === name)
      ?.at(kind);

  const name = context || files.map((file) => file.at('current-context').text).find(Boolean);
  if (!name && env.KUBERNETES_SERVICE_HOST) return undefined;
  if (files.length === 0) {
    throw new InputError(
      `found no kubeconfig at ${places.join(' or ')}; pass --kubeconfig FILE, or --snapshot FILE for a dump`,
    );
  }
  const chosen = name ? find('context', name) : undefined;
  const cluster = chosen && find('cluster', chosen.at('cluster').text);
  if (!cluster) {
    const which = name ? `no cluster for the context "${name}"` : 'no current context';
    throw new InputError(`the kubeconfig has ${which}; choose one with --context or \`kubectl config use-context\``);
  }
  const user = find('user', chosen.at('user').text) ?? entryOf({}, chosen.file);
  return { cluster, user, namespace: chosen.at('namespace').text };
}

// A KubeSchedulerConfiguration as a YAML document, so that a user's comments survive an edit.
import { Document, isMap, isSeq, parseAllDocuments, visit } from 'yaml';
import { InputError, messageOf } from '../util/errors.ts';
import { Field, FieldError, type Path, isObject, valueAt } from '../util/field.ts';
import { TOO_DEEP, valueNestsTooDeeply, yamlNestsTooDeeply } from '../util/nesting.ts';

const HEADER = { apiVersion: 'kubescheduler.config.k8s.io/v1', kind: 'KubeSchedulerConfiguration' };
/** kube-scheduler reads YAML 1.1, where a bare `yes` is a boolean. */
const YAML_OPTIONS = { compat: 'yaml-1.1', merge: true, aliasDuplicateObjects: false } as const;

export interface ConfigFile {
  readonly name: string;
  readonly text: string;
}

export function newSchedulerConfig(): Document {
  return new Document(HEADER, YAML_OPTIONS);
}

/** The configurations that a ConfigMap holds, under whatever keys. */
function configsIn(document: Document): ConfigFile['text'][] {
  const data = document.get('kind') === 'ConfigMap' ? document.get('data') : undefined;
  const values = isMap(data) ? data.items.map(({ key }) => data.get(key)) : [];
  return values.filter((value) => typeof value === 'string').filter((text) => text.includes(HEADER.kind));
}

/** The file may be the configuration itself, or manifests with one ConfigMap that holds it. */
export function readSchedulerConfig({ name, text: given }: ConfigFile): Document {
  // The parser does not take a carriage return by itself for a line break.
  const text = given.replace(/\r\n?/g, '\n');
  if (yamlNestsTooDeeply(text)) throw new InputError(`${name}: ${TOO_DEEP}`);
  const documents = parseAllDocuments(text, YAML_OPTIONS).filter(
    ({ contents, errors }) => isMap(contents) || errors.length > 0,
  );
  const [held, ...alsoHeld] = documents.flatMap(configsIn);
  if (held !== undefined && alsoHeld.length === 0)
    return readSchedulerConfig({ name: `${name}, in its ConfigMap`, text: held });
  const [document, ...more] = documents;
  const fault = document?.errors[0]?.message.split('\n')[0];
  if (!document || fault || more.length > 0) throw new InputError(`${name}: ${fault ?? `expected one ${HEADER.kind}`}`);
  try {
    if (valueNestsTooDeeply(document.toJS())) throw new Error(TOO_DEEP);
  } catch (error) {
    throw new InputError(`${name}: ${messageOf(error)}`, { cause: error });
  }
  for (const [key, value] of Object.entries(HEADER)) {
    if (document.get(key) !== value) throw new InputError(`${name}: ${key} must be ${value}`);
  }
  // Aliases are written out, so that an edit stays in its one place.
  visit(document, { Alias: (_, alias) => document.createNode(alias.toJS(document)) });
  // kube-scheduler takes a file that starts with a brace for strict JSON.
  return isMap(document.contents) && document.contents.flow ? new Document(document.toJS(), YAML_OPTIONS) : document;
}

/** Sets a value, making the maps on the way where the file has none or has left them empty. */
export function put(document: Document, path: Path, value: unknown): void {
  for (let depth = 1; depth < path.length; depth++) {
    const above = path.slice(0, depth);
    const node = document.getIn(above);
    const isList = typeof path[depth] === 'number';
    if (isList ? isSeq(node) : isMap(node)) continue;
    // It may come from a merge key.
    const plain = valueAt(document.toJS(), above) ?? (isList ? [] : {});
    if (isList ? !Array.isArray(plain) : !isObject(plain))
      Field.root(plain, 'api', above).expected(isList ? 'a list' : 'a map');
    document.setIn(above, document.createNode(plain));
  }
  document.setIn(path, document.createNode(value));
}

/** Adds the file's name to an error about one of its fields. */
export function inFile<T>(name: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw error instanceof FieldError ? new InputError(`${name}: ${error.message}`, { cause: error }) : error;
  }
}

// Kubernetes objects out of YAML or JSON files, read as kubectl reads them.
import { CORE_SCHEMA, Type, YAMLException, loadAll } from 'js-yaml';
import { LineCounter, parseAllDocuments } from 'yaml';
import { InputError, messageOf } from '../model/errors.ts';
import { Field, FieldError, type JsonObject, type Origin, type Path, expandsPast, isObject } from '../model/field.ts';
import { positionOf } from '../model/yaml-position.ts';
import { nameOf, readText } from './text-file.ts';

/** Finding a line takes a second, slower parse. */
const LARGEST_LOCATED = 4 * 2 ** 20;

const MOST_ALIASED_VALUES = 1_000_000;

/** kubectl follows YAML 1.1, where yes and off are booleans, but leaves times as text. Of a repeated key, the last counts. */
const KUBECTL_SCHEMA = CORE_SCHEMA.extend({
  explicit: ['binary', 'timestamp'].map((tag) => new Type(`tag:yaml.org,2002:${tag}`, { kind: 'scalar' })),
  implicit: [
    new Type('tag:yaml.org,2002:merge', { kind: 'scalar', resolve: (text) => text === '<<' }),
    new Type('!yaml-1.1-bool', {
      kind: 'scalar',
      resolve: (text: string) => /^(?:[yY]es|YES|[nN]o|NO|[oO]n|ON|[oO]ff|OFF)$/.test(text),
      construct: (text: string) => /^(?:yes|on)$/i.test(text),
    }),
  ],
});

export interface FileObject {
  readonly kind: string;
  readonly apiVersion: string;
  readonly value: JsonObject;
  /** Runs a reader on the object. What it complains of gets the file and line. */
  read<T>(reader: (object: Field) => T): T;
}

export function parseDocuments(text: string, name: string): unknown[] {
  try {
    if (/^\s*[{[]/.test(text)) return [JSON.parse(text)];
  } catch {
    // It may be YAML in flow style, or several JSON documents. If not, YAML's message has the line.
  }
  try {
    const separated = /^\s*\{/.test(text) ? text.replace(/(?<=\}\s*\n)\{/g, '--- {') : text;
    const documents = loadAll(separated, null, { schema: KUBECTL_SCHEMA, json: true });
    if (expandsPast(documents, MOST_ALIASED_VALUES + text.length)) throw new Error('its aliases expand without bound');
    return documents;
  } catch (error) {
    if (!(error instanceof YAMLException)) throw new InputError(`${name}: ${messageOf(error)}`);
    const at = error.mark ? `:${error.mark.line + 1}:${error.mark.column + 1}` : '';
    throw new InputError(`${name}${at}: ${error.reason}`);
  }
}

function lineIn(text: string, documentIndex: number, path: Path): string {
  if (text.length > LARGEST_LOCATED) return '';
  const lineCounter = new LineCounter();
  const document = parseAllDocuments(text, { lineCounter, uniqueKeys: false })[documentIndex];
  if (!document) return '';
  const { line, column } = positionOf(document, lineCounter, path, 'value');
  return `:${line}:${column}`;
}

export function objectsIn(text: string, name: string, origin: Origin): FileObject[] {
  const objects: FileObject[] = [];

  function collect(value: unknown, documentIndex: number, path: Path, list?: FileObject): void {
    if (Array.isArray(value) && path.length === 0) {
      return value.forEach((item, index) => collect(item, documentIndex, [index]));
    }
    function read<T>(reader: (object: Field) => T): T {
      try {
        return reader(Field.root(value, origin));
      } catch (error) {
        if (!(error instanceof FieldError)) throw error;
        const subject = isObject(value) && isObject(value.metadata) ? [value.kind, value.metadata.name] : [];
        const about = subject.filter((word) => typeof word === 'string').join(' ');
        const at = name + lineIn(text, documentIndex, [...path, ...error.path]);
        throw new InputError([at, about, error.message].filter(Boolean).join(': '), { cause: error });
      }
    }
    // The items of a PodList, as the API server sends it, name no kind.
    const object = read((field) => ({
      value: field.object(),
      kind: field.at('kind').text(list?.kind.replace(/List$/, '')) || field.at('kind').fail('is required'),
      apiVersion: field.at('apiVersion').text(list?.kind === 'List' ? '' : list?.apiVersion),
      read,
    }));
    if (!object.kind.endsWith('List') || !('items' in object.value)) return void objects.push(object);
    const items = read((field) => field.at('items').list((item) => item.value, Infinity));
    items.forEach((item, index) => collect(item, documentIndex, [...path, 'items', index], object));
  }

  for (const [index, document] of parseDocuments(text, name).entries()) {
    const empty =
      document === null || document === undefined || (isObject(document) && Object.keys(document).length === 0);
    if (!empty) collect(document, index, []);
  }
  return objects;
}

export async function readObjects(path: string, origin: Origin): Promise<FileObject[]> {
  return objectsIn(await readText(path), nameOf(path), origin);
}

/** Whether an object is of a built-in kind, and not a custom resource of the same name, such as Knative's Service. */
export function isKind(object: FileObject, { kind, apiVersion }: { kind: string; apiVersion: string }): boolean {
  const groupOf = (version: string): string => (version.includes('/') ? (version.split('/')[0] ?? '') : '');
  const group = groupOf(object.apiVersion);
  return object.kind === kind && (group === groupOf(apiVersion) || !group.includes('.'));
}

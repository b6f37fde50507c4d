// Kubernetes objects out of YAML or JSON files.
import { LineCounter, parseAllDocuments } from 'yaml';
import { InputError } from '../../util/errors.ts';
import { Field, FieldError, type JsonObject, type Origin, type Path, isObject } from '../../util/field.ts';
import { nameOf, readText } from '../../util/text-file.ts';
import { formatBytes } from '../../util/text.ts';
import { positionOf } from '../../util/yaml-position.ts';
import { parseDocuments } from '../../util/yaml.ts';

/** Finding a line takes a second, slower parse. */
export const LARGEST_LOCATED = 4 * 2 ** 20;

/** Far more than the API server stores of one object. */
const LARGEST_OBJECT = 32 * 2 ** 20;

export interface FileObject {
  readonly kind: string;
  readonly apiVersion: string;
  readonly value: JsonObject;
  /** Runs a reader on the object. What it complains of gets the file and line. */
  read<T>(reader: (object: Field) => T): T;
  /** The file and line of the object, or of a field in it. */
  locate(path?: Path): string;
}

/** The object with other contents, and still in its place in the file. */
export function withValue(object: FileObject, value: JsonObject): FileObject {
  return { ...object, value, read: (reader) => object.read(() => reader(Field.root(value, 'manifest'))) };
}

export type OnObjects = (objects: readonly FileObject[]) => void;

/** `length` is how much has been read of one object of a dump. */
export function refuseLargeObject(length: number, name: string, advice = ''): void {
  if (length > LARGEST_OBJECT)
    throw new InputError(
      `${name}: an object in it is larger than the limit of ${formatBytes(LARGEST_OBJECT)} bytes${advice}`,
    );
}

/** Returns a search for ":LINE:COLUMN". The output of `helm template` also names the template that made each document. */
function lineFinder(text: string): (documentIndex: number, path: Path) => string {
  const lineCounter = new LineCounter();
  let documents: ReturnType<typeof parseAllDocuments> | undefined;
  return (documentIndex, path) => {
    if (text.length > LARGEST_LOCATED) return '';
    documents ??= parseAllDocuments(text.replace(/\r(?!\n)/g, '\n'), { lineCounter, uniqueKeys: false });
    const document = documents[documentIndex];
    if (!document) return '';
    const { line, column } = positionOf(document, lineCounter, path, 'value');
    const [, template] =
      /^# Source: (\S+)/m.exec(
        text.slice(documents[documentIndex - 1]?.contents?.range?.[1], document.contents?.range?.[0]),
      ) ?? [];
    return `:${line}:${column}${template === undefined ? '' : ` (${template})`}`;
  };
}

/** With the `text` that the documents came from, errors name their line. */
export function objectsOf(documents: readonly unknown[], name: string, origin: Origin, text = ''): FileObject[] {
  const objects: FileObject[] = [];
  const lineOf = lineFinder(text);

  function collect(value: unknown, documentIndex: number, path: Path, list?: FileObject): void {
    if (Array.isArray(value) && path.length === 0) {
      return value.forEach((item, index) => collect(item, documentIndex, [index]));
    }
    const locate = (inner: Path = []): string => name + lineOf(documentIndex, [...path, ...inner]);
    function read<T>(reader: (object: Field) => T): T {
      try {
        return reader(Field.root(value, origin));
      } catch (error) {
        if (!(error instanceof FieldError)) throw error;
        const subject = isObject(value) && isObject(value.metadata) ? [value.kind, value.metadata.name] : [];
        const about = subject.filter((word) => typeof word === 'string').join(' ');
        throw new InputError([locate(error.path), about, error.message].filter(Boolean).join(': '), { cause: error });
      }
    }
    // The items of a PodList, as the API server sends it, name no kind.
    const object = read((field) => ({
      value: field.object(),
      kind: field.at('kind').text(list?.kind.replace(/List$/, '')) || field.at('kind').fail('is required'),
      apiVersion: field.at('apiVersion').text(list?.kind === 'List' ? '' : list?.apiVersion),
      read,
      locate,
    }));
    if (!object.kind.endsWith('List') || !('items' in object.value)) return void objects.push(object);
    const items = read((field) => field.at('items').list((item) => item.value, Infinity));
    items.forEach((item, index) => collect(item, documentIndex, [...path, 'items', index], object));
  }

  for (const [index, document] of documents.entries()) {
    const empty =
      document === null || document === undefined || (isObject(document) && Object.keys(document).length === 0);
    if (!empty) collect(document, index, []);
  }
  return objects;
}

export function objectsIn(text: string, name: string, origin: Origin): FileObject[] {
  return objectsOf(parseDocuments(text, name), name, origin, text);
}

export async function readObjects(path: string, origin: Origin): Promise<FileObject[]> {
  return objectsIn(await readText(path), nameOf(path), origin);
}

// Reads a large YAML dump a few objects at a time. It is cut between documents, and between the items of a List.
import { deflateSync, inflateSync } from 'node:zlib';
import { type JsonObject, isObject } from '../../util/field.ts';
import { partParser } from '../../util/yaml.ts';
import { type OnObjects, objectsOf, refuseLargeObject } from './documents.ts';

const PART_LENGTH = 2 ** 16;
const ADVICE = '; if that is a List in flow style, write it with -o json';

/** A line break at the end of a chunk may be half of one. */
const LINE_BREAK = /\r\n|\r(?!$)|\n/;
const DOCUMENT_MARKER = /^(?:---|\.\.\.)(?:\s|$)/;
const NO_CONTENT = /^\s*(?:#|$)/;
const ITEMS_KEY = /^["']?items["']?:\s*(?:#|$)/;
const ITEM = /^ *-(?:\s|$)/;

/** Some lines of a document: items of its list, or else its other fields. */
interface Part {
  readonly isItems: boolean;
  readonly text: string;
  readonly firstLine: number;
}

/** Puts one document together from its parts. */
class DocumentReader {
  readonly #name: string;
  readonly #onObjects: OnObjects;
  readonly #parse: ReturnType<typeof partParser>;
  #fields: unknown;
  #hasItems = false;
  /** The items of a PodList name no kind, and kubectl writes the list's own kind last. They wait for it, packed. */
  readonly #waiting: { readonly packed: Buffer; readonly firstLine: number }[] = [];

  constructor(name: string, onObjects: OnObjects) {
    this.#name = name;
    this.#onObjects = onObjects;
    this.#parse = partParser(name);
  }

  add({ isItems, text, firstLine }: Part): void {
    const value = this.#waiting.length > 0 && isItems ? undefined : this.#parse(text, firstLine);
    if (!isItems) {
      this.#fields =
        isObject(this.#fields) && isObject(value) ? { ...this.#fields, ...value } : (value ?? this.#fields);
      return;
    }
    this.#hasItems = true;
    const kindMayFollow = isObject(this.#fields) && this.#fields.kind === undefined;
    if (Array.isArray(value) && (!kindMayFollow || value.every((item) => isObject(item) && item.kind)))
      this.#handOver(value);
    else this.#waiting.push({ packed: deflateSync(text, { level: 1 }), firstLine });
  }

  end(): void {
    for (const { packed, firstLine } of this.#waiting)
      this.#handOver(this.#parse(inflateSync(packed).toString(), firstLine));
    if (!this.#hasItems) this.#onObjects(objectsOf([this.#fields], this.#name, 'dump'));
  }

  #handOver(items: unknown): void {
    const fields: JsonObject = isObject(this.#fields) ? this.#fields : {};
    this.#onObjects(objectsOf([{ kind: 'List', ...fields, items }], this.#name, 'dump'));
  }
}

/** Tells the parts by their indentation, which no line within an item can share. */
class Cutter {
  readonly #newDocument: () => DocumentReader;
  #document: DocumentReader | undefined;
  #lines: string[] = [];
  #lineNumber = 0;
  #partLength = 0;
  /** Of the object that is being read. */
  objectLength = 0;
  /** That of the list's dashes, while a list is being read. */
  #indent: number | undefined;
  /** At the start of a document, and after its key `items`. */
  #mayStartList = true;

  constructor(newDocument: () => DocumentReader) {
    this.#newDocument = newDocument;
  }

  add(given: string): void {
    const isMarker = DOCUMENT_MARKER.test(given);
    if (isMarker) this.endDocument();
    const line = isMarker ? given.slice(3) : given;
    const hasContent = !NO_CONTENT.test(line) && !(this.#mayStartList && line.startsWith('%'));
    if (hasContent) this.#cutBefore(line);
    this.#lineNumber++;
    if (!hasContent && this.#lines.length === 0) return;
    this.#lines.push(line);
    this.#partLength += line.length + 1;
    this.objectLength += line.length + 1;
  }

  endDocument(): void {
    this.#cut();
    this.#document?.end();
    [this.#document, this.#indent, this.#mayStartList] = [undefined, undefined, true];
  }

  #cutBefore(line: string): void {
    const indent = line.search(/\S/);
    if (this.#indent !== undefined && indent > this.#indent) return;
    const isItem = ITEM.test(line) && (this.#mayStartList || indent === this.#indent);
    if (isItem !== (this.#indent !== undefined) || (isItem && this.#partLength > PART_LENGTH)) this.#cut();
    if (isItem) this.objectLength = 0;
    this.#indent = isItem ? indent : undefined;
    this.#mayStartList = ITEMS_KEY.test(line);
  }

  #cut(): void {
    const lines = this.#lines;
    if (lines.length === 0) return;
    [this.#lines, this.#partLength, this.objectLength] = [[], 0, 0];
    const firstLine = this.#lineNumber - lines.length + 1;
    this.#document ??= this.#newDocument();
    this.#document.add({ isItems: this.#indent !== undefined, text: `${lines.join('\n')}\n`, firstLine });
  }
}

export async function streamYaml(chunks: AsyncIterable<string>, name: string, onObjects: OnObjects): Promise<void> {
  const cutter = new Cutter(() => new DocumentReader(name, onObjects));
  let rest = '';
  for await (const chunk of chunks) {
    const lines = (rest + chunk).split(LINE_BREAK);
    rest = lines.pop() ?? '';
    for (const line of lines) cutter.add(line);
    refuseLargeObject(cutter.objectLength + rest.length, name, ADVICE);
  }
  cutter.add(rest.replace(/\r$/, ''));
  cutter.endDocument();
}

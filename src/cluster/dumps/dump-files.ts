// The forms that a dump comes in: a file or a folder, plain or gzip, and the output of `kubectl cluster-info dump`.
import { parseChunked } from '@discoveryjs/json-ext';
import { InputError, type Warn, messageOf } from '../../util/errors.ts';
import { isObject } from '../../util/field.ts';
import { TOO_DEEP, valueNestsTooDeeply } from '../../util/nesting.ts';
import { filesAt, nameOf, streamText } from '../../util/text-file.ts';
import { someOf } from '../../util/text.ts';
import { parseDocuments } from '../../util/yaml.ts';
import {
  type FileObject,
  LARGEST_LOCATED,
  type OnObjects,
  objectsIn,
  objectsOf,
  refuseLargeObject,
} from './documents.ts';
import { streamYaml } from './yaml-stream.ts';

const LOG_START = /\n==== START (logs for container \S+ of pod \S+ ====)\r?\n/;
const LONGEST_MARKER = 1000;

/** Leaves out the container logs that `kubectl cluster-info dump` prints between its lists. */
export async function* withoutLogs(chunks: AsyncIterable<string>, onLog: () => void): AsyncGenerator<string> {
  let rest = '';
  let end: string | undefined;
  for await (const chunk of chunks) {
    rest += chunk;
    for (;;) {
      const start = end === undefined ? LOG_START.exec(rest) : null;
      if (start) {
        onLog();
        yield `${rest.slice(0, start.index)}\n`;
        [rest, end] = [rest.slice(start.index + start[0].length), `==== END ${start[1]}`];
      } else if (end !== undefined && rest.includes(end)) {
        [rest, end] = [rest.slice(rest.indexOf(end) + end.length), undefined];
      } else break;
    }
    // A marker may lie across two chunks.
    if (end === undefined) yield rest.slice(0, -LONGEST_MARKER);
    rest = rest.slice(-LONGEST_MARKER);
  }
  if (end === undefined) yield rest;
}

/** Hands a List's items over as they are parsed, so that only a few are in memory at a time. */
export async function streamJson(chunks: AsyncIterable<string>, name: string, onObjects: OnObjects): Promise<void> {
  let sinceLastItem = 0;
  const handOver = (root: unknown, keep: number): void => {
    if (valueNestsTooDeeply(root)) throw new InputError(`${name}: ${TOO_DEEP}`);
    const items = isObject(root) ? root.items : root;
    if (!Array.isArray(items) || items.length <= keep) return;
    const complete = items.splice(0, items.length - keep);
    onObjects(objectsOf([isObject(root) ? { kind: 'List', ...root, items: complete } : complete], name, 'dump'));
    sinceLastItem = 0;
  };
  try {
    await parseChunked(chunks, {
      mode: 'jsonl',
      onRootValue(root: unknown) {
        handOver(root, 0);
        onObjects(objectsOf([root], name, 'dump'));
        sinceLastItem = 0;
      },
      onChunk(_parsed, chunk, _pending, { currentRootValue }) {
        // The last item may not be complete yet.
        handOver(currentRootValue, 1);
        sinceLastItem += chunk?.length ?? 0;
        refuseLargeObject(sinceLastItem, name);
      },
    });
  } catch (error) {
    throw error instanceof SyntaxError
      ? new InputError(`${name}: it is cut short, or is not JSON (${messageOf(error)})`)
      : error;
  }
}

async function* prepend(head: string, rest: AsyncIterable<string>): AsyncGenerator<string> {
  yield head;
  yield* rest;
}

/** Leaves out what has no kind. Text that cannot be parsed is an error only if it looks like objects that were cut short. */
function objectsAmong(text: string, name: string): FileObject[] {
  const isObjectOrList = (document: unknown): boolean =>
    [document].flat().every((each) => isObject(each) && typeof each.kind === 'string');
  if (!/apiVersion|"kind"|^kind:/m.test(text)) return [];
  return objectsOf(
    parseDocuments(text, name).map((document) => (isObjectOrList(document) ? document : null)),
    name,
    'dump',
    text,
  );
}

/**
 * A small file is read whole, so that an error can name its line. In a folder, such as a support bundle, a file may hold
 * something else. Returns false for such a file.
 */
async function readFile(
  chunks: AsyncGenerator<string>,
  name: string,
  isInFolder: boolean,
  onObjects: OnObjects,
): Promise<boolean> {
  let text = '';
  for await (const chunk of chunks) {
    text += chunk;
    if (text.length <= LARGEST_LOCATED) continue;
    if (isInFolder && !text.includes('apiVersion')) return false;
    const stream = /^[\s[]*\{\s*"/.test(text) ? streamJson : streamYaml;
    await stream(prepend(text, chunks), name, onObjects);
    return true;
  }
  if (!isInFolder && text.trim() === '')
    throw new InputError(`${name} is empty; write a snapshot with \`berth snapshot\``);
  const objects = isInFolder ? objectsAmong(text, name) : objectsIn(text, name, 'dump');
  onObjects(objects);
  return !isInFolder || objects.length > 0 || /\bitems"?: *(?:\[\]|null)/.test(text);
}

/** Returns whether it is the output of `kubectl cluster-info dump`. */
export async function readDump(path: string, onObjects: OnObjects, warn: Warn): Promise<boolean> {
  const files = await filesAt(path, /\.(?:ya?ml|json)(?:\.gz)?$/i);
  if (files.length === 0) throw new InputError(`${path} has no .json, .yaml or .yml files`);
  let isClusterInfo = files.some((file) => /kube-system[\\/]events\.\w+$/.test(file));
  const others: string[] = [];
  for (const file of files) {
    const chunks = withoutLogs(streamText(file), () => (isClusterInfo = true));
    if (!(await readFile(chunks, nameOf(file), file !== path, onObjects))) others.push(file);
  }
  if (others.length === files.length) throw new InputError(`no file in ${path} holds Kubernetes objects`);
  if (others.length > 0) warn(`passing over ${someOf(others)}, with no Kubernetes objects`);
  return isClusterInfo;
}

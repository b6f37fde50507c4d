import { NONE } from '../../util/collections.ts';
import { InputError, messageOf } from '../../util/errors.ts';
import { Field, isObject } from '../../util/field.ts';
import { LIMITS } from './limits.ts';

const [QUOTE, BACKSLASH, COMMA] = [0x22, 0x5c, 0x2c];
const [OPEN_OBJECT, CLOSE_OBJECT, OPEN_LIST, CLOSE_LIST] = [0x7b, 0x7d, 0x5b, 0x5d];

const NO_WHOLE_NODES = '},"Nodes":null,';

export interface Body {
  /** The call, with `Nodes.items` left empty. */
  readonly call: Field;
  /** Those items as they were sent. They can come to 100 MB, so they are parsed one by one and echoed as bytes. */
  readonly wholeNodes: readonly Buffer[];
  /** The JSON that `call` was read from. */
  readonly text: string;
}

function refuse(problem: string): never {
  throw new InputError(`the body ${problem}`);
}

/**
 * Enforces the limits before anything is parsed, and finds the brackets and commas that delimit `Nodes.items`.
 * It only counts. Whether the text is JSON is left to JSON.parse.
 */
function outline(bytes: Buffer): number[] {
  const cuts: number[] = [];
  let [depth, values, nodeValues, textStart, textEnd] = [0, 0, 0, 0, 0];
  let [inNodes, inItems] = [false, false];
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at];
    if (byte === QUOTE) {
      textStart = ++at;
      while (at < bytes.length && bytes[at] !== QUOTE) at += bytes[at] === BACKSLASH ? 2 : 1;
      textEnd = at;
    } else if (byte === CLOSE_OBJECT || byte === CLOSE_LIST) {
      if (--depth === 2 && inItems) {
        if (byte !== CLOSE_LIST) refuse('is not valid JSON');
        cuts.push(at);
        inItems = false;
      }
    } else if (byte === COMMA || byte === OPEN_OBJECT || byte === OPEN_LIST) {
      if ((inItems ? ++nodeValues : ++values) > LIMITS.values) refuse(`has more than ${LIMITS.values} values`);
      if (byte !== COMMA) {
        if (++depth > LIMITS.nesting) refuse(`is nested more than ${LIMITS.nesting} deep`);
        if (depth === 2) inNodes = isWord(bytes, textStart, textEnd, 'nodes');
        if (depth !== 3 || !inNodes || byte !== OPEN_LIST || !isWord(bytes, textStart, textEnd, 'items')) continue;
        if (cuts.length > 0) refuse('has Nodes.items twice');
        inItems = true;
      }
      if (!inItems || depth !== 3) continue;
      if (cuts.push(at) > LIMITS.nodes) refuse(`has more than ${LIMITS.nodes} nodes`);
      nodeValues = 0;
    }
  }
  return inItems ? refuse('ends in the middle of Nodes.items') : cuts;
}

function isWord(bytes: Buffer, start: number, end: number, word: string): boolean {
  return end - start === word.length && bytes.toString('latin1', start, end).toLowerCase() === word;
}

function hasFewBrackets(text: string): boolean {
  let brackets = 0;
  for (const bracket of '{[') {
    for (let at = text.indexOf(bracket); at >= 0; at = text.indexOf(bracket, at + 1)) {
      if (++brackets > LIMITS.nesting) return false;
    }
  }
  return true;
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    return refuse(
      text.trim() === '' ? 'is empty, or has an empty item' : `is not valid JSON: ${messageOf(error).slice(0, 200)}`,
    );
  }
}

function bodyOf(text: string, wholeNodes: readonly Buffer[]): Body {
  const call = Field.root(parseJson(text));
  if (!isObject(call.value)) refuse('must be a JSON object');
  return { call, text, wholeNodes };
}

function readOutlined(bytes: Buffer): Body {
  const cuts = outline(bytes);
  const [first, last] = [cuts[0], cuts.at(-1)];
  const tooLong = (size: number): boolean => size > LIMITS.parsedBytes;
  if (
    tooLong(bytes.length - (last ?? 0) + (first ?? 0)) ||
    cuts.some((end, index) => tooLong(end - (cuts[index - 1] ?? end)))
  ) {
    refuse(`has more than ${LIMITS.parsedBytes} bytes apart from its nodes, or in one of them`);
  }
  if (first === undefined) return bodyOf(bytes.toString(), NONE);
  const items = cuts.slice(1).map((end, index) => bytes.subarray((cuts[index] ?? 0) + 1, end));
  const isEmpty = items.length === 1 && items[0]?.toString().trim() === '';
  return bodyOf(bytes.toString('utf8', 0, first + 1) + bytes.toString('utf8', last), isEmpty ? NONE : items);
}

export function readBody(bytes: Buffer): Body {
  if (bytes.length > LIMITS.values) return readOutlined(bytes);
  // A small call with few brackets cannot pass a limit, and native searches prove that sooner than `outline`.
  const text = bytes.toString();
  const lacksNodes = text.includes(NO_WHOLE_NODES) || !text.includes('[');
  return lacksNodes && hasFewBrackets(text) ? bodyOf(text, NONE) : readOutlined(bytes);
}

// Parses the body of a call within the limits.
import { visit } from 'jsonc-parser';
import { NONE } from '../../util/collections.ts';
import { InputError, messageOf } from '../../util/errors.ts';
import { Field, isObject } from '../../util/field.ts';
import { valueNestsTooDeeply } from '../../util/nesting.ts';
import { LIMITS } from './limits.ts';

const NESTED_TOO_DEEPLY = `is nested more than ${LIMITS.nesting} deep`;

export interface Body {
  /** The call, with `Nodes.items` left empty. */
  readonly call: Field;
  /** Those items as they were sent. They can come to 100 MB, so they are parsed one by one and echoed as bytes. */
  readonly wholeNodes: readonly Buffer[];
}

type Span = readonly [start: number, end: number];

function refuse(problem: string): never {
  throw new InputError(`the body ${problem}`);
}

export function parseJson(bytes: Buffer): unknown {
  try {
    return JSON.parse(bytes.toString());
  } catch (error) {
    return refuse(bytes.length === 0 ? 'is empty' : `is not valid JSON: ${messageOf(error).slice(0, 200)}`);
  }
}

function parseCall(bytes: Buffer): Field {
  const call = parseJson(bytes);
  return isObject(call) ? Field.root(call) : refuse('must be a JSON object');
}

/** Counts against the limits without building any value, and finds the objects in `Nodes.items`. */
function findWholeNodes(bytes: Buffer): Span[] {
  const spans: Span[] = [];
  let [depth, values, nodeValues, nodeStart] = [0, 0, 0, -1];
  const count = (): void => {
    if ((nodeStart < 0 ? ++values : ++nodeValues) > LIMITS.values) refuse(`has more than ${LIMITS.values} values`);
  };
  const enter = (): void => (++depth > LIMITS.nesting ? refuse(NESTED_TOO_DEEPLY) : count());
  // In Latin-1 a character is a byte, so the offsets are those of the buffer.
  visit(bytes.toString('latin1'), {
    onLiteralValue: count,
    onArrayBegin: enter,
    onArrayEnd: () => depth--,
    onObjectBegin(offset, _length, _line, _column, path) {
      if (depth === 3 && /^nodes\.items\.\d+$/i.test(path().join('.'))) [nodeStart, nodeValues] = [offset, 0];
      enter();
    },
    onObjectEnd(offset) {
      if (--depth !== 3 || nodeStart < 0) return;
      if (spans.push([nodeStart, offset + 1]) > LIMITS.nodes) refuse(`has more than ${LIMITS.nodes} nodes`);
      nodeStart = -1;
    },
    onError: (_code, offset) => refuse(`is not valid JSON at byte ${offset}`),
  });
  return spans;
}

export function readBody(bytes: Buffer): Body {
  // A body this small cannot hold too many values, and counting them would double the cost of a decision.
  const small = bytes.length <= LIMITS.values ? parseCall(bytes) : undefined;
  if (small && !small.atAnyCase('Nodes').present) {
    return valueNestsTooDeeply(small.value, LIMITS.nesting)
      ? refuse(NESTED_TOO_DEEPLY)
      : { call: small, wholeNodes: NONE };
  }
  const spans = findWholeNodes(bytes);
  const wholeNodes = spans.map((span) => bytes.subarray(...span));
  const [from, to] = [spans[0]?.[0] ?? 0, spans.at(-1)?.[1] ?? 0];
  if (Math.max(bytes.length - (to - from), ...wholeNodes.map(({ length }) => length)) > LIMITS.parsedBytes) {
    refuse(`has more than ${LIMITS.parsedBytes} bytes apart from its nodes, or in one of them`);
  }
  const gaps = spans.slice(1).map(([start], index) => bytes.toString('latin1', spans[index]?.[1], start));
  if (gaps.some((gap) => gap.trim() !== ',')) refuse('must have one list of objects in Nodes.items');
  return { call: parseCall(Buffer.concat([bytes.subarray(0, from), bytes.subarray(to)])), wholeNodes };
}

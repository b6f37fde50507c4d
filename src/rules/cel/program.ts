import { Environment } from '@marcbachmann/cel-js';
import { RE2JS } from 're2js';
import type { NodeInfo } from '../../cache/node-info.ts';
import type { Pod } from '../../model/pod.ts';
import { parseMilli } from '../../model/quantity.ts';
import { messageOf } from '../../util/errors.ts';
import { didYouMean } from '../../util/spelling.ts';
import { quote } from '../../util/text.ts';
import { sharedResults } from './results.ts';
import { rewrite } from './rewrite.ts';
import { AMOUNT_MAP, FIELD_NAMES, NodeVariable, PodVariable, TEXT_MAP, declareVariables } from './variables.ts';

const LONGEST_SOURCE = 4096;
const LARGEST_PATTERN = 1000;
const LIMITS = { maxAstNodes: 500, maxDepth: 50 };
/** A step is roughly one operation, one character matched or eight characters read. */
const STEPS_PER_NODE = 20_000;
const REMEMBERED_MATCHES = 10_000;

export interface Program {
  readonly source: string;
  /** The function gives the expression's value for a node, or an Error. It never throws. */
  forPod(pod: Pod, now: number): (node: NodeInfo) => unknown;
}

/** cel-js adds a picture of the source to its messages. */
function firstLine(error: unknown): string {
  return messageOf(error).split('\n')[0]?.slice(0, 200) ?? '';
}

function quantity(text: string): number {
  const milli = parseMilli(text);
  if (milli === undefined) throw new Error(`${quote(text)} is not a quantity`);
  return milli / 1000;
}

function numeral(text: string): string {
  if (text.trim() === '') throw new Error('an empty string is not a number');
  return text;
}

function publicEnvironment(limits?: typeof LIMITS): Environment {
  return declareVariables(new Environment({ limits })).registerFunction('quantity(string): double', quantity);
}

function matcherOf(pattern: string, spend: (steps: number) => void): (text: string) => boolean {
  const compiled = RE2JS.compile(pattern);
  const size = compiled.programSize();
  if (size > LARGEST_PATTERN) throw new Error(`the pattern ${quote(pattern)} is too complex`);
  const results = new Map<string, boolean>();
  return (text) => {
    // A remembered result costs the same, or a node's verdict would depend on the nodes before it.
    spend(text.length * Math.ceil(size / 16));
    let result = results.get(text);
    if (result === undefined) {
      if (results.size >= REMEMBERED_MATCHES) results.clear();
      result = compiled.matcher(text).find();
      if (text.length <= 317) results.set(text, result);
    }
    return result;
  };
}

function check(source: string, types: readonly string[]): ReturnType<typeof rewrite> {
  if (source.length > LONGEST_SOURCE) throw new Error(`is longer than ${LONGEST_SOURCE} characters`);
  const parsed = publicEnvironment(LIMITS).parse(source);
  const { valid, type = '', error } = parsed.check();
  if (!valid) {
    const [, unknownName] = /^(?:No such key|Unknown variable): (\w+)/.exec(firstLine(error)) ?? [];
    throw new Error(firstLine(error) + (unknownName ? didYouMean(unknownName, [...FIELD_NAMES, 'node', 'pod']) : ''));
  }
  const rewritten = rewrite(parsed.ast);
  for (const constant of rewritten.constants) publicEnvironment().evaluate(constant);
  if (!types.includes(type)) throw new Error(`gives ${type}, but must give ${types.join(' or ')}`);
  return rewritten;
}

function build(source: string, types: readonly string[]): Program {
  const rewritten = check(source, types);
  const tooCostly = new Error('it takes too many steps');
  let stepsLeft = 0;
  const spend = (steps: number): void => {
    if ((stepsLeft -= steps) < 0) throw tooCostly;
  };
  const matchers = rewritten.patterns.map((pattern) => matcherOf(pattern, spend));
  const evaluate = publicEnvironment()
    .registerFunction(`entry(${AMOUNT_MAP}, string): double`, entryOr(0, spend))
    .registerFunction(`entry(${TEXT_MAP}, string): string`, entryOr('', spend))
    .registerFunction('matchesPattern(string, int): bool', (text: string, index: bigint) =>
      matchers[Number(index)]?.(text),
    )
    .registerFunction('numeral(string): string', numeral)
    .registerFunction('metered(A, int): A', (range: object, steps: bigint) => {
      spend(Number(steps) * (range instanceof Map ? range.size : Object.keys(range).length));
      return range;
    })
    .parse(rewritten.source);
  const { error } = evaluate.check();
  if (error) throw error;

  const resultsFor = sharedResults(rewritten.reads);
  return {
    source,
    forPod(pod, now) {
      const podVariable = new PodVariable(pod);
      const run = (node: NodeInfo): unknown => {
        stepsLeft = STEPS_PER_NODE;
        try {
          const result: unknown = evaluate({ node: new NodeVariable(node, now), pod: podVariable });
          return Number.isNaN(result) ? new Error('the result is not a number') : result;
        } catch (failure) {
          return new Error(firstLine(failure));
        }
      };
      const results = resultsFor(podVariable);
      if (!results) return run;
      return (node) => {
        let result = results.get(node.object);
        if (result === undefined) results.set(node.object, (result = run(node)));
        return result;
      };
    },
  };
}

type Entries = ReadonlyMap<string, unknown> | Readonly<Record<string, unknown>>;

/** A map written in the expression arrives as a plain object. */
function entryOr(fallback: unknown, spend: (steps: number) => void): (entries: Entries, key: string) => unknown {
  return (entries, key) => {
    const value: unknown = (entries instanceof Map ? entries : new Map(Object.entries(entries))).get(key) ?? fallback;
    if (typeof value === 'string') spend(value.length >> 3);
    return value;
  };
}

/** Throws, in one line, if the source is not a bounded expression of one of the types. */
export function compile(source: string, types: readonly string[]): Program {
  try {
    return build(source, types);
  } catch (error) {
    throw new Error(firstLine(error), { cause: error });
  }
}

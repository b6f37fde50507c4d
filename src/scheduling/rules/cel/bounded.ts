// Compiles CEL so that no input can make one evaluation take long.
import QuickLRU from 'quick-lru';
import { Environment } from '@marcbachmann/cel-js';
import { RE2JS } from 're2js';
import { messageOf } from '../../../util/errors.ts';
import { didYouMean } from '../../../util/spelling.ts';
import { quote } from '../../../util/text.ts';
import { declareLibrary } from './library.ts';
import { rewrite, withKeyTests } from './rewrite.ts';

const LONGEST_SOURCE = 4096;
const LARGEST_PATTERN = 1000;
const LIMITS = { maxAstNodes: 500, maxDepth: 50 };
/** A step is roughly one operation, one character matched or eight characters read. */
const MOST_STEPS = 20_000;
const REMEMBERED_MATCHES = 10_000;

/** What one kind of expression sees. */
export interface Dialect {
  readonly declare: (environment: Environment) => Environment;
  readonly variables: readonly string[];
  /** Those of its variables, to suggest for a misspelt one. */
  readonly fields: readonly string[];
  /** For each map type in which a missing key is no error: the type of its values, and what a missing key gives. */
  readonly missingKeys: Readonly<Record<string, readonly [type: string, value: unknown]>>;
  readonly optionalTypes?: boolean;
}

export interface Bounded {
  /** What it reads of its variables, such as node.labels. */
  readonly reads: ReadonlySet<string>;
  /** The expression's value, or an Error. It never throws. */
  readonly evaluate: (variables: Readonly<Record<string, unknown>>) => unknown;
}

/** cel-js adds a picture of the source to its messages. */
function firstLine(error: unknown): string {
  return messageOf(error).split('\n')[0]?.slice(0, 200) ?? '';
}

function numeral(text: string): string {
  if (text.trim() === '') throw new Error('an empty string is not a number');
  return text;
}

function environmentOf({ declare, optionalTypes = false }: Dialect, limits?: typeof LIMITS): Environment {
  return declare(declareLibrary(new Environment({ limits, enableOptionalTypes: optionalTypes })));
}

function matcherOf(pattern: string, spend: (steps: number) => void): (text: string) => boolean {
  const compiled = RE2JS.compile(pattern);
  const size = compiled.programSize();
  if (size > LARGEST_PATTERN) throw new Error(`the pattern ${quote(pattern)} is too complex`);
  const results = new QuickLRU<string, boolean>({ maxSize: REMEMBERED_MATCHES });
  return (text) => {
    // A remembered result costs the same, or a node's verdict would depend on the nodes before it.
    spend(text.length * Math.ceil(size / 16));
    let result = results.get(text);
    if (result === undefined) {
      result = compiled.matcher(text).find();
      if (text.length <= 317) results.set(text, result);
    }
    return result;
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

function check(source: string, types: readonly string[], dialect: Dialect): ReturnType<typeof rewrite> {
  if (source.length > LONGEST_SOURCE) throw new Error(`is longer than ${LONGEST_SOURCE} characters`);
  const environment = environmentOf(dialect, LIMITS);
  const parsed = environment.parse(withKeyTests(environment.parse(source).ast, dialect.variables));
  const { valid, type = '', error } = parsed.check();
  if (!valid) {
    const [, unknownName] = /^(?:No such key|Unknown variable): (\w+)/.exec(firstLine(error)) ?? [];
    throw new Error(
      firstLine(error) + (unknownName ? didYouMean(unknownName, [...dialect.fields, ...dialect.variables]) : ''),
    );
  }
  const rewritten = rewrite(parsed.ast, Object.keys(dialect.missingKeys));
  for (const constant of rewritten.constants) environment.evaluate(constant);
  if (!types.includes(type)) throw new Error(`gives ${type}, but must give ${types.join(' or ')}`);
  return rewritten;
}

function build(source: string, types: readonly string[], dialect: Dialect): Bounded {
  const rewritten = check(source, types, dialect);
  const tooCostly = new Error('it takes too many steps');
  let stepsLeft = 0;
  const spend = (steps: number): void => {
    if ((stepsLeft -= steps) < 0) throw tooCostly;
  };
  const matchers = rewritten.patterns.map((pattern) => matcherOf(pattern, spend));
  const environment = environmentOf(dialect)
    .registerFunction('matchesPattern(string, int): bool', (text: string, index: bigint) =>
      matchers[Number(index)]?.(text),
    )
    .registerFunction('numeral(string): string', numeral)
    .registerFunction('metered(A, int): A', (range: object, steps: bigint) => {
      spend(Number(steps) * (range instanceof Map ? range.size : Object.keys(range).length));
      return range;
    });
  for (const [mapType, [type, value]] of Object.entries(dialect.missingKeys))
    environment.registerFunction(`entry(${mapType}, string): ${type}`, entryOr(value, spend));
  const program = environment.parse(rewritten.source);
  const { error } = program.check();
  if (error) throw error;

  return {
    reads: rewritten.reads,
    evaluate(variables) {
      stepsLeft = MOST_STEPS;
      try {
        const result: unknown = program(variables);
        return Number.isNaN(result) ? new Error('the result is not a number') : result;
      } catch (failure) {
        return new Error(firstLine(failure));
      }
    },
  };
}

/** Throws, in one line, if the source is not a bounded expression of one of the types. */
export function compileBounded(source: string, types: readonly string[], dialect: Dialect): Bounded {
  try {
    return build(source, types, dialect);
  } catch (error) {
    throw new Error(firstLine(error), { cause: error });
  }
}

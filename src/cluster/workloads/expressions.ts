// The CEL of a kind's entry, which reads the fields of one object.
import { Environment, EvaluationError, Optional } from '@marcbachmann/cel-js';
import { entryOf } from '../../util/collections.ts';
import { Field, type JsonObject, type Path, isObject } from '../../util/field.ts';

const LONGEST_RANGE = 1000;

type Program = (variables: JsonObject) => unknown;

const programs = new Map<string, Program>();
let environment: Environment | undefined;

function createEnvironment(): Environment {
  const options = { unlistedVariablesAreDyn: true, homogeneousAggregateLiterals: false, enableOptionalTypes: true };
  return new Environment(options)
    .registerFunction('list.min(): int', (numbers: bigint[]) => numbers.reduce((a, b) => (a < b ? a : b)))
    .registerFunction('list.max(): int', (numbers: bigint[]) => numbers.reduce((a, b) => (a > b ? a : b)))
    .registerFunction('range(int): list<int>', (length: bigint) => {
      if (length > LONGEST_RANGE) throw new Error(`a range is at most ${LONGEST_RANGE} long`);
      return Array.from({ length: Number(length) }, (_, index) => BigInt(index));
    });
}

/** Throws if the source is no expression. */
export function compileExpression(source: string): Program {
  return entryOf(programs, source, () => (environment ??= createEnvironment()).parse(source));
}

/** The top-level fields of an object, as variables. */
export class ObjectScope {
  readonly #variables: JsonObject;
  /** Where each map came from, so that a complaint about a template has its line. */
  readonly #paths: WeakMap<object, Path>;

  private constructor(variables: JsonObject, paths: WeakMap<object, Path>) {
    this.#variables = variables;
    this.#paths = paths;
  }

  static of({ apiVersion, metadata, spec, status }: JsonObject): ObjectScope {
    const paths = new WeakMap<object, Path>();
    // To CEL, a whole number is a bigint.
    function convert(value: unknown, path: Path): unknown {
      if (Array.isArray(value)) return value.map((item, index) => convert(item, [...path, index]));
      if (!isObject(value)) return typeof value === 'number' && Number.isInteger(value) ? BigInt(value) : value;
      const given = Object.entries(value).filter(
        ([key, inner]) => (inner ?? undefined) !== undefined && key !== 'managedFields',
      );
      const copy = Object.fromEntries(given.map(([key, inner]) => [key, convert(inner, [...path, key])]));
      paths.set(copy, path);
      return copy;
    }
    const variables = convert({ apiVersion, metadata, spec: spec ?? {}, status: status ?? {} }, []);
    return new ObjectScope(Field.root(variables).object(), paths);
  }

  /** One scope for each item of a list or a map, with the variables `key` and `item`. */
  each(source: string): ObjectScope[] {
    const items = this.#run(source) ?? [];
    if (!Array.isArray(items) && !isObject(items)) throw new Error(`${source} is no list or map`);
    return Object.entries(items).map(
      ([key, item]: [string, unknown]) => new ObjectScope({ ...this.#variables, key, item }, this.#paths),
    );
  }

  /** It is absent if the expression reads a field that the object lacks. */
  field(source: string, origin: Field['origin']): Field {
    const value = this.#run(source);
    return Field.root(toJson(value), origin, (isObject(value) && this.#paths.get(value)) || [source]);
  }

  /**
   * Evaluates every string in some JSON. What is absent or empty is left out, and a list within a list is spread into it.
   */
  fill(json: unknown): unknown {
    if (typeof json === 'string') return toJson(this.#run(json));
    if (Array.isArray(json)) {
      const items = json.flatMap((item): unknown => this.fill(item) ?? []);
      return items.length > 0 ? items : undefined;
    }
    if (!isObject(json)) return json;
    const entries = Object.entries(json).map(([key, inner]) => [key, this.fill(inner)] as const);
    const given = entries.filter(([, value]) => value !== undefined && value !== '');
    return given.length > 0 ? Object.fromEntries(given) : undefined;
  }

  #run(source: string): unknown {
    try {
      const value = compileExpression(source)(this.#variables);
      return (value instanceof Optional ? value.orValue(undefined) : value) ?? undefined;
    } catch (error) {
      if (error instanceof EvaluationError && error.code === 'no_such_key') return undefined;
      throw error;
    }
  }
}

function toJson(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(toJson);
  if (typeof value === 'bigint') return Number(value);
  return isObject(value) ? Object.fromEntries(Object.entries(value).map(([key, each]) => [key, toJson(each)])) : value;
}

import { NONE, NO_ENTRIES } from './collections.ts';
import { InputError } from './errors.ts';
import { nearest, useOneOf } from './spelling.ts';
import { quote } from './text.ts';

export type Path = readonly (string | number)[];
export type JsonObject = Record<string, unknown>;

/**
 * Who wrote the input decides what an unknown operator or effect means. From the API server it is a newer feature,
 * in a manifest it is a mistake, and in a dump it is a mistake if it is close to a known word.
 */
export type Origin = 'api' | 'dump' | 'manifest';

/** Far more than any list within one object has. Each item costs much more once read than its few bytes of JSON. */
const MOST_ITEMS = 10_000;
/** A long text takes the memory of many values. */
const CHARACTERS_IN_A_PART = 64;

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Whether a value has more parts than this. YAML aliases can make a short text into a huge or endless one. */
export function expandsPast(value: unknown, limit: number): boolean {
  const stack = [value];
  for (let seen = 0; stack.length > 0; seen++) {
    if (seen + stack.length > limit) return true;
    const each = stack.pop();
    if (typeof each === 'string') seen += Math.floor(each.length / CHARACTERS_IN_A_PART);
    if (typeof each === 'object' && each !== null) for (const child of Object.values(each)) stack.push(child);
  }
  return false;
}

export function valueAt(root: unknown, path: Path): unknown {
  const child = (value: unknown, step: string | number): unknown =>
    Array.isArray(value) ? value[Number(step)] : isObject(value) ? value[step] : undefined;
  return path.reduce(child, root);
}

export function formatPath(path: Path): string {
  const step = (key: string | number): string =>
    typeof key === 'number' ? `[${key}]` : /^[\w-]{1,80}$/.test(key) ? `.${key}` : `[${quote(key)}]`;
  return path.map(step).join('').replace(/^\./, '');
}

export function describeValue(value: unknown): string {
  if (value === undefined || value === null) return 'nothing';
  if (typeof value === 'string') return quote(value);
  if (typeof value === 'number' || typeof value === 'boolean') return `the ${typeof value} ${value}`;
  return Array.isArray(value) ? 'a list' : 'an object';
}

export class FieldError extends InputError {
  constructor(
    readonly path: Path,
    readonly problem: string,
  ) {
    super(path.length > 0 ? `${formatPath(path)}: ${problem}` : problem);
  }
}

/** A value in untrusted JSON that knows where it is, so that every complaint names its field. Null reads as absent. */
export class Field {
  private constructor(
    readonly value: unknown,
    readonly origin: Origin,
    private readonly parent: Field | undefined,
    private readonly key: string | number | undefined,
  ) {}

  /** `path` says where the value lies in something larger. */
  static root(value: unknown, origin: Origin = 'api', path: Path = NONE): Field {
    let parent: Field | undefined;
    for (const key of path.slice(0, -1)) parent = new Field(undefined, origin, parent, key);
    return new Field(value, origin, parent, path.at(-1));
  }

  get present(): boolean {
    return this.value !== undefined && this.value !== null;
  }

  get path(): Path {
    return [...(this.parent?.path ?? []), ...(this.key === undefined ? [] : [this.key])];
  }

  fail(problem: string): never {
    throw new FieldError(this.path, problem);
  }

  expected(what: string): never {
    return this.fail(`expected ${what}, found ${describeValue(this.value)}`);
  }

  required(): this {
    return this.present && this.value !== '' ? this : this.fail('is required');
  }

  object(): JsonObject {
    return isObject(this.value) ? this.value : this.expected('an object');
  }

  at(key: string): Field {
    return new Field(this.present ? this.object()[key] : undefined, this.origin, this, key);
  }

  /** Like `at`, in any letter case, as Go's decoder matches keys. */
  atAnyCase(key: string): Field {
    const wanted = key.toLowerCase();
    const keys = this.present ? Object.keys(this.object()) : NONE;
    return this.at(keys.findLast((candidate) => candidate.toLowerCase() === wanted) ?? key);
  }

  optional<T>(read: (field: Field) => T): T | undefined {
    return this.present ? read(this) : undefined;
  }

  text(fallback = ''): string {
    if (typeof this.value === 'string') return this.value || fallback;
    if (!this.present) return fallback;
    const hint = typeof this.value === 'object' ? '' : '; put it in quotes';
    return this.fail(`expected text, found ${describeValue(this.value)}${hint}`);
  }

  integer(fallback = 0): number {
    if (!this.present) return fallback;
    const value = typeof this.value === 'string' && /^-?\d+$/.test(this.value) ? Number(this.value) : this.value;
    return typeof value === 'number' && Number.isInteger(value) ? value : this.expected('a whole number');
  }

  flag(): boolean {
    if (!this.present) return false;
    return typeof this.value === 'boolean' ? this.value : this.expected('true or false');
  }

  /** Milliseconds since the epoch. */
  time(): number | undefined {
    if (!this.present) return undefined;
    const time = Date.parse(this.text());
    return Number.isNaN(time) ? this.expected('a time such as 2026-01-31T12:00:00Z') : time;
  }

  /** One of `options`, or undefined for a word from a newer Kubernetes. */
  choice<const T extends string, const F = never>(options: readonly T[], fallback?: F): T | F | undefined {
    const word = fallback === undefined ? this.required().text() : this.text();
    if (word === '') return fallback;
    const known = options.find((option) => option === word);
    if (known !== undefined || this.origin === 'api') return known;
    if (this.origin === 'dump' && nearest(word, options) === undefined) return undefined;
    return this.fail(`unknown value ${quote(word)}${useOneOf(word, options)}`);
  }

  list<T>(read: (item: Field) => T, most = MOST_ITEMS): readonly T[] {
    if (!this.present) return NONE;
    if (!Array.isArray(this.value)) return this.expected('a list');
    if (this.value.length === 0) return NONE;
    if (this.value.length > most) return this.fail(`has more than ${most} items`);
    return this.value.map((item: unknown, index) => read(new Field(item, this.origin, this, index)));
  }

  items(): readonly Field[] {
    return this.list((item) => item);
  }

  texts(): readonly string[] {
    return this.list((item) => item.text());
  }

  map<T>(read: (entry: Field) => T): ReadonlyMap<string, T> {
    const keys = this.present ? Object.keys(this.object()) : NONE;
    if (keys.length === 0) return NO_ENTRIES;
    const entries = new Map<string, T>();
    for (const key of keys) entries.set(key, read(this.at(key)));
    return entries;
  }

  textMap(): ReadonlyMap<string, string> {
    return this.map((entry) => entry.text());
  }
}

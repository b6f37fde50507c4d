import { z } from 'zod';
import { type Path, describeValue, valueAt } from '../../util/field.ts';
import { didYouMean, useOneOf } from '../../util/spelling.ts';
import { quote } from '../../util/text.ts';

export interface Diagnostic {
  readonly severity: 'error' | 'warning';
  readonly path: Path;
  readonly part: 'key' | 'value';
  readonly message: string;
}

const TYPE_WORDS: Readonly<Record<string, string>> = {
  string: 'text',
  int: 'a whole number',
  number: 'a number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a map',
  record: 'a map',
};

/** The keys that a schema allows at a path. */
function keysAt(schema: z.ZodType, path: Path): string[] {
  let node: unknown = z.toJSONSchema(schema, { io: 'input', unrepresentable: 'any' });
  for (const step of path) node = valueAt(node, typeof step === 'number' ? ['items'] : ['properties', step]);
  return Object.keys(valueAt(node, ['properties']) ?? {});
}

function inPlainWords(issue: z.core.$ZodIssue, value: unknown): string {
  if (value === undefined && issue.code !== 'custom') {
    return issue.code === 'invalid_value' ? `is required: ${issue.values.join(' or ')}` : 'is required';
  }
  if (issue.code === 'invalid_key') return issue.issues[0]?.message ?? issue.message;
  if (issue.code === 'invalid_value') {
    return `cannot be ${describeValue(value)}${useOneOf(typeof value === 'string' ? value : '', issue.values.map(String))}`;
  }
  if (issue.code === 'invalid_type' && issue.message.startsWith('Invalid input')) {
    const hint = issue.expected === 'string' && typeof value !== 'object' ? '; put it in quotes' : '';
    return `expected ${TYPE_WORDS[issue.expected] ?? issue.expected}, found ${describeValue(value)}${hint}`;
  }
  return issue.message.replace(/^Too (?:small|big): e/, 'e');
}

/** Collects every diagnostic of a policy, so that one run reports them all. */
export class Diagnostics {
  /** Each is said once, though a rule at the top of the policy is checked with every profile. */
  readonly #byText = new Map<string, Diagnostic>();

  /** `locate` gives the file and line of a path, for an error that shows only later. */
  constructor(readonly locate: (path: Path) => string = () => '') {}

  get all(): Diagnostic[] {
    return [...this.#byText.values()];
  }

  get failed(): boolean {
    return this.all.some(({ severity }) => severity === 'error');
  }

  error(path: Path, message: string, part: Diagnostic['part'] = 'key'): undefined {
    this.#byText.set(JSON.stringify([path, message]), { severity: 'error', path, part, message });
    return undefined;
  }

  warn(path: Path, message: string): void {
    this.#byText.set(JSON.stringify([path, message]), { severity: 'warning', path, part: 'key', message });
  }

  parse<S extends z.ZodType>(schema: S, value: unknown, path: Path): z.output<S> | undefined {
    return this.attempt(schema, value, path, () => schema.parse(value));
  }

  /** Runs what checks `value` against `schema`. `otherKeys` are allowed at its top too, for suggestions. */
  attempt<T>(schema: z.ZodType, value: unknown, path: Path, run: () => T, otherKeys: string[] = []): T | undefined {
    try {
      return run();
    } catch (error) {
      if (!(error instanceof z.ZodError)) throw error;
      for (const issue of error.issues.slice(0, 100)) {
        const inner = issue.path.filter((step) => typeof step !== 'symbol');
        if (issue.code !== 'unrecognized_keys') {
          const part = issue.code === 'invalid_key' ? 'key' : 'value';
          this.error([...path, ...inner], inPlainWords(issue, valueAt(value, inner)), part);
          continue;
        }
        const known = [...keysAt(schema, inner), ...(inner.length === 0 ? otherKeys : [])];
        for (const key of issue.keys.slice(0, 100)) {
          const hint = didYouMean(key, known) || `; the keys here are ${known.join(', ')}`;
          this.error([...path, ...inner, key], `unknown key ${quote(key)}${hint}`);
        }
      }
      return undefined;
    }
  }
}

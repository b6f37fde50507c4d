import { createHash } from 'node:crypto';
import { type Document, LineCounter, isScalar, parseAllDocuments, visit } from 'yaml';
import { InputError, messageOf } from '../../util/errors.ts';
import { expandsPast, formatPath } from '../../util/field.ts';
import { TOO_DEEP, valueNestsTooDeeply, yamlNestsTooDeeply } from '../../util/nesting.ts';
import { type Position, positionAt, positionOf } from '../../util/yaml-position.ts';
import { MEANINGS } from '../rules/registry.ts';
import { compilePolicy } from './compile.ts';
import { type Diagnostic, Diagnostics } from './diagnostics.ts';
import type { Policy } from './policy.ts';

export const LARGEST_POLICY_BYTES = 256 * 1024;
const MOST_ALIASES = 1000;
const MOST_VALUES = 100_000;

export interface LocatedDiagnostic extends Position {
  readonly severity: Diagnostic['severity'];
  readonly message: string;
}

export interface Parsed {
  /** Undefined if any diagnostic is an error. */
  readonly policy: Policy | undefined;
  readonly diagnostics: readonly LocatedDiagnostic[];
}

function isEmpty({ contents }: Document): boolean {
  return contents === null || (isScalar(contents) && contents.value === null);
}

/** Offsets with messages. Keys are compared here because the library's own check takes quadratic time. */
function syntaxErrors(document: Document): [number, string][] {
  const located = [...document.errors, ...document.warnings].map(({ pos, message }): [number, string] => [
    pos[0],
    message,
  ]);
  if (located.length > 0) return located;
  visit(document, {
    Map(_, { items }) {
      const seen = new Set<string>();
      for (const { key } of items) {
        if (!isScalar(key)) continue;
        const name = String(key.value);
        if (seen.has(name)) located.push([key.range?.[0] ?? 0, `duplicate key "${name}"; keep one`]);
        if (name === '__proto__') located.push([key.range?.[0] ?? 0, `unknown key "${name}"`]);
        seen.add(name);
      }
    },
  });
  return located;
}

/** Throws if aliases make the value endless, huge or deep. */
function expand(document: Document): unknown {
  const value: unknown = document.toJS({ maxAliasCount: MOST_ALIASES });
  if (expandsPast(value, MOST_VALUES)) throw new Error(`it has more than ${MOST_VALUES} values, with aliases expanded`);
  if (valueNestsTooDeeply(value)) throw new Error(TOO_DEEP);
  return value;
}

export function parsePolicy(text: string, source: string, meanings = MEANINGS): Parsed {
  const lineCounter = new LineCounter();
  const refuse = (located: [number, string][]): Parsed => ({
    policy: undefined,
    diagnostics: located
      .slice(0, 20)
      .map(([at, message]) => ({ severity: 'error', ...positionAt(lineCounter, at), message })),
  });
  try {
    const yaml = text.replace(/\r\n?/g, '\n');
    if (yamlNestsTooDeeply(yaml))
      return { policy: undefined, diagnostics: [{ severity: 'error', line: 1, column: 1, message: TOO_DEEP }] };
    const documents = parseAllDocuments(yaml, {
      lineCounter,
      merge: true,
      prettyErrors: false,
      uniqueKeys: false,
    });
    const syntax = documents.flatMap(syntaxErrors);
    const [document, second] = documents.filter((each) => !isEmpty(each));
    if (syntax.length > 0) return refuse(syntax);
    if (!document)
      return refuse([
        [
          0,
          'the file is empty; a policy starts with apiVersion: berth/v1 and kind: Policy, and those two alone mean no rules',
        ],
      ]);
    if (second) return refuse([[second.range[0], 'a second document starts here; a policy is one document']]);

    const raw = expand(document);
    const hash = createHash('sha256').update(JSON.stringify(raw)).digest('hex').slice(0, 12);
    const diagnostics = new Diagnostics((path) => {
      const { line, column } = positionOf(document, lineCounter, path, 'value');
      return `${source}:${line}:${column}`;
    });
    const policy = compilePolicy(raw, source, hash, diagnostics, meanings);
    const located = diagnostics.all.map(({ severity, path, part, message }) => ({
      severity,
      ...positionOf(document, lineCounter, path, part),
      message: path.length > 0 ? `${formatPath(path)}: ${message}` : message,
    }));
    return { policy, diagnostics: located.toSorted((a, b) => a.line - b.line || a.column - b.column) };
  } catch (error) {
    return refuse([[0, error instanceof RangeError ? TOO_DEEP : messageOf(error)]]);
  }
}

export function formatDiagnostic(source: string, { line, column, severity, message }: LocatedDiagnostic): string {
  return `${source}:${line}:${column}: ${severity}: ${message}`;
}

/** The policy and its warnings. Throws an InputError that lists the errors. */
export function requirePolicy(
  text: string,
  source: string,
  meanings = MEANINGS,
): { policy: Policy; warnings: string[] } {
  const { policy, diagnostics } = parsePolicy(text, source, meanings);
  const lines = (severity: LocatedDiagnostic['severity']): string[] =>
    diagnostics.filter((each) => each.severity === severity).map((each) => formatDiagnostic(source, each));
  if (!policy) throw new InputError(lines('error').join('\n'));
  const warnings = lines('warning');
  return { policy: { ...policy, file: { text, warnings } }, warnings };
}

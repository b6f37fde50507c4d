// One limit on how deeply a user's file may nest, since parsers and readers recurse.
import { CST, Lexer, Parser } from 'yaml';

/** Several times what the schema of a large CustomResourceDefinition needs. */
export const MOST_NESTING = 256;
export const TOO_DEEP = `it is nested more than ${MOST_NESTING} deep`;

/** Aliases can nest a value more deeply than its text. */
export function valueNestsTooDeeply(value: unknown, room = MOST_NESTING): boolean {
  if (typeof value !== 'object' || value === null) return false;
  return (
    room === 0 ||
    (Array.isArray(value) ? value : Object.values(value)).some((child) => valueNestsTooDeeply(child, room - 1))
  );
}

/** JSON.parse has no limit, and would fill the memory first. */
export function jsonNestsTooDeeply(text: string): boolean {
  for (let at = 0, depth = 0; at < text.length; at++) {
    const char = text[at];
    if (char === '"') while (++at < text.length && text[at] !== '"') at += text[at] === '\\' ? 1 : 0;
    else if (char === ']' || char === '}') depth--;
    else if ((char === '[' || char === '{') && ++depth > MOST_NESTING) return true;
  }
  return false;
}

/** The `yaml` package has no limit either, but its parser can be watched. */
export function yamlNestsTooDeeply(text: string): boolean {
  const parser = new Parser();
  for (const token of new Lexer().lex(text)) {
    Array.from(parser.next(token));
    if (parser.stack.length > MOST_NESTING && parser.stack.filter(CST.isCollection).length > MOST_NESTING) return true;
  }
  return false;
}

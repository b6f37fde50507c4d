// YAML or JSON text, read as kubectl reads it.
import { CORE_SCHEMA, type LoadOptions, Type, YAMLException, loadAll } from 'js-yaml';
import { InputError, messageOf } from './errors.ts';
import { expandsPast } from './field.ts';
import { MOST_NESTING, TOO_DEEP, jsonNestsTooDeeply, valueNestsTooDeeply } from './nesting.ts';

const MOST_ALIASED_VALUES = 1_000_000;
const MOST_VALUES_AT_ONCE = 2_000_000;

/** kubectl follows YAML 1.1, where yes and off are booleans and 0644 is octal, but leaves times as text. Of a repeated key, the last counts. */
const KUBECTL_SCHEMA = CORE_SCHEMA.extend({
  explicit: ['binary', 'timestamp'].map((tag) => new Type(`tag:yaml.org,2002:${tag}`, { kind: 'scalar' })),
  implicit: [
    new Type('tag:yaml.org,2002:merge', { kind: 'scalar', resolve: (text) => text === '<<' }),
    new Type('tag:yaml.org,2002:int', {
      kind: 'scalar',
      resolve: (text: string) => /^[-+]?(?:0b[01_]+|0o[0-7_]+|0x[\da-fA-F_]+|\d[\d_]*)$/.test(text),
      construct: (text: string) =>
        (text.startsWith('-') ? -1 : 1) * Number(text.replaceAll(/[-+_]/g, '').replace(/^0(?=[0-7]+$)/, '0o')),
    }),
    new Type('!yaml-1.1-bool', {
      kind: 'scalar',
      resolve: (text: string) => /^(?:[yY]es|YES|[nN]o|NO|[oO]n|ON|[oO]ff|OFF)$/.test(text),
      construct: (text: string) => /^(?:yes|on)$/i.test(text),
    }),
  ],
});

/** js-yaml's depth also counts scalars and what may be a key, so it only guards the stack. */
const OPTIONS = { schema: KUBECTL_SCHEMA, json: true, maxDepth: 2 * MOST_NESTING };

function load(text: string, name: string, firstLine: number, options: LoadOptions): unknown[] {
  try {
    const documents = loadAll(text, null, options);
    if (expandsPast(documents, MOST_ALIASED_VALUES + text.length)) throw new Error('its aliases expand without bound');
    if (documents.some((document) => valueNestsTooDeeply(document))) throw new Error(TOO_DEEP);
    return documents;
  } catch (error) {
    if (!(error instanceof YAMLException)) throw new InputError(`${name}: ${messageOf(error)}`);
    const at = error.mark ? `:${error.mark.line + firstLine}:${error.mark.column + 1}` : '';
    throw new InputError(`${name}${at}: ${error.reason.includes('maxDepth') ? TOO_DEEP : error.reason}`);
  }
}

/** Parses one document that is too large to hold, a part at a time. A part may refer to the anchors of earlier ones. */
export function partParser(name: string): (text: string, firstLine: number) => unknown {
  const anchorMap: unknown = Object.create(null);
  return (text, firstLine) => {
    let values = 0;
    const listener: LoadOptions['listener'] = (event, state) => {
      if (event !== 'open') return;
      if (values === 0) Object.assign(state, { anchorMap });
      if (++values > MOST_VALUES_AT_ONCE)
        throw new Error(`an object in it has more than ${MOST_VALUES_AT_ONCE} values`);
    };
    // js-yaml's texts are slices of its input, and each one that is kept would keep all of that in memory.
    return structuredClone(load(text, name, firstLine, { ...OPTIONS, listener })[0]);
  };
}

export function parseDocuments(text: string, name: string): unknown[] {
  const mayBeJson = /^\s*[{[]/.test(text);
  if (mayBeJson && jsonNestsTooDeeply(text)) throw new InputError(`${name}: ${TOO_DEEP}`);
  try {
    if (mayBeJson) return [JSON.parse(text)];
  } catch {
    // It may be YAML in flow style, or several JSON documents. If not, YAML's message has the line.
  }
  const separated = /^\s*\{/.test(text) ? text.replace(/(?<=\}\s*\n)\{/g, '--- {') : text;
  return load(separated, name, 1, OPTIONS);
}

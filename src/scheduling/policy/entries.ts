// Reads the names in a profile's `filters` or `scores`: which rule each line is about, and what it says of it.
import { unquoteFlag } from '../../cluster/model/schemas.ts';
import { type JsonObject, type Path, describeValue, isObject } from '../../util/field.ts';
import { didYouMean } from '../../util/spelling.ts';
import { quote } from '../../util/text.ts';
import { type Meaning, meaningOf } from '../rules/registry.ts';
import type { Rule } from '../rules/rule.ts';
import type { Diagnostics } from './diagnostics.ts';

export type ExtensionPointName = 'filter' | 'score';

export interface Entry {
  /** The rule's own name, or the one that a second use was given. */
  readonly name: string;
  readonly key: string;
  readonly path: Path;
  readonly rule: Rule;
  /** Undefined switches the rule off. */
  readonly settings: JsonObject | undefined;
  /** The strategy that the name selects. */
  readonly strategy: string | undefined;
}

const MOST_ENTRIES = 100;

export function hasSide({ rules, strategy }: Meaning, side: ExtensionPointName): boolean {
  if (side === 'filter') return strategy === undefined && rules.every((rule) => rule.filter);
  return rules.length === 1 && rules.every((rule) => rule.score);
}

function readMeaning(
  key: string,
  named: unknown,
  side: ExtensionPointName,
  path: Path,
  diagnostics: Diagnostics,
  meanings: readonly Meaning[],
): Meaning | undefined {
  const [word, at, part] =
    named === undefined ? [key, path, 'key' as const] : [named, [...path, 'rule'], 'value' as const];
  if (typeof word !== 'string')
    return diagnostics.error(at, `expected the name of a rule, found ${describeValue(word)}`);
  const meaning = meaningOf(word, meanings);
  if (!meaning) {
    const names = meanings.filter((each) => hasSide(each, side)).map(({ name }) => name);
    const hint = didYouMean(word, names) || '; `berth rules` lists them, and a name of your own needs the key `rule`';
    return diagnostics.error(at, `unknown rule ${quote(word)}${hint}`, part);
  }
  if (!hasSide(meaning, side)) {
    return diagnostics.error(
      at,
      `${meaning.name} is not a ${side}; it goes under ${side === 'score' ? 'filters' : 'scores'}`,
      part,
    );
  }
  if (named === undefined || meaningOf(key, meanings) === meaning) return meaning;
  if (meaningOf(key, meanings))
    return diagnostics.error(path, `${key} is the name of a rule; give this use a name of its own`);
  if (meaning.rules.length > 1) return diagnostics.error(at, `${meaning.name} is a group; name one rule`, part);
  return /^[\w.-]{1,63}$/.test(key)
    ? meaning
    : diagnostics.error(path, 'a name has 1 to 63 letters, digits, -, _ and .');
}

function readEntry(
  key: string,
  given: unknown,
  side: ExtensionPointName,
  path: Path,
  diagnostics: Diagnostics,
  meanings: readonly Meaning[],
  inherited: readonly Entry[],
): Entry[] {
  const value = unquoteFlag(given);
  const namesake = inherited.find(({ name, rule }) => name === key && name !== rule.name);
  const { rule: named = namesake?.rule.name, ...settings }: JsonObject = isObject(value) ? value : {};
  const meaning = readMeaning(key, named, side, path, diagnostics, meanings);
  if (!meaning) return [];
  if (typeof value !== 'boolean' && !isObject(value)) {
    const hint = side === 'score' && typeof value === 'number' ? `; for a weight, write { weight: ${value} }` : '';
    diagnostics.error(path, `expected true, false or a map of settings, found ${describeValue(value)}${hint}`, 'value');
    return [];
  }
  const { strategy } = meaning;
  if (strategy !== undefined && (settings.strategy ?? strategy) !== strategy) {
    diagnostics.error([...path, 'strategy'], `${meaning.name} already selects the strategy ${strategy}`);
    return [];
  }
  const full = value === false ? undefined : { ...settings, ...(strategy && { strategy }) };
  return meaning.rules.map((rule) => ({
    name: meaningOf(key, meanings) ? rule.name : key,
    key,
    path,
    rule,
    settings: full,
    strategy,
  }));
}

function strategyOf({ settings }: Entry): unknown {
  return settings?.strategy ?? 'LeastAllocated';
}

/** Switching one strategy off does not contradict choosing another. */
function agree(off: Entry, other: Entry): boolean {
  if (off.settings) return false;
  if (off.strategy === undefined) return other.strategy !== undefined;
  return off.strategy !== (other.settings ? strategyOf(other) : other.strategy);
}

/** Each setting of an entry replaces that of the one below it, and the others stay. */
export function laidOver(entry: Entry, below: JsonObject): Entry {
  const { settings } = entry;
  // A shape belongs to its strategy.
  const { shape: _, ...shapeless } = below;
  return { ...entry, settings: settings && { ...(settings.strategy ? shapeless : below), ...settings } };
}

function withInherited(entries: readonly Entry[], inherited: readonly Entry[]): Entry[] {
  const changed = inherited.map((below) => {
    const own = entries.find(({ name }) => name === below.name);
    return own?.rule === below.rule ? laidOver(own, below.settings ?? {}) : (own ?? below);
  });
  return [...changed, ...entries.filter((entry) => !inherited.some(({ name }) => name === entry.name))];
}

/** At most one entry for each rule in use. `inherited` are those at the top of the policy. */
export function readEntries(
  uses: JsonObject,
  side: ExtensionPointName,
  path: Path,
  diagnostics: Diagnostics,
  meanings: readonly Meaning[],
  inherited: readonly Entry[],
): Entry[] {
  if (Object.keys(uses).length > MOST_ENTRIES) {
    diagnostics.error(path, `has more than ${MOST_ENTRIES} rules`);
    return [];
  }
  const entries: Entry[] = [];
  for (const [key, value] of Object.entries(uses)) {
    for (const entry of readEntry(key, value, side, [...path, key], diagnostics, meanings, inherited)) {
      const twin = entries.find(
        (other) =>
          other.name.toLowerCase() === entry.name.toLowerCase() && !agree(entry, other) && !agree(other, entry),
      );
      if (twin) diagnostics.error(entry.path, `${entry.key} and ${twin.key} both set ${entry.name}; keep one`);
      else entries.push(entry);
    }
  }
  const takesEffect = (off: Entry): boolean => {
    const inForce = strategyOf(inherited.find(({ name }) => name === off.name) ?? off);
    return (
      (off.strategy ?? inForce) === inForce && !entries.some(({ name, settings }) => settings && name === off.name)
    );
  };
  return withInherited(
    entries.filter((entry) => entry.settings || takesEffect(entry)),
    inherited,
  );
}

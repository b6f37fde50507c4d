// The registry as plain data, for `berth rules` and the reference.
import { z } from 'zod';
import { Field } from '../../util/field.ts';
import { type Family, GROUPS, RULES, STRATEGY_NAMES } from './registry.ts';
import type { Rule } from './rule.ts';
import { allocationScore } from './upstream/allocation-score.ts';

export interface Argument {
  readonly name: string;
  readonly description: string;
  readonly required: boolean;
  readonly default?: unknown;
}

export interface CatalogueEntry {
  readonly name: string;
  readonly aliases: readonly string[];
  readonly family: Family | 'shorthand';
  readonly description: string;
  /** On unless a policy switches it off. */
  readonly default: boolean;
  readonly filter?: { readonly args: readonly Argument[]; readonly checkedAtBind: boolean };
  readonly score?: { readonly args: readonly Argument[]; readonly weight: number };
}

export const FAMILY_TITLES: Readonly<Record<CatalogueEntry['family'], string>> = {
  extra: 'Rules that Kubernetes lacks',
  upstream: "kube-scheduler's rules",
  shorthand: 'Shorthands',
  classic: 'Classic rules',
  tutorial: 'Names from tutorials',
};

export function argumentsOf(schema: z.ZodObject<Record<string, z.ZodType>>): Argument[] {
  const json = Field.root(z.toJSONSchema(schema, { io: 'input' }));
  const required = json.at('required').texts();
  return Array.from(
    json.at('properties').map((field) => field),
    ([name, field]) => ({
      name,
      description: field.at('description').text(),
      required: required.includes(name),
      // JSON Schema leaves out the default of a value that may be quoted.
      default: field.at('default').value ?? schema.shape[name]?.safeParse(undefined).data,
    }),
  );
}

function entryOf({ name, aliases = [], description, filter, score }: Rule, family: Family): CatalogueEntry {
  return {
    name,
    aliases,
    family,
    description,
    default: family === 'upstream',
    filter: filter && { args: argumentsOf(filter.args), checkedAtBind: filter.phases.includes('bind') },
    score: score && { args: argumentsOf(score.args), weight: score.weight },
  };
}

export function catalogue(): CatalogueEntry[] {
  const family = (name: Family): CatalogueEntry[] => RULES[name].map((rule) => entryOf(rule, name));
  const shorthand = { aliases: [], family: 'shorthand', default: false } as const;
  const groups = Object.entries(GROUPS).map(([name, rules]) => ({
    name,
    ...shorthand,
    description: `The filters ${rules.map((rule) => rule.name).join(', ')}.`,
    filter: { args: [], checkedAtBind: true },
  }));
  const strategies = Object.entries(STRATEGY_NAMES).map(([name, strategy]) => ({
    name,
    ...shorthand,
    description: `The score of NodeResourcesFit with the strategy ${strategy}, in place of the default one.`,
    score: {
      args: argumentsOf(allocationScore.args).filter(
        (arg) => arg.name === 'resources' || (arg.name === 'shape' && strategy === 'RequestedToCapacityRatio'),
      ),
      weight: 1,
    },
  }));
  return [
    ...family('extra'),
    ...family('upstream'),
    ...groups,
    ...strategies,
    ...family('classic'),
    ...family('tutorial'),
  ];
}

import { z } from 'zod';
import { groupBy } from '../../util/collections.ts';
import type { JsonObject } from '../../util/field.ts';
import { MEANINGS, type Meaning } from '../rules/registry.ts';
import { type ExtensionPointName, hasSide } from './entries.ts';
import { filterKeys, policySchema, profileSchema, scoreKeys } from './schema.ts';

/** One schema for all the names of a rule or group, so that the JSON Schema holds it once. */
function settingsOf(meanings: readonly Meaning[], side: ExtensionPointName): z.ZodObject {
  const [rule, second] = meanings[0]?.rules ?? [];
  const own = second ? {} : { ...rule?.[side]?.args.shape, rule: z.enum(meanings.map(({ name }) => name)).optional() };
  return z.strictObject({ ...own, ...(side === 'filter' ? filterKeys : scoreKeys).shape });
}

/** `mayOverride`: an entry may give only what differs from the top-level one of its name. */
function usesSchema(side: ExtensionPointName, mayOverride: boolean): z.ZodType {
  const meanings = MEANINGS.filter((meaning) => hasSide(meaning, side));
  const byName: Record<string, z.ZodType> = {};
  const all: z.ZodObject[] = [];
  for (const [description, synonyms] of groupBy(meanings, ({ rules }) =>
    rules.map((rule) => rule.description).join(' '),
  )) {
    const settings = mayOverride ? settingsOf(synonyms, side).partial() : settingsOf(synonyms, side);
    const use = z.union([z.boolean(), settings]).optional().describe(description);
    for (const { name } of synonyms) byName[name] = use;
    all.push(settings);
  }
  return z
    .object(byName)
    .catchall(z.union([z.literal(false), z.union(all).meta(mayOverride ? {} : { required: ['rule'] })]))
    .optional();
}

/** The policy's JSON Schema, for editors. It knows each name in its usual letter case only. */
export function policyJsonSchema(): JsonObject {
  const rulesOf = (mayOverride: boolean): z.ZodRawShape => ({
    filters: usesSchema('filter', mayOverride),
    scores: usesSchema('score', mayOverride),
  });
  const rules = rulesOf(false);
  const withProfiles = (own: z.ZodRawShape): z.ZodObject =>
    policySchema.extend({ ...rules, profiles: z.array(profileSchema.extend(own)).optional() });
  const withOverrides = withProfiles(rulesOf(true)).meta({
    anyOf: Object.keys(rules).map((key) => ({ required: [key] })),
  });
  const policy = z.union([withProfiles(rules), withOverrides]).meta({ title: 'berth policy' });
  return z.toJSONSchema(policy, { io: 'input', target: 'draft-7', reused: 'ref' });
}

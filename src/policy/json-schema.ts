import { z } from 'zod';
import type { JsonObject } from '../model/field.ts';
import { MEANINGS, type Meaning } from '../rules/registry.ts';
import { type SideName, hasSide } from './entries.ts';
import { filterKeys, policySchema, profileSchema, scoreKeys } from './schema.ts';

function settingsOf({ rules }: Meaning, side: SideName): z.ZodObject {
  const args = rules.length === 1 ? rules[0]?.[side]?.args.shape : {};
  return z.strictObject({ ...args, ...(side === 'filter' ? filterKeys : scoreKeys).shape });
}

function usesSchema(side: SideName): z.ZodType {
  const meanings = MEANINGS.filter((meaning) => hasSide(meaning, side));
  const byName = meanings.map((meaning) => {
    const description = meaning.rules.map((rule) => rule.description).join(' ');
    return [
      meaning.name,
      z
        .union([z.boolean(), settingsOf(meaning, side)])
        .optional()
        .describe(description),
    ] as const;
  });
  const secondUses = meanings
    .filter(({ rules }) => rules.length === 1)
    .map((meaning) => settingsOf(meaning, side).extend({ rule: z.literal(meaning.name) }));
  return z.object(Object.fromEntries(byName)).catchall(z.union(secondUses)).optional();
}

/** The policy's JSON Schema, for editors. It knows each name in its usual letter case only. */
export function policyJsonSchema(): JsonObject {
  const profile = profileSchema.extend({ filters: usesSchema('filter'), scores: usesSchema('score') });
  const policy = policySchema.extend({ profiles: z.array(profile).optional() }).meta({ title: 'berth policy' });
  return z.toJSONSchema(policy, { io: 'input', target: 'draft-7', reused: 'ref' });
}

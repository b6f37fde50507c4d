// Lays a profile's entries over the default rules.
import type { z } from 'zod';
import { RULES } from '../rules/registry.ts';
import type { Side } from '../rules/rule.ts';
import type { JsonObject } from '../util/field.ts';
import type { Diagnostics } from './diagnostics.ts';
import type { Entry } from './entries.ts';
import type { FilterUse, ScoreUse } from './policy.ts';
import { filterKeys, scoreKeys } from './schema.ts';

const STILL_RUNS = "takes effect only if kube-scheduler's own plugin is off too";

function overDefaults(entries: readonly Entry[], side: 'filter' | 'score', defaults: boolean): Entry[] {
  const upstream = RULES.upstream.flatMap((rule): Entry[] => {
    const { name } = rule;
    const given = entries.find((entry) => entry.name === name);
    if (given) return [given];
    return defaults && rule[side] ? [{ name, key: name, path: [], rule, settings: {}, strategy: undefined }] : [];
  });
  return [...upstream, ...entries.filter((entry) => !RULES.upstream.some(({ name }) => name === entry.name))];
}

function compile<T, K extends z.ZodObject>(
  { name, path, settings }: Entry,
  side: Side<T> | undefined,
  commonKeys: K,
  diagnostics: Diagnostics,
): { readonly prepare: T; readonly common: z.output<K> } | undefined {
  if (!settings || !side) return undefined;
  const reserved = Object.keys(commonKeys.shape);
  const args: JsonObject = Object.fromEntries(Object.entries(settings).filter(([key]) => !reserved.includes(key)));
  const common = diagnostics.parse(commonKeys, settings, path);
  const prepare = diagnostics.attempt(side.args, args, path, () => side.compile(args, name), [...reserved, 'rule']);
  return common && prepare && { prepare, common };
}

export function filterUses(
  entries: readonly Entry[],
  defaults: boolean,
  auditAll: boolean,
  diagnostics: Diagnostics,
): FilterUse[] {
  return overDefaults(entries, 'filter', defaults).flatMap((entry) => {
    const { name, rule, path } = entry;
    const upstream = name === rule.name && RULES.upstream.includes(rule);
    if (upstream && !entry.settings) diagnostics.warn(path, `switching ${name} off ${STILL_RUNS}`);
    const compiled = compile(entry, rule.filter, filterKeys, diagnostics);
    if (!compiled) return [];
    const { maxWait } = compiled.common;
    const audit = compiled.common.audit || (auditAll && !upstream);
    if (upstream && (audit || maxWait !== undefined)) diagnostics.warn(path, `relaxing ${name} ${STILL_RUNS}`);
    if (!upstream && !audit && maxWait === undefined) {
      diagnostics.warn(
        path,
        `${name} has no maxWait: a pod that it holds back waits for good, as no autoscaler adds a node for it`,
      );
    }
    return [{ name, rule, prepare: compiled.prepare, upstream, audit, maxWait }];
  });
}

export function scoreUses(entries: readonly Entry[], defaults: boolean, diagnostics: Diagnostics): ScoreUse[] {
  return overDefaults(entries, 'score', defaults).flatMap((entry) => {
    const { name, rule } = entry;
    const compiled = compile(entry, rule.score, scoreKeys, diagnostics);
    if (!compiled || !rule.score) return [];
    return [{ name, rule, prepare: compiled.prepare, weight: compiled.common.weight ?? rule.score.weight }];
  });
}

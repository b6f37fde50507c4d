// Lays a profile's entries over kube-scheduler's rules.
import type { z } from 'zod';
import type { Features } from '../../cluster/model/release.ts';
import { entryOf } from '../../util/collections.ts';
import type { JsonObject } from '../../util/field.ts';
import type { Distribute } from '../rules/distribution.ts';
import { RULES } from '../rules/registry.ts';
import type { Distributing, ExtensionPoint } from '../rules/rule.ts';
import type { Diagnostics } from './diagnostics.ts';
import { type Entry, laidOver } from './entries.ts';
import type { BaseProfile, BaseRule, ConfiguredFilter, ConfiguredScore } from './policy.ts';
import { filterKeys, scoreKeys } from './schema.ts';

const STILL_RUNS = "takes effect only if kube-scheduler's own plugin is off too";

export interface Compilation {
  readonly base: BaseProfile;
  readonly features: Features;
  readonly diagnostics: Diagnostics;
  /** An entry at the top of the policy is in every profile, and is compiled once. */
  readonly filters: Map<Entry, ConfiguredFilter[]>;
  readonly scores: Map<Entry, ConfiguredScore[]>;
}

function overBase(entries: readonly Entry[], base: readonly BaseRule[], defaults: boolean): Entry[] {
  const upstream = base.flatMap(({ rule, args }): Entry[] => {
    const { name } = rule;
    const given = entries.find((entry) => entry.name === name);
    if (!given) return defaults ? [{ name, key: name, path: [], rule, settings: args, strategy: undefined }] : [];
    return [laidOver(given, args)];
  });
  return [...upstream, ...entries.filter((entry) => !base.some(({ rule }) => rule.name === entry.name))];
}

interface Compiled<T> {
  readonly args: JsonObject;
  readonly prepare: T;
  readonly distribute?: Distribute;
}

function compile<T, K extends z.ZodObject>(
  { name, path, settings }: Entry,
  side: (ExtensionPoint<T> & Distributing) | undefined,
  commonKeys: K,
  { features, diagnostics }: Compilation,
): (Compiled<T> & { readonly common: z.output<K> }) | undefined {
  if (!settings || !side) return undefined;
  const reserved = Object.keys(commonKeys.shape);
  const args: JsonObject = Object.fromEntries(Object.entries(settings).filter(([key]) => !reserved.includes(key)));
  const common = diagnostics.parse(commonKeys, settings, path);
  const prepare = diagnostics.attempt(side.args, args, path, () => side.compile(args, { name, features }), [
    ...reserved,
    'rule',
  ]);
  return common && prepare && { args, prepare, common, distribute: side.distribute?.compile(args, { name, features }) };
}

export function filterUses(
  entries: readonly Entry[],
  defaults: boolean,
  auditAll: boolean,
  compilation: Compilation,
): ConfiguredFilter[] {
  const { base, diagnostics } = compilation;
  const usesOf = (entry: Entry): ConfiguredFilter[] => {
    const { name, rule, path } = entry;
    const upstream = name === rule.name && RULES.upstream.includes(rule);
    if (upstream && !entry.settings) diagnostics.warn(path, `switching ${name} off ${STILL_RUNS}`);
    const compiled = compile(entry, rule.filter, filterKeys, compilation);
    if (!compiled) return [];
    const { common, ...use } = compiled;
    const { maxWait } = common;
    const audit = common.audit || (auditAll && !upstream);
    if (upstream && (audit || maxWait !== undefined)) diagnostics.warn(path, `relaxing ${name} ${STILL_RUNS}`);
    if (!upstream && !audit && !rule.filter?.readsQueue && maxWait === undefined) {
      diagnostics.warn(
        path,
        `${name} has no maxWait: a pod that it holds back waits for good, as no autoscaler adds a node for it`,
      );
    }
    const delegated = upstream && !base.filters.some((each) => each.rule === rule && !each.delegated);
    return [{ name, rule, ...use, upstream, delegated, audit, maxWait }];
  };
  return overBase(entries, base.filters, defaults).flatMap((entry) =>
    entryOf(compilation.filters, entry, () => usesOf(entry)),
  );
}

export function scoreUses(entries: readonly Entry[], defaults: boolean, compilation: Compilation): ConfiguredScore[] {
  const { scores } = compilation.base;
  const usesOf = (entry: Entry): ConfiguredScore[] => {
    const { name, rule } = entry;
    const compiled = compile(entry, rule.score, scoreKeys, compilation);
    if (!compiled || !rule.score) return [];
    const usual = scores.find((each) => each.rule.name === name)?.weight ?? rule.score.weight;
    const { common, ...use } = compiled;
    return [{ name, rule, ...use, weight: common.weight ?? usual }];
  };
  return overBase(entries, scores, defaults).flatMap((entry) =>
    entryOf(compilation.scores, entry, () => usesOf(entry)),
  );
}

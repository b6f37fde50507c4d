import { DEFAULT_FEATURES } from '../../cluster/model/release.ts';
import { InputError } from '../../util/errors.ts';
import { type Path, isObject, valueAt } from '../../util/field.ts';
import { groupFit } from '../rules/extra/group-fit.ts';
import { nodeLoad } from '../rules/extra/node-load.ts';
import { MEANINGS, type Meaning } from '../rules/registry.ts';
import { Diagnostics } from './diagnostics.ts';
import { type Entry, type ExtensionPointName, readEntries } from './entries.ts';
import type { BaseProfile, ConfiguredFilter, Policy, Profile } from './policy.ts';
import { compilePools } from './pool-settings.ts';
import { whyUnreachable } from './reachability.ts';
import { DEFAULT_BASE } from './scheduler-setup.ts';
import { policySchema } from './schema.ts';
import { type Compilation, filterUses, scoreUses } from './uses.ts';

type Rules = Pick<Profile, Exclude<keyof BaseProfile, 'httpTimeoutMs' | 'leaseKey'>>;

type Entries = Readonly<Record<ExtensionPointName, readonly Entry[]>>;

/** `owner` is a profile, or the policy itself. */
function entriesOf(
  owner: unknown,
  path: Path,
  diagnostics: Diagnostics,
  meanings: readonly Meaning[],
  inherited?: Entries,
): Entries {
  const read = (side: ExtensionPointName): Entry[] => {
    const uses = valueAt(owner, [`${side}s`]);
    const at = [...path, `${side}s`];
    return readEntries(isObject(uses) ? uses : {}, side, at, diagnostics, meanings, inherited?.[side] ?? []);
  };
  return { filter: read('filter'), score: read('score') };
}

/** The score of an enforced filter that brings one, unless the policy says something of that score itself. */
function impliedScores(filters: readonly ConfiguredFilter[], given: readonly Entry[]): Entry[] {
  return filters
    .filter(({ rule, audit }) => rule.filter?.readsQueue && rule.score && !audit)
    .filter(({ rule }) => !given.some((entry) => entry.rule === rule))
    .map(({ name, rule, args = {} }) => ({ name, key: name, path: [], rule, settings: args, strategy: undefined }));
}

function compileRules({ filter, score }: Entries, defaults: boolean, audit: boolean, compilation: Compilation): Rules {
  const filters = filterUses(filter, defaults, audit, compilation);
  return {
    ...compilation.base,
    filters,
    scores: scoreUses([...score, ...impliedScores(filters, score)], defaults, compilation),
  };
}

/** Turns a parsed policy file into a policy, or into diagnostics of which at least one is an error. */
export function compilePolicy(
  raw: unknown,
  source: string,
  hash: string,
  diagnostics: Diagnostics,
  meanings = MEANINGS,
  base: BaseProfile = DEFAULT_BASE,
  features = DEFAULT_FEATURES,
): Policy | undefined {
  const compilation: Compilation = { base, features, diagnostics, filters: new Map(), scores: new Map() };
  const file = diagnostics.parse(policySchema, raw, []);
  // The rules are checked even if the rest is broken, so that one run shows every error.
  const rawProfiles: unknown[] = isObject(raw) && Array.isArray(raw.profiles) ? raw.profiles : [];
  const audit = file?.audit ?? false;
  const forAll = entriesOf(raw, [], diagnostics, meanings);
  const defaultRules = compileRules(forAll, true, audit, compilation);
  const rules = rawProfiles.map((profile, index) => {
    const entries = entriesOf(profile, ['profiles', index], diagnostics, meanings, forAll);
    return compileRules(entries, file?.profiles[index]?.defaults ?? true, audit, compilation);
  });
  const names = rawProfiles.map((profile) => valueAt(profile, ['name']));
  for (const [index, name] of names.entries()) {
    if (typeof name === 'string' && names.indexOf(name) < index)
      diagnostics.error(['profiles', index, 'name'], `another profile is named ${name}`, 'value');
  }
  if (!file) return undefined;

  const profiles: Profile[] = [];
  for (const [index, { name, match, defaults, deletionCost, preemption }] of file.profiles.entries()) {
    const profile = {
      name,
      match,
      deletionCost,
      ...defaultRules,
      ...rules[index],
      preemption: { ...file.preemption, ...preemption, audit },
    };
    const unreachable = whyUnreachable(profile, profiles);
    const path = ['profiles', index];
    if (unreachable) diagnostics.warn(path, `the profile ${name} can never match: ${unreachable}`);
    if (profile.preemption.protect?.length === 0)
      diagnostics.warn(path, 'an empty protect selector protects every pod');
    if (!defaults)
      diagnostics.warn(
        [...path, 'defaults'],
        "kube-scheduler's own filters still apply unless its plugins are off too",
      );
    profiles.push(profile);
  }
  const nodePools = compilePools(file.nodePools, diagnostics);
  if (diagnostics.failed) return undefined;

  const fallback = {
    name: 'default',
    match: {},
    isStock: forAll.filter.length + forAll.score.length === 0,
    ...defaultRules,
    preemption: { ...file.preemption, audit },
  };
  const usesLoad = [...profiles, fallback].some(({ filters, scores }) =>
    [...filters, ...scores].some(({ rule }) => rule === nodeLoad),
  );
  const over: Policy['over'] = (...scheduler) => {
    const errors = new Diagnostics();
    const compiled = compilePolicy(raw, source, hash, errors, meanings, ...scheduler);
    const problem = errors.all.find(({ severity }) => severity === 'error')?.message;
    if (!compiled) throw new InputError(`${source} does not go with kube-scheduler's configuration: ${problem}`);
    return { profiles: compiled.profiles, fallback: compiled.fallback };
  };
  const hasRules = profiles.length > 0 || !fallback.isStock;
  return {
    source,
    hash,
    hasRules,
    readsQueue: [...profiles, fallback].some(
      ({ filters, scores }) =>
        filters.some(({ rule }) => rule.filter?.readsQueue) || scores.some(({ rule }) => rule === groupFit),
    ),
    profiles,
    fallback,
    nodePools,
    prices: file.prices,
    workloadKinds: file.workloadKinds,
    trust: file.trust,
    over,
    load: usesLoad ? file.nodeLoad : undefined,
  };
}

/** The rules and weights of kube-scheduler's default profile. */
export function defaultPolicy(): Policy {
  const policy = compilePolicy(
    { apiVersion: 'berth/v1', kind: 'Policy' },
    'built-in default',
    'default',
    new Diagnostics(),
  );
  if (!policy) throw new Error('the built-in policy does not compile');
  return policy;
}

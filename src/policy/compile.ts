import { DEFAULT_FEATURES } from '../model/release.ts';
import { nodeLoad } from '../rules/extra/node-load.ts';
import { MEANINGS, type Meaning } from '../rules/registry.ts';
import { InputError } from '../util/errors.ts';
import { type JsonObject, isObject, valueAt } from '../util/field.ts';
import { Diagnostics } from './diagnostics.ts';
import { type ExtensionPointName, readEntries } from './entries.ts';
import type { BaseProfile, Policy, Profile } from './policy.ts';
import { compilePools } from './pool-settings.ts';
import { whyUnreachable } from './reachability.ts';
import { DEFAULT_BASE } from './scheduler-setup.ts';
import { policySchema } from './schema.ts';
import { type Compilation, filterUses, scoreUses } from './uses.ts';

type Rules = Pick<Profile, Exclude<keyof BaseProfile, 'httpTimeoutMs' | 'leaseKey'>>;

function compileRules(
  profile: JsonObject,
  index: number,
  defaults: boolean,
  audit: boolean,
  compilation: Compilation,
  meanings: readonly Meaning[],
): Rules {
  const { diagnostics, base } = compilation;
  const entries = (side: ExtensionPointName): ReturnType<typeof readEntries> => {
    const uses = profile[`${side}s`];
    return isObject(uses) ? readEntries(uses, side, ['profiles', index, `${side}s`], diagnostics, meanings) : [];
  };
  return {
    ...base,
    filters: filterUses(entries('filter'), defaults, audit, compilation),
    scores: scoreUses(entries('score'), defaults, compilation),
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
  const compilation = { base, features, diagnostics };
  const file = diagnostics.parse(policySchema, raw, []);
  // The rules are checked even if the rest is broken, so that one run shows every error.
  const rawProfiles: unknown[] = isObject(raw) && Array.isArray(raw.profiles) ? raw.profiles : [];
  const rules = rawProfiles.map((profile, index) =>
    compileRules(
      isObject(profile) ? profile : {},
      index,
      file?.profiles[index]?.defaults ?? true,
      file?.audit ?? false,
      compilation,
      meanings,
    ),
  );
  const names = rawProfiles.map((profile) => valueAt(profile, ['name']));
  for (const [index, name] of names.entries()) {
    if (typeof name === 'string' && names.indexOf(name) < index)
      diagnostics.error(['profiles', index, 'name'], `another profile is named ${name}`, 'value');
  }
  if (!file) return undefined;

  const { audit } = file;
  const defaultRules = compileRules({}, 0, true, audit, compilation, meanings);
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
    ...defaultRules,
    preemption: { ...file.preemption, audit },
  };
  const usesLoad = profiles.some(({ filters, scores }) =>
    [...filters, ...scores].some(({ rule }) => rule === nodeLoad),
  );
  const over: Policy['over'] = (...scheduler) => {
    const errors = new Diagnostics();
    const compiled = compilePolicy(raw, source, hash, errors, meanings, ...scheduler);
    const problem = errors.all.find(({ severity }) => severity === 'error')?.message;
    if (!compiled) throw new InputError(`${source} does not go with kube-scheduler's configuration: ${problem}`);
    return { profiles: compiled.profiles, fallback: compiled.fallback };
  };
  const hasRules = profiles.length > 0;
  return { source, hash, hasRules, profiles, fallback, nodePools, over, load: usesLoad ? file.nodeLoad : undefined };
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

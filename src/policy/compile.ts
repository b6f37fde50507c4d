import { type JsonObject, isObject } from '../model/field.ts';
import { nodeLoad } from '../rules/extra/node-load.ts';
import { type SideName, readEntries } from './entries.ts';
import { Findings } from './findings.ts';
import type { Policy, Profile } from './policy.ts';
import { whyUnreachable } from './reachability.ts';
import { policySchema } from './schema.ts';
import { filterUses, scoreUses } from './uses.ts';

type Rules = Pick<Profile, 'filters' | 'scores'>;

function compileRules(
  profile: JsonObject,
  index: number,
  defaults: boolean,
  audit: boolean,
  findings: Findings,
): Rules {
  const entries = (side: SideName): ReturnType<typeof readEntries> => {
    const uses = profile[`${side}s`];
    return isObject(uses) ? readEntries(uses, side, ['profiles', index, `${side}s`], findings) : [];
  };
  return {
    filters: filterUses(entries('filter'), defaults, audit, findings),
    scores: scoreUses(entries('score'), defaults, findings),
  };
}

/** Turns a parsed policy file into a policy, or into findings of which at least one is an error. */
export function compilePolicy(raw: unknown, source: string, hash: string, findings: Findings): Policy | undefined {
  const file = findings.parse(policySchema, raw, []);
  // The rules are checked even if the rest is broken, so that one run shows every fault.
  const rawProfiles: unknown[] = isObject(raw) && Array.isArray(raw.profiles) ? raw.profiles : [];
  const rules = rawProfiles.map((profile, index) =>
    compileRules(
      isObject(profile) ? profile : {},
      index,
      file?.profiles[index]?.defaults ?? true,
      file?.audit ?? false,
      findings,
    ),
  );
  if (!file) return undefined;

  const { audit } = file;
  const profiles: Profile[] = [];
  for (const [index, { name, match, defaults, preemption }] of file.profiles.entries()) {
    const { filters = [], scores = [] } = rules[index] ?? {};
    const profile = { name, match, filters, scores, preemption: { ...file.preemption, ...preemption, audit } };
    const unreachable = whyUnreachable(profile, profiles);
    const path = ['profiles', index];
    if (profiles.some((other) => other.name === name)) {
      findings.error([...path, 'name'], `another profile is named ${name}`, 'value');
    } else if (unreachable) {
      findings.warn(path, `the profile ${name} can never match: ${unreachable}`);
    }
    if (!defaults)
      findings.warn([...path, 'defaults'], "kube-scheduler's own filters still apply unless its plugins are off too");
    profiles.push(profile);
  }
  if (findings.failed) return undefined;

  const fallback = {
    name: 'default',
    match: {},
    ...compileRules({}, 0, true, audit, findings),
    preemption: { ...file.preemption, audit },
  };
  const usesLoad = profiles.some(({ filters, scores }) =>
    [...filters, ...scores].some(({ rule }) => rule === nodeLoad),
  );
  return { source, hash, profiles, fallback, load: usesLoad ? file.nodeLoad : undefined };
}

/** The rules and weights of kube-scheduler's default profile. */
export function defaultPolicy(): Policy {
  const policy = compilePolicy(
    { apiVersion: 'berth/v1', kind: 'Policy' },
    'built-in default',
    'default',
    new Findings(),
  );
  if (!policy) throw new Error('the built-in policy does not compile');
  return policy;
}

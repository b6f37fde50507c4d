// Reads the KubeSchedulerConfiguration that kube-scheduler runs with.
import { keyOf } from '../cluster/model/meta.ts';
import { DEFAULT_SCHEDULER } from '../cluster/model/pods/pod.ts';
import type { ExtensionPointName } from '../scheduling/policy/entries.ts';
import type { BaseProfile, BaseRule } from '../scheduling/policy/policy.ts';
import { DEFAULT_BASE, type SchedulerSetup } from '../scheduling/policy/scheduler-setup.ts';
import { RULES } from '../scheduling/rules/registry.ts';
import { smallest } from '../util/collections.ts';
import { parseDuration } from '../util/duration.ts';
import type { Warn } from '../util/errors.ts';
import { Field } from '../util/field.ts';
import { didYouMean } from '../util/spelling.ts';
import { DEFAULT_TIMING } from '../util/telemetry/timing.ts';
import { nameOf, readText } from '../util/text-file.ts';
import { argsFor, warnOfUnknownArgs } from './plugin-args.ts';
import { type ConfigFile, inFile, readSchedulerConfig } from './scheduler-document.ts';
import { DEFAULT_PLUGINS, DELEGABLE, disabledAt, pluginsAt, scoresNothing } from './scheduler-plugins.ts';

/** The extended resources that an extender checks in kube-scheduler's place. */
function resourcesLeftTo(extenders: readonly Field[]): string[] {
  return extenders
    .flatMap((extender) => extender.at('managedResources').items())
    .filter((resource) => resource.at('ignoredByScheduler').flag())
    .map((resource) => resource.at('name').text());
}

/** The names under `disabled` that leave a side to berth, and do not switch it off. */
function leftToBerth(plugins: Field, side: ExtensionPointName): string[] {
  const isAllOff = pluginsAt(plugins, side).length === 0;
  return [...(isAllOff ? ['*'] : []), ...(side === 'filter' ? DELEGABLE : [])];
}

/** Only one extender may bind, and that is berth. Go reads 0 as the default. */
function httpTimeoutOf(extenders: readonly Field[]): number | undefined {
  const binding = extenders.filter((extender) => extender.at('bindVerb').text() !== '');
  const timeouts = (binding.length > 0 ? binding : extenders).map(
    (extender) => parseDuration(extender.at('httpTimeout').text()) || DEFAULT_TIMING.httpTimeoutMs,
  );
  return timeouts.length > 0 ? smallest(timeouts) : undefined;
}

function readProfile(profile: Field, config: Field, warn: Warn): BaseProfile {
  const extenders = config.at('extenders').items();
  const [plugins, election] = [profile.at('plugins'), config.at('leaderElection')];
  const configured = new Map(
    profile.at('pluginConfig').list((item) => [item.at('name').required().text(), item.at('args')]),
  );
  const argsOf = (name: string): Field => configured.get(name) ?? Field.root({});
  const ignoredResources = resourcesLeftTo(extenders);

  const rulesOf = (side: ExtensionPointName): BaseRule[] => {
    const left = extenders.length > 0 ? leftToBerth(plugins, side) : [];
    const running = pluginsAt(plugins, side).map(({ name }) => name);
    const disabled = disabledAt(plugins, side).filter((name) => !left.includes(name));
    return pluginsAt(plugins, side, disabled).flatMap(({ name, weight }) => {
      const rule = RULES.upstream.find((each) => each.name === name && each[side]);
      if (!rule) return [];
      const args = argsFor(rule, side, argsOf(name));
      if (name === 'NodeResourcesFit' && side === 'filter' && ignoredResources.length > 0)
        args.ignoredResources = ignoredResources;
      return { rule, args, weight, delegated: !running.includes(name) };
    });
  };

  const used = ['preFilter', 'filter', 'postFilter', 'score'].flatMap((point) => pluginsAt(plugins, point));
  for (const name of new Set([...used.map((plugin) => plugin.name), ...configured.keys()])) {
    if (DEFAULT_PLUGINS.includes(name)) warnOfUnknownArgs(name, argsOf(name), warn);
    else warn(`berth does not have the plugin ${name}, and judges pods without it${didYouMean(name, DEFAULT_PLUGINS)}`);
  }

  const count = (key: keyof typeof DEFAULT_BASE.dryRun): number =>
    argsOf('DefaultPreemption').at(key).integer(DEFAULT_BASE.dryRun[key]);
  const preempts = pluginsAt(plugins, 'postFilter').some(({ name }) => name === 'DefaultPreemption');
  return {
    filters: rulesOf('filter'),
    scores: rulesOf('score'),
    httpTimeoutMs: httpTimeoutOf(extenders),
    leaseKey: keyOf(
      election.at('resourceNamespace').text('kube-system'),
      election.at('resourceName').text('kube-scheduler'),
    ),
    decidesAlone: scoresNothing(plugins) && extenders.length === 1,
    percentageOfNodesToScore: profile
      .at('percentageOfNodesToScore')
      .integer(config.at('percentageOfNodesToScore').integer()),
    dryRun: preempts
      ? {
          minCandidateNodesPercentage: count('minCandidateNodesPercentage'),
          minCandidateNodesAbsolute: count('minCandidateNodesAbsolute'),
        }
      : undefined,
  };
}

export function parseSchedulerSetup(file: ConfigFile, warn: Warn): SchedulerSetup {
  const config = Field.root(readSchedulerConfig(file).toJS(), 'manifest');
  return inFile(file.name, () => {
    const listed = config.at('profiles').items();
    const setup = new Map<string, BaseProfile>();
    for (const profile of listed.length > 0 ? listed : [Field.root({})]) {
      const name = profile.at('schedulerName').text(DEFAULT_SCHEDULER);
      if (setup.has(name)) profile.at('schedulerName').fail(`another profile is named ${name}`);
      setup.set(
        name,
        readProfile(profile, config, (message) => warn(`${file.name}, profile ${name}: ${message}`)),
      );
    }
    return setup;
  });
}

export async function readSchedulerSetup(path: string | undefined, warn: Warn): Promise<SchedulerSetup | undefined> {
  return path === undefined ? undefined : parseSchedulerSetup({ name: nameOf(path), text: await readText(path) }, warn);
}

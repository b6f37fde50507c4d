// The KubeSchedulerConfiguration that registers berth.
import type { Document } from 'yaml';
import { DEFAULT_SCHEDULER } from '../cluster/model/pods/pod.ts';
import { RULES } from '../scheduling/rules/registry.ts';
import { InputError } from '../util/errors.ts';
import { Field, type JsonObject, type Path } from '../util/field.ts';
import type { Mode } from './modes.ts';
import { type ConfigFile, inFile, newSchedulerConfig, put, readSchedulerConfig } from './scheduler-document.ts';
import {
  DEFAULT_PLUGINS,
  DELEGABLE,
  enabledAt,
  multiPointPlugins,
  pluginsAt,
  scoresNothing,
} from './scheduler-plugins.ts';
import { parseSchedulerSetup } from './scheduler-setup.ts';

export interface SchedulerSettings {
  readonly url: string;
  readonly mode: Mode;
  /** Switch off the two filters that cost kube-scheduler most, which berth answers from indexes. */
  readonly delegateFilters?: boolean;
  readonly schedulerName?: string;
  readonly kubeconfig?: string;
  readonly leaderElect?: boolean;
  readonly leaseName?: string;
  readonly leaseNamespace?: string;
  readonly caFile?: string;
  readonly certFile?: string;
  readonly keyFile?: string;
  readonly serverName?: string;
  readonly weight?: number;
  readonly ignorable?: boolean;
  readonly wholeNodes?: boolean;
}

function extenderEntry({ url, caFile, certFile, keyFile, serverName, ...settings }: SchedulerSettings): JsonObject {
  return {
    urlPrefix: url,
    filterVerb: 'filter',
    prioritizeVerb: 'prioritize',
    bindVerb: 'bind',
    preemptVerb: 'preempt',
    weight: settings.weight ?? 1,
    nodeCacheCapable: !settings.wholeNodes,
    ignorable: settings.ignorable ?? false,
    httpTimeout: '5s',
    // Never `enableHTTPS`: all that it does is turn verification off when no CA is given.
    ...((caFile ?? certFile ?? serverName) !== undefined && { tlsConfig: { caFile, certFile, keyFile, serverName } }),
  };
}

function addExtender(document: Document, config: Field, settings: SchedulerSettings): void {
  const extenders = config.at('extenders').items();
  const isBerth = (entry: Field): boolean => entry.at('urlPrefix').text().replace(/\/$/, '') === settings.url;
  const other = extenders.find((entry) => !isBerth(entry) && entry.at('bindVerb').text() !== '');
  other?.at('bindVerb').fail("only one extender may bind; remove this verb, or the entry if it is an earlier berth's");
  const index = extenders.findIndex(isBerth);
  put(document, ['extenders', index < 0 ? extenders.length : index], extenderEntry(settings));
}

function setProfiles(document: Document, config: Field, { schedulerName }: SchedulerSettings): string[] {
  const names = config.at('profiles').list((profile) => profile.at('schedulerName').text(DEFAULT_SCHEDULER));
  const wanted = schedulerName ?? names[0] ?? DEFAULT_SCHEDULER;
  const all = names.includes(wanted) ? names : [...names, wanted];
  for (const [index, name] of all.entries()) put(document, ['profiles', index, 'schedulerName'], name);
  return [wanted, ...all.filter((name) => name !== wanted)];
}

/**
 * Switches kube-scheduler's scoring off, and keeps what the profile said of it where berth reads it: weights move to
 * multiPoint, and plugins that did not score are named beside the `*`. Returns the plugins whose score is lost.
 */
function leaveScoresToBerth(document: Document, plugins: Field): string[] {
  put(document, [...plugins.path, 'preScore'], { disabled: [{ name: '*' }] });
  if (scoresNothing(plugins)) return [];
  const scoring = pluginsAt(plugins, 'score');
  const shared = multiPointPlugins(plugins);
  const isShared = (name: string): boolean =>
    DEFAULT_PLUGINS.includes(name) && shared.some((each) => each.name === name);
  const weighted = enabledAt(plugins, 'score').filter(({ name }) => isShared(name));
  const listed = plugins
    .at('multiPoint')
    .at('enabled')
    .list((plugin) => plugin.at('name').text());
  let end = listed.length;
  for (const plugin of weighted) {
    const index = listed.includes(plugin.name) ? listed.indexOf(plugin.name) : end++;
    put(document, [...plugins.path, 'multiPoint', 'enabled', index], plugin);
  }
  const silent = RULES.upstream.filter(
    ({ name, score }) => score && isShared(name) && !scoring.some((each) => each.name === name),
  );
  put(document, [...plugins.path, 'score'], { disabled: [{ name: '*' }, ...silent.map(({ name }) => ({ name }))] });
  return scoring.map(({ name }) => name).filter((name) => !isShared(name));
}

function delegateFilters(document: Document, plugins: Field): void {
  for (const point of ['preFilter', 'filter'].map((name) => plugins.at(name))) {
    const others = (list: string): unknown[] =>
      point
        .at(list)
        .items()
        .filter((plugin) => !DELEGABLE.includes(plugin.at('name').text()))
        .map(({ value }) => value);
    if (point.at('enabled').present) put(document, [...point.path, 'enabled'], others('enabled'));
    put(document, [...point.path, 'disabled'], [...others('disabled'), ...DELEGABLE.map((name) => ({ name }))]);
  }
}

function merge(document: Document, settings: SchedulerSettings): string[] {
  const config = Field.root(document.toJS());
  const warnings: string[] = [];
  const set = (path: Path, value: unknown): void => (value === undefined ? undefined : put(document, path, value));
  const [name, ...others] = setProfiles(document, config, settings);
  if (others.length > 0)
    warnings.push(`an extender serves every profile, so berth is also called for ${others.join(', ')}`);

  // An extender is called for every profile, so each needs the same changes.
  for (const plugins of Field.root(document.toJS())
    .at('profiles')
    .list((profile) => profile.at('plugins'))) {
    if (settings.mode === 'advise' && scoresNothing(plugins))
      warnings.push("the base switches kube-scheduler's scores off, which suits decide mode");
    const lost = settings.mode === 'decide' ? leaveScoresToBerth(document, plugins) : [];
    if (lost.length > 0) warnings.push(`decide mode drops any score of ${lost.join(', ')}; advise mode keeps it`);
    if (settings.delegateFilters) delegateFilters(document, plugins);
  }

  set(['clientConnection', 'kubeconfig'], settings.kubeconfig);
  set(['leaderElection', 'leaderElect'], settings.leaderElect);
  // A second scheduler must not compete for the lease of the first.
  const isSecond =
    ![name, ...others].includes(DEFAULT_SCHEDULER) && !config.at('leaderElection').at('resourceName').present;
  set(['leaderElection', 'resourceName'], settings.leaseName ?? (isSecond ? name : undefined));
  set(['leaderElection', 'resourceNamespace'], settings.leaseNamespace);

  addExtender(document, config, settings);
  return warnings;
}

export function schedulerConfig(
  settings: SchedulerSettings,
  base?: ConfigFile,
): { document: Document; warnings: string[] } {
  if (settings.delegateFilters && settings.ignorable)
    throw new InputError('with --ignorable, nobody would check the delegated filters while berth fails');
  if (!base) {
    const document = newSchedulerConfig();
    return { document, warnings: merge(document, settings) };
  }
  const document = readSchedulerConfig(base);
  const hasSettings = /"(?:pluginConfig|multiPoint|enabled|ignoredByScheduler)":/.test(JSON.stringify(document));
  const warnings = inFile(base.name, () => merge(document, settings));
  parseSchedulerSetup(base, (warning) => warnings.push(warning));
  if (hasSettings)
    warnings.push(
      "berth follows the base's plugin settings only if you also give the output to `berth serve --scheduler-config`",
    );
  return { document, warnings };
}

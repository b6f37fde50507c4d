// Which plugins a profile of kube-scheduler's runs at an extension point, by the rules of its `plugins` section.
import { RULES } from '../scheduling/rules/registry.ts';
import type { Field } from '../util/field.ts';

/** The two filters that cost kube-scheduler most, and that berth answers from indexes. */
export const DELEGABLE = ['InterPodAffinity', 'PodTopologySpread'];
export const DEFAULT_PLUGINS: readonly string[] = [
  ...RULES.upstream.map(({ name }) => name),
  'SchedulingGates',
  'PrioritySort',
  'DefaultPreemption',
  'DefaultBinder',
];

export interface Plugin {
  readonly name: string;
  /** Undefined for a default plugin that the file does not list. */
  readonly weight?: number;
}

export function enabledAt(plugins: Field, point: string): readonly Plugin[] {
  const read = (plugin: Field): Plugin => ({
    name: plugin.at('name').required().text(),
    // A plugin that is listed without a weight loses its default one.
    weight: plugin.at('weight').integer() || 1,
  });
  return plugins.at(point).at('enabled').list(read);
}

export function disabledAt(plugins: Field, point: string): readonly string[] {
  return plugins
    .at(point)
    .at('disabled')
    .list((plugin) => plugin.at('name').text());
}

function without(all: readonly Plugin[], disabled: readonly string[]): Plugin[] {
  return disabled.includes('*') ? [] : all.filter(({ name }) => !disabled.includes(name));
}

function isAmong(all: readonly Plugin[]): (plugin: Plugin) => boolean {
  return ({ name }) => all.some((other) => other.name === name);
}

/** A default plugin keeps its place when it is listed again, unless it was disabled too. */
export function multiPointPlugins(plugins: Field): Plugin[] {
  const listed = enabledAt(plugins, 'multiPoint');
  const kept = without(
    DEFAULT_PLUGINS.map((name) => ({ name })),
    disabledAt(plugins, 'multiPoint'),
  );
  return [
    ...kept.map((plugin) => listed.find(({ name }) => name === plugin.name) ?? plugin),
    ...listed.filter((plugin) => !isAmong(kept)(plugin)),
  ];
}

/** In the order in which they run. It includes multiPoint plugins that do not serve this point. */
export function pluginsAt(plugins: Field, point: string, disabled = disabledAt(plugins, point)): Plugin[] {
  const own = enabledAt(plugins, point);
  const shared = without(multiPointPlugins(plugins), disabled);
  return [
    ...own.filter(isAmong(shared)),
    ...shared.filter((plugin) => !isAmong(own)(plugin)),
    ...own.filter((plugin) => !isAmong(shared)(plugin)),
  ];
}

/** Whether kube-scheduler scores no node, as in decide mode. */
export function scoresNothing(plugins: Field): boolean {
  return disabledAt(plugins, 'score').includes('*') && enabledAt(plugins, 'score').length === 0;
}

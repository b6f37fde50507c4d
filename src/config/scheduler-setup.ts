// Reads the KubeSchedulerConfiguration that kube-scheduler runs with.
import type { SchedulerProfile, SchedulerSetup } from '../policy/scheduler-setup.ts';
import { RULES } from '../rules/registry.ts';
import { InputError } from '../util/errors.ts';
import { Field, FieldError } from '../util/field.ts';
import { nameOf, readText } from '../util/text-file.ts';
import { DEFAULT_SCHEDULER, readSchedulerConfig } from './scheduler-config.ts';

function namesIn(plugins: Field, point: string, list: 'enabled' | 'disabled'): readonly string[] {
  return plugins
    .at(point)
    .at(list)
    .list((plugin) => plugin.at('name').text());
}

/** An extension point's own lists come first, and then those of multiPoint. Every default plugin is on otherwise. */
function runs(plugins: Field, point: string, name: string): boolean {
  for (const each of [point, 'multiPoint']) {
    if (namesIn(plugins, each, 'enabled').includes(name)) return true;
    if (namesIn(plugins, each, 'disabled').some((disabled) => disabled === name || disabled === '*')) return false;
  }
  return true;
}

function readProfile(profile: Field): SchedulerProfile {
  const plugins = profile.at('plugins');
  const filters = new Set(RULES.upstream.map(({ name }) => name).filter((name) => runs(plugins, 'filter', name)));
  return {
    schedulerName: profile.at('schedulerName').text(DEFAULT_SCHEDULER),
    filters: (name) => filters.has(name),
    scoresNodes:
      !namesIn(plugins, 'score', 'disabled').includes('*') || namesIn(plugins, 'score', 'enabled').length > 0,
  };
}

export async function readSchedulerSetup(path: string): Promise<SchedulerSetup> {
  const name = nameOf(path);
  const config = Field.root(readSchedulerConfig({ name, text: await readText(path) }).toJS());
  try {
    const profiles = config.at('profiles').list(readProfile);
    return {
      profiles: profiles.length > 0 ? profiles : [readProfile(Field.root({}))],
      extenderCount: config.at('extenders').items().length,
    };
  } catch (error) {
    throw error instanceof FieldError ? new InputError(`${name}: ${error.message}`, { cause: error }) : error;
  }
}

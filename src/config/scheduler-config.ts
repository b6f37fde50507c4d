// The KubeSchedulerConfiguration that registers berth. It edits a YAML document, so a user's comments survive.
import { Document, isMap, isSeq, parseAllDocuments, visit } from 'yaml';
import { InputError, messageOf } from '../util/errors.ts';
import { Field, FieldError, type JsonObject, type Path, isObject, valueAt } from '../util/field.ts';
import { TOO_DEEP, valueNestsTooDeeply, yamlNestsTooDeeply } from '../util/nesting.ts';
import type { Mode } from './modes.ts';

const HEADER = { apiVersion: 'kubescheduler.config.k8s.io/v1', kind: 'KubeSchedulerConfiguration' };
/** kube-scheduler reads YAML 1.1, where a bare `yes` is a boolean. */
const YAML_OPTIONS = { compat: 'yaml-1.1', merge: true, aliasDuplicateObjects: false } as const;
export const DEFAULT_SCHEDULER = 'default-scheduler';

const DELEGATED = ['InterPodAffinity', 'PodTopologySpread'];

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

interface Base {
  readonly name: string;
  readonly text: string;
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

export function readSchedulerConfig({ name, text }: Base): Document {
  if (yamlNestsTooDeeply(text)) throw new InputError(`${name}: ${TOO_DEEP}`);
  const [document, ...more] = parseAllDocuments(text, YAML_OPTIONS).filter(
    ({ contents, errors }) => isMap(contents) || errors.length > 0,
  );
  const fault = document?.errors[0]?.message.split('\n')[0];
  if (!document || fault || more.length > 0) throw new InputError(`${name}: ${fault ?? `expected one ${HEADER.kind}`}`);
  try {
    if (valueNestsTooDeeply(document.toJS())) throw new Error(TOO_DEEP);
  } catch (error) {
    throw new InputError(`${name}: ${messageOf(error)}`, { cause: error });
  }
  for (const [key, value] of Object.entries(HEADER)) {
    if (document.get(key) !== value) throw new InputError(`${name}: ${key} must be ${value}`);
  }
  // Aliases are written out, so that an edit stays in its one place.
  visit(document, { Alias: (_, alias) => document.createNode(alias.toJS(document)) });
  // kube-scheduler takes a file that starts with a brace for strict JSON.
  return isMap(document.contents) && document.contents.flow ? new Document(document.toJS(), YAML_OPTIONS) : document;
}

/** Sets a value, making the maps on the way where the file has none or has left them empty. */
function put(document: Document, path: Path, value: unknown): void {
  for (let depth = 1; depth < path.length; depth++) {
    const above = path.slice(0, depth);
    const node = document.getIn(above);
    const isList = typeof path[depth] === 'number';
    if (isList ? isSeq(node) : isMap(node)) continue;
    // It may come from a merge key.
    const plain = valueAt(document.toJS(), above) ?? (isList ? [] : {});
    if (isList ? !Array.isArray(plain) : !isObject(plain))
      Field.root(plain, 'api', above).expected(isList ? 'a list' : 'a map');
    document.setIn(above, document.createNode(plain));
  }
  document.setIn(path, document.createNode(value));
}

function addExtender(document: Document, config: Field, settings: SchedulerSettings): void {
  const extenders = config.at('extenders').items();
  const isBerth = (entry: Field): boolean => entry.at('urlPrefix').text().replace(/\/$/, '') === settings.url;
  const rival = extenders.find((entry) => !isBerth(entry) && entry.at('bindVerb').text() !== '');
  rival?.at('bindVerb').fail("only one extender may bind; remove this verb, or the entry if it is an earlier berth's");
  const index = extenders.findIndex(isBerth);
  put(document, ['extenders', index < 0 ? extenders.length : index], extenderEntry(settings));
}

function setProfiles(document: Document, config: Field, { schedulerName, mode }: SchedulerSettings): string[] {
  const names = config.at('profiles').list((profile) => profile.at('schedulerName').text(DEFAULT_SCHEDULER));
  const wanted = schedulerName ?? names[0] ?? DEFAULT_SCHEDULER;
  const all = names.includes(wanted) ? names : [...names, wanted];
  for (const [index, name] of all.entries()) {
    put(document, ['profiles', index, 'schedulerName'], name);
    if (mode === 'advise') continue;
    // An extender is called for every profile, and in decide mode berth reserves the node that it chose.
    for (const point of ['preScore', 'score'])
      put(document, ['profiles', index, 'plugins', point], { disabled: [{ name: '*' }] });
  }
  return [wanted, ...all.filter((name) => name !== wanted)];
}

function delegateFilters(document: Document, { ignorable }: SchedulerSettings): void {
  if (ignorable) throw new InputError('with --ignorable, nobody would check the delegated filters while berth fails');
  for (const profile of Field.root(document.toJS()).at('profiles').items()) {
    const defaults = profile
      .at('pluginConfig')
      .items()
      .flatMap((plugin) => plugin.at('args').at('defaultConstraints').items());
    const hard = defaults.find((constraint) => constraint.at('whenUnsatisfiable').value === 'DoNotSchedule');
    hard?.fail('berth does not check default constraints, so PodTopologySpread cannot be delegated');
    for (const point of ['preFilter', 'filter'].map((name) => profile.at('plugins').at(name))) {
      const others = (list: string): unknown[] =>
        point
          .at(list)
          .items()
          .filter((plugin) => !DELEGATED.includes(plugin.at('name').text()))
          .map(({ value }) => value);
      if (point.at('enabled').present) put(document, [...point.path, 'enabled'], others('enabled'));
      put(document, [...point.path, 'disabled'], [...others('disabled'), ...DELEGATED.map((name) => ({ name }))]);
    }
  }
}

function merge(document: Document, settings: SchedulerSettings): string[] {
  const config = Field.root(document.toJS());
  const warnings: string[] = [];
  const set = (path: Path, value: unknown): void => (value === undefined ? undefined : put(document, path, value));
  const [name, ...others] = setProfiles(document, config, settings);
  if (others.length > 0)
    warnings.push(`an extender serves every profile, so berth is also called for ${others.join(', ')}`);

  for (const score of config.at('profiles').list((profile) => profile.at('plugins').at('score'))) {
    const isOff = score
      .at('disabled')
      .items()
      .some((plugin) => plugin.at('name').value === '*');
    if (settings.mode === 'advise' && isOff)
      warnings.push("the base switches kube-scheduler's scores off, which suits decide mode");
    if (settings.mode === 'decide' && score.at('enabled').present)
      warnings.push("decide mode drops the base's score plugins; set their weights in the policy");
  }

  set(['clientConnection', 'kubeconfig'], settings.kubeconfig);
  set(['leaderElection', 'leaderElect'], settings.leaderElect);
  // A second scheduler must not compete for the lease of the first.
  const isSecond =
    ![name, ...others].includes(DEFAULT_SCHEDULER) && !config.at('leaderElection').at('resourceName').present;
  set(['leaderElection', 'resourceName'], settings.leaseName ?? (isSecond ? name : undefined));
  set(['leaderElection', 'resourceNamespace'], settings.leaseNamespace);

  if (settings.delegateFilters) delegateFilters(document, settings);
  addExtender(document, config, settings);
  return warnings;
}

export function schedulerConfig(settings: SchedulerSettings, base?: Base): { document: Document; warnings: string[] } {
  const document = base ? readSchedulerConfig(base) : new Document(HEADER, YAML_OPTIONS);
  try {
    return { document, warnings: merge(document, settings) };
  } catch (error) {
    throw error instanceof FieldError ? new InputError(`${base?.name}: ${error.message}`, { cause: error }) : error;
  }
}

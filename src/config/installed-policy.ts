// Finds the policy of an installed chart. Any tenant can write a ConfigMap with the chart's label, so one counts only if
// a cluster-scoped object, which no tenant can write, points to it.
import type { ApiClient } from '../kube/api-client.ts';
import { hasStatus } from '../kube/api-error.ts';
import { collection, pathOf } from '../model/kinds.ts';
import { readIdentity } from '../model/meta.ts';
import { requirePolicy } from '../policy/parse.ts';
import type { Policy } from '../policy/policy.ts';
import type { SchedulerSetup } from '../policy/scheduler-setup.ts';
import { compact, groupBy } from '../util/collections.ts';
import { InputError, type Warn, messageOf } from '../util/errors.ts';
import { Field } from '../util/field.ts';
import { parseSchedulerSetup } from './scheduler-setup.ts';

const LABELLED = `labelSelector=${encodeURIComponent('berth/policy=true')}`;
const CONFIG_MAPS = collection('ConfigMap', 'v1', 'namespaced');
const PRIORITY_CLASSES = collection('PriorityClass', 'scheduling.k8s.io/v1', 'cluster');
const BINDINGS = collection('ClusterRoleBinding', 'rbac.authorization.k8s.io/v1', 'cluster');

export interface Installed {
  readonly policy: Policy;
  readonly schedulerNames: readonly string[];
  /** Set if the chart runs the scheduler too. */
  readonly scheduler: SchedulerSetup | undefined;
}

/** Where a policy may be. Without a name, it is any labelled ConfigMap in the namespace. */
interface Place {
  readonly namespace: string;
  readonly name?: string;
}

/** Undefined without the right to list. */
async function itemsAt(api: ApiClient, path: string): Promise<readonly Field[] | undefined> {
  try {
    return Field.root(await api.list({ path }))
      .at('items')
      .list((item) => item, Infinity);
  } catch (error) {
    if (hasStatus(error, 403)) return undefined;
    throw new InputError(`cannot look for an installed policy (${messageOf(error)}); pass --policy FILE`);
  }
}

/** The chart names its cluster-scoped objects FULLNAME.NAMESPACE, and its ConfigMap FULLNAME-policy. */
function placeOfChartObject(object: Field): Place | undefined {
  const metadata = object.at('metadata');
  const [, fullName, namespace] = /^(.+)\.([^.:]+)(?::|$)/.exec(metadata.at('name').text()) ?? [];
  const isOfChart = metadata.at('labels').at('helm.sh/chart').text().startsWith('berth-');
  return isOfChart && namespace !== undefined ? { namespace, name: `${fullName}-policy` } : undefined;
}

/** Whoever can write in the namespace of a scheduler's account can act as that scheduler already. */
function placesOfBinding(binding: Field): Place[] {
  if (binding.at('roleRef').at('name').value !== 'system:kube-scheduler') return [];
  const ofChart = placeOfChartObject(binding);
  const accounts = binding
    .at('subjects')
    .items()
    .filter((subject) => subject.at('kind').value === 'ServiceAccount');
  return ofChart ? [ofChart] : accounts.map((account) => ({ namespace: account.at('namespace').text() }));
}

async function trustedConfigMaps(api: ApiClient, warn: Warn): Promise<Map<string, Field>> {
  const [classes, bindings] = [await itemsAt(api, pathOf(PRIORITY_CLASSES)), await itemsAt(api, pathOf(BINDINGS))];
  const places = [...compact(classes?.map(placeOfChartObject) ?? []), ...(bindings?.flatMap(placesOfBinding) ?? [])];
  const found = new Map<string, Field>();
  for (const [namespace, here] of groupBy(places, (place) => place.namespace)) {
    const configMaps = await itemsAt(api, `${pathOf(CONFIG_MAPS, namespace)}?${LABELLED}`);
    if (!configMaps)
      warn(`you may not list configmaps in ${namespace}, where a policy may be installed; pass --policy FILE`);
    for (const configMap of configMaps ?? []) {
      const { key, name } = readIdentity(configMap, true);
      if (here.some((place) => (place.name ?? name) === name)) found.set(key, configMap);
    }
  }
  if (
    found.size === 0 &&
    !bindings &&
    (await itemsAt(api, `${pathOf(CONFIG_MAPS)}?${LABELLED}&limit=1`))?.length !== 0
  ) {
    warn('you may not list clusterrolebindings, so an installed policy may have been missed; pass --policy FILE');
  }
  return found;
}

/** The chart keeps its scheduler's configuration beside the policy. Only the profiles are read, which name no file. */
async function schedulerBeside(api: ApiClient, policy: Field, warn: Warn): Promise<SchedulerSetup | undefined> {
  const { namespace, name } = readIdentity(policy, true);
  const wanted = name.replace(/-policy$/, '-scheduler');
  const query = `fieldSelector=${encodeURIComponent(`metadata.name=${wanted}`)}`;
  const [configMap] = (await itemsAt(api, `${pathOf(CONFIG_MAPS, namespace)}?${query}`)) ?? [];
  const text = configMap?.at('data').at('config.yaml').text();
  return text ? parseSchedulerSetup({ name: `ConfigMap ${namespace}/${wanted}`, text }, warn) : undefined;
}

export async function findInstalledPolicy(api: ApiClient, warn: Warn): Promise<Installed | undefined> {
  const found = await trustedConfigMaps(api, warn);
  const source = Array.from(found.keys(), (key) => `ConfigMap ${key}`).join(', ');
  if (found.size > 1)
    throw new InputError(`several policies are installed (${source}); pass the one you mean with --policy FILE`);
  const [configMap] = found.values();
  if (!configMap) return undefined;
  const { policy } = requirePolicy(configMap.at('data').at('policy.yaml').text(), source);
  const schedulerName = configMap.at('metadata').at('annotations').at('berth/scheduler-name').text();
  // Its address and files are those of berth's pod. Here they would name the user's own network and disk.
  const usesPrometheus = policy.load?.prometheus !== undefined;
  if (usesPrometheus)
    warn("NodeLoad is neutral: an installed policy's Prometheus is never called; pass --policy FILE to use it");
  return {
    policy: usesPrometheus ? { ...policy, load: undefined } : policy,
    schedulerNames: schedulerName === '' ? [] : [schedulerName],
    scheduler: await schedulerBeside(api, configMap, warn),
  };
}

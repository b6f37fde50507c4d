// Finds the policy of an installed chart. Any tenant can write a ConfigMap with the chart's label, so one counts only if
// a cluster-scoped object, which no tenant can write, points to it.
import type { ApiClient } from '../cluster/kube/api-client.ts';
import { hasStatus } from '../cluster/kube/api-error.ts';
import { collection, pathOf } from '../cluster/model/collection.ts';
import { isOfChart, readIdentity } from '../cluster/model/meta.ts';
import type { InstalledFiles } from '../cluster/snapshot/snapshot.ts';
import { compact, groupBy } from '../util/collections.ts';
import { InputError, type Warn, messageOf } from '../util/errors.ts';
import { Field } from '../util/field.ts';

const LABELLED = `labelSelector=${encodeURIComponent('berth/policy=true')}`;
const CONFIG_MAPS = collection('ConfigMap', 'v1', 'namespaced');
const PRIORITY_CLASSES = collection('PriorityClass', 'scheduling.k8s.io/v1', 'cluster');
const BINDINGS = collection('ClusterRoleBinding', 'rbac.authorization.k8s.io/v1', 'cluster');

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
  return isOfChart(object) && namespace !== undefined ? { namespace, name: `${fullName}-policy` } : undefined;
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
async function schedulerBeside(api: ApiClient, policy: Field): Promise<string> {
  const { namespace, name } = readIdentity(policy, true);
  const wanted = name.replace(/-policy$/, '-scheduler');
  const query = `fieldSelector=${encodeURIComponent(`metadata.name=${wanted}`)}`;
  const [configMap] = (await itemsAt(api, `${pathOf(CONFIG_MAPS, namespace)}?${query}`)) ?? [];
  return configMap?.at('data').at('config.yaml').text() ?? '';
}

export async function findInstalledFiles(api: ApiClient, warn: Warn): Promise<InstalledFiles | undefined> {
  const found = await trustedConfigMaps(api, warn);
  const source = Array.from(found.keys(), (key) => `ConfigMap ${key}`).join(', ');
  if (found.size > 1)
    throw new InputError(`several policies are installed (${source}); pass the one you mean with --policy FILE`);
  const [configMap] = found.values();
  if (!configMap) return undefined;
  return {
    source,
    policy: configMap.at('data').at('policy.yaml').text(),
    schedulerName: configMap.at('metadata').at('annotations').at('berth/scheduler-name').text(),
    schedulerConfig: await schedulerBeside(api, configMap),
  };
}

/** Where the chart's CronJob takes the Lease of a rebalance, if it has one. A run by hand must take the same Lease. */
export async function findLeaseNamespace(api: ApiClient, warn: Warn): Promise<string | undefined> {
  const onUnreadable = (): void =>
    warn(
      "without the right to read the installed chart, berth cannot tell which Lease the chart's CronJob takes; pass --lease-namespace",
    );
  const withCronJob = [...(await trustedConfigMaps(api, onUnreadable)).values()].filter(
    (configMap) => configMap.at('metadata').at('annotations').at('berth/rebalance-lease').present,
  );
  const [first, second] = new Set(withCronJob.map((configMap) => readIdentity(configMap, true).namespace));
  if (second !== undefined)
    throw new InputError(`berth rebalances from ${first} and from ${second}; choose one with --lease-namespace`);
  return first;
}

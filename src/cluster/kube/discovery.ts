// Where the API server keeps the kinds that it serves.
import { Field } from '../../util/field.ts';
import { ANY_KIND, type Collection, type GroupKind, isOfKind } from '../model/collection.ts';
import { ApiClient } from './api-client.ts';

const TIMEOUT_MS = 20_000;
const IN_ONE_ANSWER = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,application/json';

function collectionsIn(group: string, version: Field): readonly Collection[] {
  const apiVersion = `${group}/${version.at('version').text()}`;
  const resources = version.at('resources').list((resource) => ({
    apiVersion,
    kind: resource.at('responseKind').at('kind').text(),
    plural: resource.at('resource').text(),
    namespaced: resource.at('scope').value === 'Namespaced',
    optional: true,
  }));
  return version.at('freshness').value === 'Stale'
    ? [...resources, { apiVersion, kind: ANY_KIND, plural: '', namespaced: true }]
    : resources;
}

/** All outside the core group, with each group's preferred version first. It is empty if the API server does not say. */
export async function discover(api: Pick<ApiClient, 'json'>): Promise<Collection[]> {
  const answer = await api.json({ path: '/apis', accept: IN_ONE_ANSWER, timeoutMs: TIMEOUT_MS }).catch(() => undefined);
  return Field.root(answer)
    .at('items')
    .items()
    .flatMap((group) =>
      group
        .at('versions')
        .items()
        .flatMap((version) => collectionsIn(group.at('metadata').at('name').text(), version)),
    );
}

/** Each of the kinds in the first version that has it. */
export function collectionsOf(kinds: readonly GroupKind[], served: readonly Collection[]): Collection[] {
  return [...new Set(kinds.flatMap((wanted) => served.find((each) => isOfKind(each, wanted)) ?? []))];
}

// Where the API server keeps the custom kinds that it serves.
import { entryOf } from '../../util/collections.ts';
import { Field } from '../../util/field.ts';
import type { Collection } from '../model/collection.ts';
import { ApiClient } from './api-client.ts';

const TIMEOUT_MS = 20_000;

/** Each in the first of its group's versions that has it. A group that cannot be read is left out. */
export async function servedCollections(
  api: Pick<ApiClient, 'find'>,
  kinds: readonly { readonly group: string; readonly kind: string }[],
): Promise<Collection[]> {
  const read = async (path: string): Promise<Field> =>
    Field.root(await api.find(path, TIMEOUT_MS).catch(() => undefined));
  const found = new Map<string, Collection>();
  for (const each of (await read('/apis')).at('groups').items()) {
    const group = each.at('name').text();
    const wanted = kinds.filter((type) => type.group === group).map(({ kind }) => kind);
    const versions =
      wanted.length === 0 ? [] : each.at('versions').list((version) => version.at('groupVersion').text());
    for (const apiVersion of versions) {
      for (const resource of (await read(`/apis/${apiVersion}`)).at('resources').items()) {
        const [kind, plural] = [resource.at('kind').text(), resource.at('name').text()];
        if (wanted.includes(kind) && !plural.includes('/') && resource.at('namespaced').flag())
          entryOf(found, `${kind}.${group}`, () => ({ apiVersion, kind, plural, namespaced: true, optional: true }));
      }
    }
  }
  return [...found.values()];
}

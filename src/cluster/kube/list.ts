import { Field } from '../../util/field.ts';
import { type Collection, pathOf } from '../model/collection.ts';
import type { ApiClient } from './api-client.ts';

/** Small enough that reading a page keeps a verb waiting only for milliseconds. */
const PAGE_SIZE = '250';
const PAGE_TIMEOUT_MS = 20_000;

export interface ListPage {
  readonly items: readonly unknown[];
  readonly resourceVersion: string;
}

/** Pods that have succeeded and each node's Lease are never fetched. A failed pod may tell of a failing node. */
export function queryFor(collection: Collection, parameters: Record<string, string>, namespace = ''): string {
  const query = new URLSearchParams(parameters);
  if (collection.kind === 'Pod') query.set('fieldSelector', 'status.phase!=Succeeded');
  if (collection.kind === 'Lease') query.set('fieldSelector', 'metadata.namespace!=kube-node-lease');
  return `${pathOf(collection, collection.namespaced ? namespace : '')}?${query.toString()}`;
}

export async function* listPages(
  api: Pick<ApiClient, 'list'>,
  collection: Collection,
  signal?: AbortSignal,
  namespace = '',
): AsyncGenerator<ListPage> {
  let token = '';
  do {
    const path = queryFor(collection, { limit: PAGE_SIZE, ...(token && { continue: token }) }, namespace);
    const list = Field.root(await api.list({ path, signal, timeoutMs: PAGE_TIMEOUT_MS, lane: 'informers' }));
    token = list.at('metadata').at('continue').text();
    yield {
      items: list.at('items').list((item) => item.value, Infinity),
      resourceVersion: list.at('metadata').at('resourceVersion').required().text(),
    };
  } while (token !== '');
}

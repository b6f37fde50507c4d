// Requests with dryRun=All: the API server validates and admits the object, and stores nothing.
import { isDeepStrictEqual } from 'node:util';
import type { FileObject } from '../../../cluster/dumps/documents.ts';
import { ApiClient } from '../../../cluster/kube/api-client.ts';
import { hasStatus } from '../../../cluster/kube/api-error.ts';
import { type Collection, pathOf } from '../../../cluster/model/collection.ts';
import { applierEntryOf, lastAppliedOf, mergePatch, threeWayMerge } from '../../../cluster/model/three-way-merge.ts';
import type { WorkloadName } from '../../../cluster/workloads/workload.ts';
import { entryOf } from '../../../util/collections.ts';
import { messageOf } from '../../../util/errors.ts';
import { Field, type JsonObject, isObject } from '../../../util/field.ts';

const QUERY = '?dryRun=All&fieldValidation=Strict';
const TIMEOUT_MS = 30_000;
/** An authorizer's refusal has the same status as one by admission, and differs only in its words. */
const LACKS_RIGHT = /is forbidden: User "[^"]*" cannot |attempting to grant RBAC permissions/;

/** `server` is a server-side apply that fails on another manager's field, and `forced` is one that takes it over. */
export type Merge = 'client' | 'server' | 'forced';

export type DryRunAnswer =
  /** `isChanged` is false if the object exists just like this. */
  | { readonly code: 'accepted'; readonly object: JsonObject; readonly exists: boolean; readonly isChanged: boolean }
  /** `failed` is no verdict on the object: berth may not ask, or got no answer. */
  | { readonly code: 'refused' | 'failed'; readonly message: string }
  /** It depends on another object of the same apply, so berth judges it itself. */
  | { readonly code: 'notAsked' };

export function answerTo(error: unknown): DryRunAnswer {
  const message = messageOf(error);
  const isRefusal =
    hasStatus(error, 400, 403, 413, 422) ||
    (hasStatus(error, 409) && message.includes('Apply failed')) ||
    (hasStatus(error, 500) && /failed calling webhook|unmarshal|typed patch object/.test(message));
  if (isRefusal && !LACKS_RIGHT.test(message) && !message.includes('does not support dry run'))
    return { code: 'refused', message };
  const advice = hasStatus(error, 403) ? '--admission server needs the rights of a real apply' : 'the dry run failed';
  return { code: 'failed', message: `${advice}: ${message}` };
}

export class DryRunClient {
  readonly #api: ApiClient;
  readonly #served = new Map<string, Promise<unknown>>();

  constructor(api: ApiClient) {
    this.#api = api;
  }

  /** Undefined if the API server does not serve the kind. */
  async collectionOf({ apiVersion, kind }: FileObject): Promise<Collection | undefined> {
    if (!/^(?:v1|[a-z0-9][a-z0-9.-]*\/[a-z0-9]+)$/.test(apiVersion)) return undefined;
    const path = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
    const served = Field.root(await entryOf(this.#served, path, () => this.#api.find(path, TIMEOUT_MS)));
    const found = served
      .at('resources')
      .items()
      .find((each) => each.at('kind').value === kind && !each.at('name').text().includes('/'));
    return found && { apiVersion, kind, plural: found.at('name').text(), namespaced: found.at('namespaced').flag() };
  }

  async get(collection: Collection, { namespace, name }: WorkloadName): Promise<JsonObject | undefined> {
    const found = await this.#api.find(pathOf(collection, namespace, name), TIMEOUT_MS);
    return isObject(found) ? found : undefined;
  }

  async create(collection: Collection, namespace: string, body: JsonObject): Promise<DryRunAnswer> {
    const object = await this.#api.json({
      method: 'POST',
      path: pathOf(collection, namespace) + QUERY,
      body,
      timeoutMs: TIMEOUT_MS,
    });
    return { code: 'accepted', object: Field.root(object).object(), exists: false, isChanged: true };
  }

  /** For a client-side apply, berth merges as kubectl and Helm 3 do. */
  async update(
    collection: Collection,
    name: WorkloadName,
    live: JsonObject,
    given: JsonObject,
    merge: Merge,
  ): Promise<DryRunAnswer> {
    const path = pathOf(collection, name.namespace, name.name) + QUERY;
    const fieldManager = applierEntryOf(Field.root(live))?.at('manager').text() ?? 'helm';
    const request =
      merge === 'client'
        ? { path, body: mergePatch(live, threeWayMerge(lastAppliedOf(Field.root(live)), live, given)) ?? {} }
        : {
            path: `${path}&${new URLSearchParams({ fieldManager, force: String(merge === 'forced') }).toString()}`,
            body: given,
            contentType: 'application/apply-patch+yaml',
          };
    const object = Field.root(await this.#api.json({ method: 'PATCH', timeoutMs: TIMEOUT_MS, ...request }));
    const essence = (each: Field): unknown[] => [
      each.at('metadata').at('labels').value,
      { ...each.object(), metadata: undefined },
    ];
    return {
      code: 'accepted',
      object: object.object(),
      exists: true,
      isChanged: !isDeepStrictEqual(essence(object), essence(Field.root(live))),
    };
  }
}

// --cordon: keeps the nodes that a run frees empty, and uncordons those that it could not empty.
import type { Cluster } from '../../../cluster/cache/cluster.ts';
import type { ApiClient } from '../../../cluster/kube/api-client.ts';
import { accessError, hasStatus } from '../../../cluster/kube/api-error.ts';
import { pathOf } from '../../../cluster/model/collection.ts';
import { NODES } from '../../../cluster/model/kinds.ts';
import { BERTH_MANAGER } from '../../../cluster/model/managed-fields.ts';
import type { Node } from '../../../cluster/model/nodes/node.ts';
import { InputError, messageOf } from '../../../util/errors.ts';
import type { JsonObject } from '../../../util/field.ts';
import { ValidationError } from './validation-error.ts';

/** On a node while it is being emptied, so that the next run can tell a killed run's cordon from an operator's. */
const ANNOTATION = 'berth/emptying';

export class Cordons {
  readonly #api: Pick<ApiClient, 'write'>;
  /** A write that failed may still have been made. */
  readonly #own = new Set<string>();

  constructor(api: Pick<ApiClient, 'write'>) {
    this.#api = api;
  }

  /** Takes on those that a killed run left behind, and returns whether there are any. */
  adopt({ nodes }: Cluster): boolean {
    for (const { name, object } of nodes.all()) if (object.annotations.has(ANNOTATION)) this.#own.add(name);
    return this.#own.size > 0;
  }

  get names(): ReadonlySet<string> {
    return this.#own;
  }

  /** A cordon that is there already is somebody else's, and stays as it is. */
  async cordon({ name, unschedulable }: Node): Promise<void> {
    if (this.#own.has(name) || unschedulable) return;
    this.#own.add(name);
    await this.#patch(name, 'true', { unschedulable: true }).catch((error: unknown) => {
      const refusal = accessError(error, 'patch', NODES);
      throw refusal instanceof InputError
        ? refusal
        : new ValidationError(`${name} cannot be cordoned: ${messageOf(error)}`);
    });
  }

  /** The freed nodes stay cordoned, and the others take pods again, unless somebody else has cordoned them since. */
  async settle(isFreed: (name: string) => boolean, { nodes }: Cluster, say: (line: string) => void): Promise<void> {
    for (const name of this.#own) {
      const { cordonedBy = BERTH_MANAGER } = nodes.get(name)?.object ?? {};
      const stays = cordonedBy !== BERTH_MANAGER || isFreed(name);
      await this.#patch(name, null, stays ? {} : { unschedulable: null }).then(
        () => stays || say(`uncordoned ${name}, which is still needed`),
        (error: unknown) => say(`${name} may still be cordoned: ${messageOf(error)}; the next run sees to it`),
      );
    }
    this.#own.clear();
  }

  async #patch(name: string, mark: string | null, spec: JsonObject): Promise<void> {
    const body = { metadata: { annotations: { [ANNOTATION]: mark } }, spec };
    await this.#api.write({ method: 'PATCH', path: pathOf(NODES, undefined, name), body }).catch((error: unknown) => {
      // An autoscaler has deleted it.
      if (!hasStatus(error, 404)) throw error;
    });
  }
}

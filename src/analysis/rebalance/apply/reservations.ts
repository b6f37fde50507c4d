// Writes the reservations of one run to their nodes, renews them and takes them away.
import { isDeepStrictEqual } from 'node:util';
import type { ApiClient } from '../../../cluster/kube/api-client.ts';
import { accessError, hasStatus } from '../../../cluster/kube/api-error.ts';
import { pathOf } from '../../../cluster/model/collection.ts';
import { NODES } from '../../../cluster/model/kinds.ts';
import type { Node } from '../../../cluster/model/nodes/node.ts';
import {
  RESERVATION_ANNOTATION,
  type Reservation,
  formatReservation,
} from '../../../cluster/model/nodes/reservation.ts';
import { NO_ENTRIES } from '../../../util/collections.ts';
import { messageOf } from '../../../util/errors.ts';
import { ValidationError } from './validation-error.ts';

/** A killed run's reservations last no longer than this. */
const LIFE_MS = 60_000;
const RENEW_AFTER_MS = 15_000;
const POINTER = `/metadata/annotations/${RESERVATION_ANNOTATION.replace('/', '~1')}`;

export type Terms = Omit<Reservation, 'expiresAt'>;

interface Written {
  /** Unset until the write is confirmed. */
  readonly terms?: Terms;
  /** Each that may be on the node. A write that failed may still have been made. */
  readonly texts: readonly string[];
  readonly at: number;
}

export class Reservations {
  readonly #api: Pick<ApiClient, 'write'>;
  readonly #now: () => number;
  readonly #written = new Map<string, Written>();
  #wanted: ReadonlyMap<string, Terms> = NO_ENTRIES;
  #writes: Promise<unknown> = Promise.resolve();

  constructor(api: Pick<ApiClient, 'write'>, now: () => number) {
    this.#api = api;
    this.#now = now;
  }

  /** Takes on those that a killed run left behind, so that they are removed. */
  adopt(nodes: Iterable<Pick<Node, 'name' | 'annotations'>>): void {
    for (const { name, annotations } of nodes)
      this.#written.set(name, { texts: [annotations.get(RESERVATION_ANNOTATION) ?? ''], at: 0 });
  }

  /** These, by node name, replace all earlier ones. */
  set(wanted: ReadonlyMap<string, Terms>): Promise<void> {
    this.#wanted = wanted;
    return this.renew();
  }

  /** One round of writes at a time, so that a renewal cannot bring back what was just removed. */
  renew(): Promise<void> {
    const round = this.#writes.then(() => this.#sync());
    this.#writes = round.catch(() => undefined);
    return round;
  }

  /** One node's failure does not keep the others from being written. */
  async #sync(): Promise<void> {
    const errors: unknown[] = [];
    const note = (error: unknown): void => void errors.push(error);
    for (const [name, terms] of this.#wanted) await this.#write(name, terms).catch(note);
    for (const [name, { texts }] of this.#written)
      if (!this.#wanted.has(name)) await this.#remove(name, texts).catch(note);
    if (errors.length === 0) return;
    const denied = accessError(errors[0], 'patch', NODES);
    if (denied) throw denied;
    throw new ValidationError(`a reservation cannot be written: ${messageOf(errors[0])}`);
  }

  async #write(name: string, terms: Terms): Promise<void> {
    const [earlier, at] = [this.#written.get(name), this.#now()];
    if (earlier && isDeepStrictEqual(earlier.terms, terms) && at - earlier.at < RENEW_AFTER_MS) return;
    const text = formatReservation({ ...terms, expiresAt: at + LIFE_MS });
    this.#written.set(name, { texts: [text, ...(earlier?.texts ?? [])], at });
    // A node that an autoscaler has deleted needs none.
    await this.#patch(name, { metadata: { annotations: { [RESERVATION_ANNOTATION]: text } } }, 404);
    this.#written.set(name, { terms, texts: [text], at });
  }

  /** Only if it is still this run's. */
  async #remove(name: string, texts: readonly string[]): Promise<void> {
    for (const value of texts)
      await this.#patch(
        name,
        [
          { op: 'test', path: POINTER, value },
          { op: 'remove', path: POINTER },
        ],
        404,
        422,
      );
    this.#written.delete(name);
  }

  async #patch(name: string, body: unknown, ...harmless: number[]): Promise<void> {
    await this.#api.write({ method: 'PATCH', path: pathOf(NODES, undefined, name), body }).catch((error: unknown) => {
      if (!hasStatus(error, ...harmless)) throw error;
    });
  }
}

// Writes the reservations of one run to their nodes, renews them and takes them away.
import { isDeepStrictEqual } from 'node:util';
import type { ApiClient } from '../../kube/api-client.ts';
import { accessError, hasStatus } from '../../kube/api-error.ts';
import { collection, pathOf } from '../../model/kinds.ts';
import type { Node } from '../../model/node.ts';
import { RESERVATION_ANNOTATION, type Reservation, formatReservation } from '../../model/reservation.ts';
import { NO_ENTRIES } from '../../util/collections.ts';
import { messageOf } from '../../util/errors.ts';
import { Surprise } from './surprise.ts';

/** A killed run's reservations last no longer than this. */
const LIFE_MS = 60_000;
const RENEW_AFTER_MS = 15_000;
const NODES = collection('Node', 'v1', 'cluster');
const POINTER = `/metadata/annotations/${RESERVATION_ANNOTATION.replace('/', '~1')}`;

export type Terms = Omit<Reservation, 'expiresAt'>;

interface Written {
  readonly terms?: Terms;
  readonly text: string;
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
      this.#written.set(name, { text: annotations.get(RESERVATION_ANNOTATION) ?? '', at: 0 });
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

  async #sync(): Promise<void> {
    try {
      for (const [name, terms] of this.#wanted) await this.#write(name, terms);
      for (const [name, { text }] of this.#written) if (!this.#wanted.has(name)) await this.#remove(name, text);
    } catch (error) {
      const denied = accessError(error, 'patch', NODES);
      if (denied) throw denied;
      throw new Surprise(`a reservation cannot be written: ${messageOf(error)}`);
    }
  }

  async #write(name: string, terms: Terms): Promise<void> {
    const [earlier, at] = [this.#written.get(name), this.#now()];
    if (earlier && isDeepStrictEqual(earlier.terms, terms) && at - earlier.at < RENEW_AFTER_MS) return;
    const text = formatReservation({ ...terms, expiresAt: at + LIFE_MS });
    const body = { metadata: { annotations: { [RESERVATION_ANNOTATION]: text } } };
    await this.#api.write({ method: 'PATCH', path: pathOf(NODES, undefined, name), body });
    this.#written.set(name, { terms, text, at });
  }

  /** Only if it is still this run's. */
  async #remove(name: string, text: string): Promise<void> {
    const body = [
      { op: 'test', path: POINTER, value: text },
      { op: 'remove', path: POINTER },
    ];
    await this.#api.write({ method: 'PATCH', path: pathOf(NODES, undefined, name), body }).catch((error: unknown) => {
      if (!hasStatus(error, 404, 422)) throw error;
    });
    this.#written.delete(name);
  }
}

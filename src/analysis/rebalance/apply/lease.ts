// Lets one rebalance run at a time, by a Lease that expires unless its holder renews it.
import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import type { ApiClient } from '../../../cluster/kube/api-client.ts';
import { accessError, hasStatus } from '../../../cluster/kube/api-error.ts';
import { collection, pathOf } from '../../../cluster/model/collection.ts';
import { InputError, messageOf } from '../../../util/errors.ts';
import { Field } from '../../../util/field.ts';
import type { TimedClock } from '../../../util/telemetry/runtime.ts';
import { ValidationError } from './validation-error.ts';

const LEASES = collection('Lease', 'coordination.k8s.io/v1', 'namespaced');
const NAME = 'berth-rebalance';
/** Of the lease's life: a holder that has not renewed it for this long stops. */
const RENEW_DEADLINE = 2 / 3;
const LOOK_EVERY_MS = 500;
const TIMEOUT_MS = 10_000;

type LeaseApi = Pick<ApiClient, 'find' | 'write'>;

export class Lease {
  readonly #api: LeaseApi;
  readonly #clock: TimedClock;
  readonly #namespace: string;
  readonly #path: string;
  readonly #identity = `${hostname()}_${randomUUID()}`;
  #renewedAt = -Infinity;

  constructor(api: LeaseApi, clock: TimedClock, namespace = 'kube-system') {
    this.#namespace = namespace;
    this.#path = pathOf(LEASES, namespace, NAME);
    this.#api = api;
    this.#clock = clock;
  }

  /** Waits for its turn. A lease has expired once it has been seen unchanged for its duration, so clocks may differ. */
  async acquire(patienceMs: number, signal: AbortSignal, onWait: (holder: string) => void): Promise<void> {
    const { now, pause } = this.#clock;
    const deadline = now() + patienceMs;
    let seen = { version: '', at: 0 };
    for (; !signal.aborted; await pause(LOOK_EVERY_MS, signal)) {
      const lease = Field.root(
        await this.#api.find(this.#path, TIMEOUT_MS).catch((error: unknown) => this.#explain(error)),
      );
      const version = lease.at('metadata').at('resourceVersion').text();
      const holder = lease.at('spec').at('holderIdentity').text();
      if (version !== seen.version) seen = { version, at: now() };
      if (holder === '' || now() - seen.at > 1000 * lease.at('spec').at('leaseDurationSeconds').integer()) {
        if (await this.#take(version)) return;
      } else if (now() > deadline) {
        throw new InputError(`another rebalance is running (${holder}); try again when it has ended`);
      } else onWait(holder);
    }
    throw new InputError('interrupted before any change was made');
  }

  /** Throws if another run has taken it, or soon could. */
  async renew(): Promise<void> {
    const { now } = this.#clock;
    const startedAt = now();
    try {
      await this.#whileHeld('renewTime', this.#time());
      this.#renewedAt = startedAt;
    } catch (error) {
      if (hasStatus(error, 404, 422)) throw new ValidationError('another rebalance has taken over');
      if (now() - this.#renewedAt > RENEW_DEADLINE * this.#clock.timing.leaseMs)
        throw new ValidationError(`the lease cannot be renewed: ${messageOf(error)}`);
    }
  }

  /** If this fails, it expires. */
  async release(): Promise<void> {
    if (this.#renewedAt === -Infinity) return;
    await this.#whileHeld('holderIdentity', '').catch(() => undefined);
  }

  #time(): string {
    return new Date(this.#clock.now()).toISOString().replace('Z', '000Z');
  }

  #whileHeld(field: string, value: string): Promise<void> {
    const body = [
      { op: 'test', path: '/spec/holderIdentity', value: this.#identity },
      { op: 'replace', path: `/spec/${field}`, value },
    ];
    return this.#api.write({ method: 'PATCH', path: this.#path, body, timeoutMs: TIMEOUT_MS });
  }

  /** False if another run was quicker. `resourceVersion` is empty if there is no lease yet. */
  async #take(resourceVersion: string): Promise<boolean> {
    this.#renewedAt = this.#clock.now();
    const spec = {
      holderIdentity: this.#identity,
      leaseDurationSeconds: Math.ceil(this.#clock.timing.leaseMs / 1000),
      renewTime: this.#time(),
    };
    const body = { apiVersion: LEASES.apiVersion, kind: LEASES.kind, metadata: { name: NAME, resourceVersion }, spec };
    const request =
      resourceVersion === ''
        ? ({ method: 'POST', path: pathOf(LEASES, this.#namespace) } as const)
        : ({ method: 'PATCH', path: this.#path } as const);
    return this.#api.write({ ...request, body, timeoutMs: TIMEOUT_MS }).then(
      () => true,
      (error: unknown) => (hasStatus(error, 409) ? false : this.#explain(error)),
    );
  }

  #explain(error: unknown): never {
    const cause = messageOf(accessError(error, 'get, create and patch', LEASES) ?? error);
    throw new InputError(`cannot take the lease ${this.#namespace}/${NAME} (see --lease-namespace): ${cause}`);
  }
}

// What the policy vouches for, and what it would have to add so that a run is judged.
import { stringify } from 'yaml';
import type { AdmissionHook } from '../../cluster/snapshot/admission-hooks.ts';
import type { QualifiedKind } from '../../cluster/workloads/workload-kinds.ts';
import type { Trust } from '../../scheduling/policy/policy.ts';
import { NONE } from '../../util/collections.ts';

export class TrustCheck {
  readonly #given: Trust;
  readonly #webhooks = new Set<string>();
  readonly #kinds = new Set<string>();

  constructor(given: Trust = { webhooks: NONE, kinds: NONE }) {
    this.#given = given;
  }

  /** The policy's own names, and those that were asked about. Undefined if it lacks none. */
  get needed(): Trust | undefined {
    const { webhooks, kinds } = this.#given;
    return this.#webhooks.size + this.#kinds.size === 0
      ? undefined
      : { webhooks: [...webhooks, ...this.#webhooks], kinds: [...kinds, ...this.#kinds] };
  }

  untrusted(hooks: readonly AdmissionHook[]): AdmissionHook[] {
    const left = hooks.filter(({ names }) => !names.some((name) => this.#given.webhooks.includes(name)));
    for (const {
      names: [name = ''],
    } of left)
      this.#webhooks.add(name);
    return left;
  }

  trustsKind({ kind, group }: QualifiedKind): boolean {
    const name = group === undefined ? kind : `${kind}.${group}`;
    const isTrusted = this.#given.kinds.includes(name);
    if (!isTrusted) this.#kinds.add(name);
    return isTrusted;
  }
}

/** As a line of a policy file. */
export function formatTrust({ webhooks, kinds }: Trust): string {
  const lists = Object.entries({ webhooks, kinds }).filter(([, names]) => names.length > 0);
  return `trust: ${stringify(Object.fromEntries(lists), { collectionStyle: 'flow', lineWidth: 0, flowCollectionPadding: false }).trim()}`;
}

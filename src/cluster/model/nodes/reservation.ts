// The annotation with which `berth rebalance --apply` keeps a node for a pod, or keeps it empty. It is on the node
// because no tenant can write there.
import { Field } from '../../../util/field.ts';
import { membershipOf } from '../../workloads/pod-group.ts';
import type { Pod } from '../pods/pod.ts';
import type { Labels } from '../selector.ts';

export const RESERVATION_ANNOTATION = 'berth/reservation';
/** A reservation that claims to last longer was not made by berth, and does not count. */
const LONGEST_MS = 600_000;

/** The pods that a node is kept for. */
export interface Holder {
  readonly namespace: string;
  /** Of one pod or of a controller, or what the members of a group are filed under. */
  readonly uid: string;
  /** The reservation is met once the node has this many of them. */
  readonly pods: number;
}

export interface Reservation {
  readonly expiresAt: number;
  /** Pods of a higher priority are not kept out. */
  readonly priority: number;
  readonly holder?: Holder;
  /** Given if a running berth is to acknowledge it. */
  readonly id?: string;
}

export function formatReservation({ expiresAt, priority, holder, id }: Reservation): string {
  return JSON.stringify({ expires: new Date(expiresAt).toISOString(), priority, holder, id });
}

/** One that cannot be read counts as none. */
export function readReservation(annotations: Labels): Reservation | undefined {
  const text = annotations.get(RESERVATION_ANNOTATION);
  if (text === undefined) return undefined;
  try {
    const field = Field.root(JSON.parse(text));
    return {
      expiresAt: field.at('expires').time() ?? 0,
      priority: field.at('priority').integer(),
      id: field.at('id').optional((id) => id.text()),
      holder: field.at('holder').optional((holder) => ({
        namespace: holder.at('namespace').text(),
        uid: holder.at('uid').required().text(),
        pods: holder.at('pods').integer(1),
      })),
    };
  } catch {
    return undefined;
  }
}

export function isInForce({ expiresAt }: Reservation, now: number): boolean {
  return now < expiresAt && expiresAt - now <= LONGEST_MS;
}

export function isHeldBy({ namespace, uid }: Omit<Holder, 'pods'>, pod: Pod): boolean {
  return (
    pod.namespace === namespace && [pod.uid, pod.controller?.uid, membershipOf(pod)].includes(uid) && !pod.terminating
  );
}

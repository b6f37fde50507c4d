// The Event with which `berth serve` says that it honours a reservation. An Event needs no right that it lacks.
import { Field, type JsonObject } from '../../../util/field.ts';
import { collection, pathOf } from '../collection.ts';
import type { Node } from './node.ts';

const EVENTS = collection('Event', 'v1', 'namespaced');
const ID_LABEL = 'berth/reservation';
const POLICY_ANNOTATION = 'berth/policy-hash';
const SCHEDULERS_ANNOTATION = 'berth/scheduler-names';

/** The API server keeps a node's Events in this namespace. */
export const NODE_EVENTS_PATH = pathOf(EVENTS, 'default');

export interface Acknowledgement {
  readonly policyHash: string;
  /** The schedulers that ask that berth. Empty if it does not know. */
  readonly names: readonly string[];
}

export function acknowledgementEvent(
  { name, uid }: Node,
  id: string,
  { policyHash, names }: Acknowledgement,
  now: number,
): JsonObject {
  const time = new Date(now).toISOString();
  return {
    apiVersion: EVENTS.apiVersion,
    kind: EVENTS.kind,
    metadata: {
      generateName: 'berth-reservation-',
      labels: { [ID_LABEL]: id },
      annotations: { [POLICY_ANNOTATION]: policyHash, [SCHEDULERS_ANNOTATION]: names.join() },
    },
    involvedObject: { apiVersion: 'v1', kind: 'Node', name, uid },
    type: 'Normal',
    reason: 'ReservationAcknowledged',
    message: `berth keeps this node for a pod that is being moved, under the policy ${policyHash}`,
    source: { component: 'berth' },
    firstTimestamp: time,
    lastTimestamp: time,
    count: 1,
  };
}

export function acknowledgementsPath(id: string): string {
  return `${NODE_EVENTS_PATH}?${new URLSearchParams({ labelSelector: `${ID_LABEL}=${id}` }).toString()}`;
}

export function readAcknowledgements(list: Field): readonly Acknowledgement[] {
  return list.at('items').list((event) => {
    const annotations = event.at('metadata').at('annotations');
    return {
      policyHash: annotations.at(POLICY_ANNOTATION).text(),
      names: annotations.at(SCHEDULERS_ANNOTATION).text().split(',').filter(Boolean),
    };
  });
}

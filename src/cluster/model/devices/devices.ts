// The devices that drivers offer, and the classes that select them.
import { NO_ENTRIES, compact } from '../../../util/collections.ts';
import type { Field } from '../../../util/field.ts';
import { type Identity, readIdentity } from '../meta.ts';
import { type NodeSelector, readNodeSelector } from '../nodes/node-selector.ts';
import type { Taint } from '../nodes/taints.ts';
import { readMilli } from '../resources/quantity.ts';
import type { MilliList } from '../resources/resources.ts';
import { type DeviceCapacity, readDeviceCapacity } from './capacity.ts';
import { readDeviceTaint, readSelectors } from './device-taints.ts';
import { otherField } from './other-field.ts';

export type Attribute =
  | { readonly type: 'int'; readonly value: number }
  | { readonly type: 'bool'; readonly value: boolean }
  | { readonly type: 'string' | 'version'; readonly value: string };

export interface Device {
  /** driver/pool/name */
  readonly id: string;
  readonly driver: string;
  /** driver/pool */
  readonly pool: string;
  /** Both are keyed by domain/name. */
  readonly attributes: ReadonlyMap<string, Attribute | undefined>;
  readonly capacity: ReadonlyMap<string, number>;
  /** The same under the names as they are written, which is how a request asks for a share. */
  readonly capacities: ReadonlyMap<string, DeviceCapacity>;
  /** Several claims can each have a share of it. */
  readonly isShared: boolean;
  /** What it draws on the counters that it shares with other partitions. */
  readonly counters: MilliList;
  readonly taints: readonly Taint[];
  /** These two narrow its slice's reach. */
  readonly nodeName: string;
  readonly nodeSelector: NodeSelector | undefined;
  /** A field of the device or its slice that berth does not know. */
  readonly unjudged: string | undefined;
}

export interface ResourceSlice extends Identity {
  readonly kind: 'ResourceSlice';
  /** driver/pool */
  readonly pool: string;
  readonly generation: number;
  readonly sliceCount: number;
  /** With neither of these two, its devices reach every node. */
  readonly nodeName: string;
  readonly nodeSelector: NodeSelector | undefined;
  readonly devices: readonly Device[];
  /** By pool, set and name. */
  readonly counters: MilliList;
}

export interface DeviceClass extends Identity {
  readonly kind: 'DeviceClass';
  /** CEL. A device of the class passes all of them. */
  readonly selectors: readonly string[];
  readonly extendedResourceName: string;
  readonly createdAt: number;
}

function readAttribute(field: Field): Attribute | undefined {
  if (field.at('int').present) return { type: 'int', value: field.at('int').integer() };
  if (field.at('bool').present) return { type: 'bool', value: field.at('bool').flag() };
  const type = (['string', 'version'] as const).find((each) => field.at(each).present);
  return type && { type, value: field.at(type).text() };
}

function readCounters(sets: Field, nameKey: string, pool: string): MilliList {
  const counters = sets.items().flatMap((set) =>
    Array.from(
      set.at('counters').map((counter) => readMilli(counter.at('value'))),
      ([name, amount]) => [`${pool} ${set.at(nameKey).text()} ${name}`, amount] as const,
    ),
  );
  return counters.length === 0 ? NO_ENTRIES : new Map(counters);
}

function readDevice(field: Field, driver: string, pool: string, ofSlice: string | undefined): Device {
  const qualified = <T>(key: string, read: (entry: Field) => T): Map<string, T> =>
    new Map(
      Array.from(field.at(key).map(read), ([name, value]) => [name.includes('/') ? name : `${driver}/${name}`, value]),
    );
  const attributes = qualified('attributes', readAttribute);
  return {
    id: `${pool}/${field.at('name').required().text()}`,
    driver,
    pool,
    attributes,
    capacity: qualified('capacity', (entry) => readMilli(entry.at('value')) / 1000),
    capacities: field.at('capacity').map(readDeviceCapacity),
    isShared: field.at('allowMultipleAllocations').flag(),
    counters: readCounters(field.at('consumesCounters'), 'counterSet', pool),
    taints: compact(field.at('taints').list(readDeviceTaint)),
    nodeName: field.at('nodeName').text(),
    nodeSelector: field.at('nodeSelector').optional(readNodeSelector),
    unjudged:
      ofSlice ??
      otherField(
        field,
        'name attributes capacity allowMultipleAllocations consumesCounters taints nodeName nodeSelector allNodes',
      ) ??
      ([...attributes.values()].includes(undefined) ? 'an attribute of another type' : undefined),
  };
}

export function readResourceSlice(object: Field): ResourceSlice {
  const spec = object.at('spec');
  const driver = spec.at('driver').required().text();
  const pool = `${driver}/${spec.at('pool').at('name').text()}`;
  const unjudged = otherField(
    spec,
    'driver pool nodeName nodeSelector allNodes perDeviceNodeSelection devices sharedCounters',
  );
  return {
    kind: 'ResourceSlice',
    ...readIdentity(object, false),
    pool,
    generation: spec.at('pool').at('generation').integer(),
    sliceCount: spec.at('pool').at('resourceSliceCount').integer(1),
    nodeName: spec.at('nodeName').text(),
    nodeSelector: spec.at('nodeSelector').optional(readNodeSelector),
    devices: spec.at('devices').list((device) => readDevice(device, driver, pool, unjudged)),
    counters: readCounters(spec.at('sharedCounters'), 'name', pool),
  };
}

export function readDeviceClass(object: Field): DeviceClass {
  return {
    kind: 'DeviceClass',
    ...readIdentity(object, false),
    selectors: readSelectors(object.at('spec')),
    extendedResourceName: object.at('spec').at('extendedResourceName').text(),
    createdAt: object.at('metadata').at('creationTimestamp').time() ?? 0,
  };
}

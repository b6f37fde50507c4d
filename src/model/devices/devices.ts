// The objects of dynamic resource allocation. A field that berth does not know marks its object as `unjudged`.
import { NONE, NO_ENTRIES, compact } from '../../util/collections.ts';
import type { Field } from '../../util/field.ts';
import { type Identity, readController, readIdentity } from '../meta.ts';
import { type NodeSelector, readNodeSelector } from '../nodes/node-selector.ts';
import { type Taint, type Toleration, readToleration } from '../nodes/taints.ts';
import { readMilli } from '../resources/quantity.ts';
import { type MilliList, readMilliList } from '../resources/resources.ts';
import { type DeviceCapacity, readDeviceCapacity } from './capacity.ts';
import { readDeviceTaint, readSelectors } from './device-taints.ts';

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

/** What a request takes: its `exactly`, or one of its `firstAvailable`. */
export interface Alternative {
  /** `request`, or `request/alternative`. */
  readonly name: string;
  readonly className: string;
  readonly selectors: readonly string[];
  readonly count: number | 'all';
  readonly adminAccess: boolean;
  /** How much of each device it wants. */
  readonly capacity: MilliList;
  readonly tolerations: readonly Toleration[];
}

export interface DeviceRequest {
  readonly name: string;
  readonly alternatives: readonly Alternative[];
}

export interface ClaimSpec {
  readonly requests: readonly DeviceRequest[];
  /** The devices for these requests, or for all if none is named, must agree in the attribute, or all differ. */
  readonly constraints: readonly {
    readonly requests: readonly string[];
    readonly attribute: string;
    readonly isDistinct: boolean;
  }[];
  readonly unjudged: string | undefined;
}

export interface Allocation {
  readonly devices: readonly {
    readonly id: string;
    readonly pool: string;
    readonly request: string;
    readonly adminAccess: boolean;
    /** Undefined if the claim has the whole device. */
    readonly share: MilliList | undefined;
  }[];
  readonly nodeSelector: NodeSelector | undefined;
}

export interface ResourceClaim extends Identity {
  readonly kind: 'ResourceClaim';
  readonly spec: ClaimSpec;
  readonly terminating: boolean;
  readonly ownerUid: string | undefined;
  readonly allocation: Allocation | undefined;
  readonly reservedFor: readonly { readonly name: string; readonly uid: string }[];
}

export interface ResourceClaimTemplate extends Identity {
  readonly kind: 'ResourceClaimTemplate';
  readonly spec: ClaimSpec;
}

/** One entry of a pod's `resourceClaims`. */
export interface DeviceClaimUse {
  readonly name: string;
  /** Empty until the claim is made from the template. */
  readonly claimName: string;
  readonly templateName: string;
}

/** The first field that is set and is not among those known. */
function otherField(field: Field, known: string): string | undefined {
  const isSet = (value: unknown): boolean =>
    value !== null && value !== false && value !== '' && !(Array.isArray(value) && value.length === 0);
  const entries = Object.entries(field.optional((each) => each.object()) ?? {});
  return entries.find(([key, value]) => isSet(value) && !known.split(' ').includes(key))?.[0];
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

function readClaimSpec(spec: Field): ClaimSpec {
  const others: (string | undefined)[] = [];
  const readAlternative = (field: Field, name: string): Alternative => {
    const mode = field.at('allocationMode').choice(['ExactCount', 'All'], 'ExactCount');
    others.push(
      mode
        ? otherField(field, 'name deviceClassName selectors allocationMode count adminAccess capacity tolerations')
        : 'allocationMode',
    );
    return {
      name,
      className: field.at('deviceClassName').text(),
      selectors: readSelectors(field),
      count: mode === 'All' ? 'all' : field.at('count').integer() || 1,
      adminAccess: field.at('adminAccess').flag(),
      capacity: readMilliList(field.at('capacity').at('requests')),
      tolerations: compact(field.at('tolerations').list(readToleration)),
    };
  };
  const requests = spec
    .at('devices')
    .at('requests')
    .list((request) => {
      const name = request.at('name').required().text();
      others.push(otherField(request, 'name exactly firstAvailable'));
      const ranked = request
        .at('firstAvailable')
        .list((each) => readAlternative(each, `${name}/${each.at('name').text()}`));
      return { name, alternatives: ranked.length > 0 ? ranked : [readAlternative(request.at('exactly'), name)] };
    });
  const constraints = spec
    .at('devices')
    .at('constraints')
    .list((constraint) => {
      others.push(otherField(constraint, 'requests matchAttribute distinctAttribute'));
      const distinct = constraint.at('distinctAttribute');
      return {
        requests: constraint.at('requests').texts(),
        attribute: constraint.at('matchAttribute').text(distinct.text()),
        isDistinct: distinct.present,
      };
    });
  others.push(otherField(spec.at('devices'), 'requests constraints config'));
  return { requests, constraints, unjudged: others.find(Boolean) };
}

function readAllocation(field: Field): Allocation {
  const readResult = (result: Field): Allocation['devices'][number] => ({
    id: ['driver', 'pool', 'device'].map((key) => result.at(key).text()).join('/'),
    pool: ['driver', 'pool'].map((key) => result.at(key).text()).join('/'),
    request: result.at('request').text(),
    share:
      result.at('shareID').present || result.at('consumedCapacity').present
        ? readMilliList(result.at('consumedCapacity'))
        : undefined,
    adminAccess: result.at('adminAccess').flag(),
  });
  return {
    devices: field.at('devices').at('results').list(readResult),
    nodeSelector: field.at('nodeSelector').optional(readNodeSelector),
  };
}

export function readResourceClaim(object: Field): ResourceClaim {
  const status = object.at('status');
  return {
    kind: 'ResourceClaim',
    ...readIdentity(object, true),
    spec: readClaimSpec(object.at('spec')),
    terminating: object.at('metadata').at('deletionTimestamp').present,
    ownerUid: readController(object.at('metadata'))?.uid,
    allocation: status.at('allocation').optional(readAllocation),
    reservedFor: status
      .at('reservedFor')
      .list((user) => ({ name: user.at('name').text(), uid: user.at('uid').text() })),
  };
}

export function readResourceClaimTemplate(object: Field): ResourceClaimTemplate {
  return {
    kind: 'ResourceClaimTemplate',
    ...readIdentity(object, true),
    spec: readClaimSpec(object.at('spec').at('spec')),
  };
}

/** A status entry without a claim's name says that the pod needs no claim after all. */
export function readDeviceClaimUses(spec: Field, status: Field): readonly DeviceClaimUse[] {
  if (!spec.at('resourceClaims').present) return NONE;
  const made = new Map(
    status.at('resourceClaimStatuses').list((item) => [item.at('name').text(), item.at('resourceClaimName').text()]),
  );
  const readUse = (item: Field): DeviceClaimUse | undefined => {
    const name = item.at('name').text();
    const claimName = item.at('resourceClaimName').text(made.get(name));
    return made.get(name) === ''
      ? undefined
      : { name, claimName, templateName: item.at('resourceClaimTemplateName').text() };
  };
  return compact(spec.at('resourceClaims').list(readUse));
}

// The devices that pods ask for, and what they were given.
import { NONE, compact } from '../../../util/collections.ts';
import type { Field } from '../../../util/field.ts';
import { type Identity, readController, readIdentity } from '../meta.ts';
import { type NodeSelector, readNodeSelector } from '../nodes/node-selector.ts';
import { type Toleration, readToleration } from '../nodes/taints.ts';
import { type MilliList, readMilliList } from '../resources/resources.ts';
import { readSelectors } from './device-taints.ts';
import { otherField } from './other-field.ts';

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

// The taints of devices: those that a driver publishes, and those that a DeviceTaintRule adds.
import { Field } from '../../../util/field.ts';
import { readIdentity } from '../meta.ts';
import { type Taint, readTaint } from '../nodes/taints.ts';

export interface DeviceTaintRule {
  readonly name: string;
  readonly taint: Taint | undefined;
  /** Without one, the release decides. What is empty in it matches every device. */
  readonly selector:
    | {
        readonly driver: string;
        readonly pool: string;
        readonly device: string;
        readonly className: string;
        readonly selectors: readonly string[];
      }
    | undefined;
}

/** Any other effect only informs. */
export function readDeviceTaint(field: Field): Taint | undefined {
  return ['NoSchedule', 'NoExecute'].includes(field.at('effect').text()) ? readTaint(field) : undefined;
}

export function readSelectors(field: Field): readonly string[] {
  return field.at('selectors').list((selector) => selector.at('cel').at('expression').text());
}

export function readDeviceTaintRule(object: Field): DeviceTaintRule {
  const spec = object.at('spec');
  return {
    name: readIdentity(object, false).name,
    taint: readDeviceTaint(spec.at('taint')),
    selector: spec.at('deviceSelector').optional((field) => ({
      driver: field.at('driver').text(),
      pool: field.at('pool').text(),
      device: field.at('device').text(),
      className: field.at('deviceClassName').text(),
      selectors: readSelectors(field),
    })),
  };
}

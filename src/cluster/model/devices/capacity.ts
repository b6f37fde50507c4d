// A device's capacities, and how much of one a request consumes. Amounts are thousandths.
import { Field } from '../../../util/field.ts';
import { readMilli } from '../resources/quantity.ts';

export interface DeviceCapacity {
  readonly value: number;
  /** What a request that names no amount gets. */
  readonly usual: number;
  /** A request is rounded up to one of these, or else to a step of the range. */
  readonly validValues: readonly number[];
  readonly range: { readonly min: number; readonly max: number; readonly step: number } | undefined;
}

export function readDeviceCapacity(field: Field): DeviceCapacity {
  const [value, policy] = [readMilli(field.at('value')), field.at('requestPolicy')];
  return {
    value,
    usual: policy.at('default').optional(readMilli) ?? value,
    validValues: policy.at('validValues').list(readMilli),
    range: policy.at('validRange').optional((range) => ({
      min: readMilli(range.at('min')),
      max: range.at('max').optional(readMilli) ?? Infinity,
      step: readMilli(range.at('step')),
    })),
  };
}

/** Infinity if the capacity's policy allows no amount that large. */
export function consumedOf({ usual, validValues, range }: DeviceCapacity, requested: number | undefined): number {
  if (requested === undefined) return usual;
  if (!range)
    return validValues.length === 0 ? requested : (validValues.find((value) => value >= requested) ?? Infinity);
  const { min, max, step } = range;
  const above = Math.max(0, requested - min);
  const amount = min + (step === 0 ? above : step * Math.ceil(above / step));
  return amount > max ? Infinity : amount;
}

import type { Field, JsonObject } from '../../../util/field.ts';
import { type Identity, readIdentity } from '../meta.ts';
import { readMilli } from './quantity.ts';
import { type MilliList, readMilliList } from './resources.ts';

export interface Bounds {
  /** Container, Pod or PersistentVolumeClaim. */
  readonly type: string;
  readonly min: MilliList;
  readonly max: MilliList;
  readonly maxLimitRequestRatio: MilliList;
}

export interface LimitRange extends Identity {
  /** What it gives a container that names no amount. */
  readonly requests: JsonObject;
  readonly limits: JsonObject;
  readonly bounds: readonly Bounds[];
}

/** Checks a list of quantities, and returns it as written. */
export function quantitiesOf(field: Field): JsonObject {
  return readMilliList(field).size > 0 ? field.object() : {};
}

/** The API server takes a bound that is negative. */
export function readBounds(field: Field): MilliList {
  return field.map((amount) =>
    typeof amount.value === 'string' && amount.value.startsWith('-') ? -1 : readMilli(amount),
  );
}

export function readLimitRange(object: Field): LimitRange {
  const items = object.at('spec').at('limits').items();
  let [requests, limits]: [JsonObject, JsonObject] = [{}, {}];
  for (const item of items) {
    if (item.at('type').value !== 'Container') continue;
    const ownLimits = { ...quantitiesOf(item.at('max')), ...quantitiesOf(item.at('default')) };
    limits = { ...limits, ...ownLimits };
    requests = {
      ...requests,
      ...Object.fromEntries(
        [...readBounds(item.at('min'))].flatMap(([name, milli]) =>
          milli < 0 ? [] : [[name, item.at('min').at(name).value]],
        ),
      ),
      ...ownLimits,
      ...quantitiesOf(item.at('defaultRequest')),
    };
  }
  const bounds = items.map((item) => ({
    type: item.at('type').text(),
    min: readBounds(item.at('min')),
    max: readMilliList(item.at('max')),
    maxLimitRequestRatio: readMilliList(item.at('maxLimitRequestRatio')),
  }));
  return { ...readIdentity(object, true), requests, limits, bounds };
}

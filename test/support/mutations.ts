// Inputs that are nearly right, which reach much further than random ones.
import * as fc from 'fast-check';
import { isObject } from '../../src/util/field.ts';

const ODD_VALUE = fc.oneof(
  fc.jsonValue({ maxDepth: 1 }),
  fc.constantFrom(null, '', -1, 0, 1e30, [null], {}, '__proto__', '1e999', '\ud800'),
);

function setters(value: unknown): ((replacement: unknown) => void)[] {
  if (!Array.isArray(value) && !isObject(value)) return [];
  return Object.entries(value).flatMap(([key, child]) => [
    (replacement: unknown): void => void Reflect.set(value, key, replacement),
    ...setters(child),
  ]);
}

/** The text of a sample with a few values replaced, or with a piece of it cut out or replaced. */
export function mutationsOf(
  samples: readonly unknown[],
  write: (value: unknown) => string = JSON.stringify,
): fc.Arbitrary<string> {
  const sample = fc.constantFrom(...samples.map((each) => JSON.stringify(each)));
  const place = fc.noBias(fc.nat());
  const replaced = fc
    .tuple(sample, fc.array(fc.tuple(place, ODD_VALUE), { minLength: 1, maxLength: 3 }))
    .map(([json, edits]) => {
      const value: unknown = JSON.parse(json);
      const all = setters(value);
      for (const [at, replacement] of edits) all[at % all.length]?.(replacement);
      return write(value);
    });
  const spliced = fc
    .tuple(sample, place, fc.nat(20), fc.string({ maxLength: 4 }))
    .map(([json, at, length, inserted]) => {
      const text = write(JSON.parse(json));
      return text.slice(0, at % text.length) + inserted + text.slice((at % text.length) + length);
    });
  return fc.oneof({ weight: 3, arbitrary: replaced }, { weight: 1, arbitrary: spliced });
}

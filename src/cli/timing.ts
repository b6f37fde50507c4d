import { Field } from '../util/field.ts';
import type { Timing } from '../util/telemetry/timing.ts';
import { parseDocuments } from '../util/yaml.ts';

/** For berth's own tests, which shorten a deadline instead of waiting for it. */
export function timingFromEnvironment(): Partial<Timing> {
  const text = process.env.BERTH_TIMING;
  return Object.fromEntries(
    Field.root(text ? parseDocuments(text, 'BERTH_TIMING')[0] : undefined).optional((given) =>
      given.map((each) => each.integer()),
    ) ?? [],
  );
}

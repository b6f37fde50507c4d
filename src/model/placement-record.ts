// The annotation in which berth notes why it bound a pod where it did.
import { Field } from '../util/field.ts';
import { PLACEMENT_ANNOTATION, type Pod } from './pod.ts';

export interface PlacementRecord {
  readonly profile: string;
  readonly total?: number;
  readonly runnerUp?: { readonly node: string; readonly total: number };
}

/** The pod's owner can write the annotation too, so anything else in it counts as none. */
export function readPlacementRecord({ annotations }: Pod): PlacementRecord | undefined {
  try {
    const record = Field.root(JSON.parse(annotations.get(PLACEMENT_ANNOTATION) ?? ''));
    return {
      profile: record.at('profile').required().text(),
      total: record.at('total').optional((total) => total.integer()),
      runnerUp: record
        .at('runnerUp')
        .optional((other) => ({ node: other.at('node').text(), total: other.at('total').integer() })),
    };
  } catch {
    return undefined;
  }
}

// The settings of Backfill. Its filter needs the profile's other rules, so that is in scheduling/groups.
import { duration, wholeNumber } from '../../../cluster/model/schemas.ts';
import { z } from 'zod';
import { type Filter, type Rule, withArgs } from '../rule.ts';

export const backfillArgs = z.strictObject({
  after: duration.prefault('10m').describe('How long the first job in the queue waits before nodes are held for it.'),
  maxShare: wholeNumber(1, 100)
    .default(50)
    .describe('The percentage of the nodes that may be held. One node always may.'),
  maxHold: duration.prefault('24h').describe('How long one job may hold nodes, unless deadlines tell when they clear.'),
});

export type BackfillSettings = z.output<typeof backfillArgs>;

export const backfill: Rule = {
  name: 'Backfill',
  description:
    'Holds the nodes that will be free soonest for the first job in the queue. Until then they take only pods of higher priority, and pods whose deadline ends in time.',
  filter: { ...withArgs(backfillArgs, (): Filter => () => undefined), phases: [], readsQueue: true },
};

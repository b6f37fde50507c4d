// Its score needs the profile's filters, so that is in scheduling/groups.
import { type Rule, type Score, withoutArgs } from '../rule.ts';

export const groupFit: Rule = {
  name: 'GroupFit',
  description:
    'Sends the first pod of a group that must share a domain, by a required affinity to itself, to the tightest domain that holds the whole group.',
  score: { ...withoutArgs<Score>(() => undefined), weight: 1 },
};

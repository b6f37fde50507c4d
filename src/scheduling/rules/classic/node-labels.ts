import { z } from 'zod';
import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import { labelKey } from '../../../cluster/model/schemas.ts';
import { TOP_SCORE } from '../normalize.ts';
import { type Filter, type Rule, type Score, rejectWhenFound, unresolvable, withArgs } from '../rule.ts';

const WRONG_LABELS = unresolvable("node(s) didn't have the requested labels");

const args = z
  .strictObject({
    present: z.array(labelKey).default([]).describe('Label keys that a node should have, with any value.'),
    absent: z.array(labelKey).default([]).describe('Label keys that it should not have.'),
  })
  .refine(({ present, absent }) => present.length + absent.length > 0, 'needs label keys in present or absent')
  .refine(({ present, absent }) => !present.some((key) => absent.includes(key)), 'has a key both present and absent');

type Args = z.output<typeof args>;

function unmet({ present, absent }: Args, { object: { labels } }: NodeInfo): string[] {
  return [
    ...present.filter((key) => !labels.has(key)).map((key) => `lacks the label ${key}`),
    ...absent.filter((key) => labels.has(key)).map((key) => `has the label ${key}`),
  ];
}

function createFilter(wanted: Args): Filter {
  return () => rejectWhenFound(WRONG_LABELS, (node) => unmet(wanted, node)[0], String);
}

function createScore(wanted: Args): Score {
  const count = wanted.present.length + wanted.absent.length;
  return () => ({ score: (node) => Math.floor((TOP_SCORE * (count - unmet(wanted, node).length)) / count) });
}

export const checkNodeLabelPresence: Rule = {
  name: 'CheckNodeLabelPresence',
  description: 'Requires some label keys on a node and forbids others.',
  filter: { ...withArgs(args, createFilter), phases: ['bind', 'running'] },
};

export const nodeLabel: Rule = {
  name: 'NodeLabel',
  description: 'Prefers nodes that have some label keys and lack others.',
  score: { ...withArgs(args, createScore), weight: 1 },
};

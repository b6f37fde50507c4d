import { expect, test } from 'vitest';
import { withWaitingSince } from '../../../../src/cluster/model/pods/pod.ts';
import { readPod } from '../../../../src/cluster/model/pods/read-pod.ts';
import { Field } from '../../../../src/util/field.ts';
import { pod } from '../../../support/objects.ts';

const at = (seconds: number) => new Date(seconds * 1000).toISOString();
const reason = (text: string) => ({
  status: { conditions: [{ type: 'PodScheduled', status: 'False', reason: text }] },
});
const recorded = (value: string) => ({ annotations: { 'berth/waiting-since': value } });
const GATED = { schedulingGates: [{ name: 'example.com/queue' }], ...reason('SchedulingGated') };

// The pod is created at second 100, and its versions are seen at seconds 200, 300 and so on.
test.for([
  ['never gated', [{}, reason('Unschedulable')], 100],
  ['still gated', [GATED], undefined],
  ['seen to lose its gate', [GATED, reason('SchedulingGated'), reason('Unschedulable')], 300],
  ['already tried when it is next seen', [GATED, reason('Unschedulable')], 300],
  ['first seen without its gate, and not yet tried', [reason('SchedulingGated'), reason('Unschedulable')], 200],
  ['recorded by an earlier berth', [{ ...reason('Unschedulable'), ...recorded(at(150)) }], 150],
  ['claiming a time before it existed', [recorded(at(1))], 100],
  ['claiming a time while it was gated', [{ ...GATED, ...recorded(at(100)) }, recorded(at(100))], 300],
  ['with nonsense in the annotation', [recorded('soon')], 100],
] as const)('the start of the wait of a pod that is %s', ([, versions, since]) => {
  let known;
  for (const [index, options] of versions.entries()) {
    const read = readPod(Field.root(pod('p', { ...options, metadata: { creationTimestamp: at(100) } })));
    known = withWaitingSince(read, known, (index + 2) * 100_000);
  }
  expect(known.waitingSince).toBe(since && since * 1000);
});

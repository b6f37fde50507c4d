// The chart's conditions keep these pods from the webhook. It must leave them alone without those too.
import { expect, test } from 'vitest';
import { mutate } from '../../../../src/extender/webhook/mutate.ts';
import { Field } from '../../../../src/util/field.ts';
import { controller, pod } from '../../../support/objects.ts';

function answerTo(options, rest = {}) {
  const object = pod('p', options);
  const request = { uid: 'u', operation: 'CREATE', namespace: object.metadata.namespace, object, ...rest };
  return mutate(Field.root({ request }), { schedulerName: 'berth', hasGate: true }).response;
}

test.for([
  [{ namespace: 'kube-system' }, {}],
  [{ schedulerName: 'other' }, {}],
  [{ nodeName: 'n' }, {}],
  [{ metadata: controller('DaemonSet', 'agent') }, {}],
  [{}, { operation: 'UPDATE' }],
])('it admits %j %j unchanged', ([options, rest]) => {
  expect(answerTo(options, rest)).toEqual({ uid: 'u', allowed: true });
});

test('it adds no second gate', () => {
  const { patch } = answerTo({ schedulingGates: [{ name: 'berth/policy' }] });
  expect(JSON.parse(atob(patch))).toEqual([{ op: 'add', path: '/spec/schedulerName', value: 'berth' }]);
});

test('it says whose gate it adds, and keeps the other annotations', () => {
  expect(JSON.parse(atob(answerTo({ annotations: { team: 'shop' } }).patch))).toContainEqual({
    op: 'add',
    path: '/metadata/annotations',
    value: { team: 'shop', 'berth/gated-for': 'berth' },
  });
});

import { expect, test } from 'vitest';
import { POD_SPEC_FIELDS } from '../../../../src/cluster/model/pods/placement-fields.ts';
import { readPod } from '../../../../src/cluster/model/pods/read-pod.ts';
import { Field } from '../../../../src/util/field.ts';
import { pod } from '../../../support/objects.ts';

test("readPod reads no field of a pod's spec that the table lacks", () => {
  const read = new Set();
  // Of a pod without a node, every key is also checked for being known.
  const manifest = pod('p', { nodeName: 'a' });
  const spec = new Proxy(manifest.spec, { get: (target, key) => (read.add(key), Reflect.get(target, key)) });
  readPod(Field.root({ ...manifest, spec }));
  expect(read.size).toBeGreaterThan(10);
  expect([...read].filter((key) => !POD_SPEC_FIELDS.includes(key))).toEqual([]);
});

// Short ways to write the objects of dynamic resource allocation.
import type { JsonObject } from '../../src/util/field.ts';
import { type Manifest, object } from './objects.ts';

export const GPU_DRIVER = 'gpu.example.com';
const RESOURCE = 'resource.k8s.io/v1';

export function selectors(...expressions: readonly string[]): JsonObject {
  return { selectors: expressions.map((expression) => ({ cel: { expression } })) };
}

export function deviceClass(name: string, spec = selectors(`device.driver == '${GPU_DRIVER}'`)): Manifest {
  return object(RESOURCE, 'DeviceClass', name, { spec });
}

/** The one slice of a pool that is named like the node. Devices are named d0, d1 and so on. */
export function slice(
  nodeName: string,
  devices: readonly JsonObject[],
  spec: JsonObject = {},
  name = nodeName,
): Manifest {
  const pool = { name, generation: 1, resourceSliceCount: 1 };
  const named = devices.map((device, index) => ({ name: `d${index}`, ...device }));
  return object(RESOURCE, 'ResourceSlice', name, {
    spec: { driver: GPU_DRIVER, nodeName, pool, devices: named, ...spec },
  });
}

export function exactly(name: string, rest: JsonObject = {}): JsonObject {
  return { name, exactly: { deviceClassName: 'gpu', ...rest } };
}

export function deviceClaim(name: string, devices: JsonObject, status?: JsonObject): Manifest {
  return object(RESOURCE, 'ResourceClaim', name, { metadata: { namespace: 'default' }, spec: { devices }, status });
}

/** A claim that holds these devices of a node's pool. */
export function allocatedClaim(name: string, nodeName: string, devices: readonly string[], podName?: string): Manifest {
  const results = devices.map((device) => ({ request: 'r', driver: GPU_DRIVER, pool: nodeName, device }));
  const nodeSelector = {
    nodeSelectorTerms: [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: [nodeName] }] }],
  };
  const reservedFor = podName && [{ resource: 'pods', name: podName, uid: `default/${podName}` }];
  return deviceClaim(
    name,
    { requests: [exactly('r', { count: devices.length })] },
    { allocation: { devices: { results }, nodeSelector }, reservedFor },
  );
}

export function claimTemplate(name: string, devices: JsonObject): Manifest {
  return object(RESOURCE, 'ResourceClaimTemplate', name, {
    metadata: { namespace: 'default' },
    spec: { spec: { devices } },
  });
}

export function claiming(...names: readonly string[]): JsonObject {
  return { resourceClaims: names.map((name) => ({ name, resourceClaimName: name })) };
}

// The first snapshots with templates kept no security contexts. Their pods were admitted, so they are given ones that pass.
import { Field } from '../../util/field.ts';
import type { FileObject } from '../dumps/documents.ts';
import { specOf } from '../workloads/interpret.ts';
import { COMPLIANT_CONTAINER, COMPLIANT_POD } from '../workloads/pod-security.ts';
import { SHIPPED_KINDS } from '../workloads/workload-kinds.ts';

export function lacksSecurityContexts(object: FileObject): boolean {
  const type = SHIPPED_KINDS.find(object);
  if (!type?.isBuiltIn || 'history' in object.value) return false;
  return object.read((field) => specOf(type, field).at('templateDigest').present);
}

export function withSecurityContexts(object: FileObject): FileObject {
  const value = structuredClone(object.value);
  const type = SHIPPED_KINDS.find(object);
  object.read(() => {
    const spec = type && specOf(type, Field.root(value)).at('template').at('spec');
    if (!spec?.present) return;
    spec.object().securityContext = {
      ...COMPLIANT_POD,
      ...spec.at('securityContext').optional((given) => given.object()),
    };
    for (const container of [...spec.at('containers').items(), ...spec.at('initContainers').items()])
      container.object().securityContext = COMPLIANT_CONTAINER;
  });
  return { ...object, value, read: (reader) => object.read(() => reader(Field.root(value, 'dump'))) };
}

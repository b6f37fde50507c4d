// What the API server requires of an object of any kind.
import { type FileObject } from '../../../cluster/dumps/documents.ts';
import { isKind } from '../../../cluster/model/collection.ts';
import type { Features } from '../../../cluster/model/release.ts';
import { BUILT_IN_WORKLOADS, POD_KIND } from '../../../cluster/workloads/workload-kinds.ts';
import { Field, FieldError } from '../../../util/field.ts';
import { applyRules } from './checks.ts';
import { validateMetadata } from './names.ts';
import { OBJECT_RULES } from './object-rules.ts';
import { POD_RULES } from './pod-rules.ts';
import { checkSchema, definitionNameOf, SCHEMA_MINOR, type SchemaFaults, visitParts } from './schema.ts';

/** API versions that no supported release serves, or none from this minor release on. */
const REMOVED: readonly (readonly [apiVersion: RegExp, kind: RegExp, since?: number])[] = [
  [/^(?:extensions|apps|batch|policy)\/v\d(?:alpha|beta)|^autoscaling\/v2beta/, /./],
  [/^(?:rbac\.authorization|apiextensions|apiregistration|node|discovery|events)\.k8s\.io\/v1beta1$/, /./],
  [
    /\.k8s\.io\/v1beta1$/,
    /^(?:Ingress|IngressClass|PriorityClass|StorageClass|CSIDriver|CSIStorageCapacity|Lease|\w+WebhookConfiguration)$/,
  ],
  [/^flowcontrol\.apiserver\.k8s\.io\/v1beta[12]$/, /./],
  [/^flowcontrol\.apiserver\.k8s\.io\/v1beta3$/, /./, 32],
];

const RULES = new Map(Object.entries({ ...POD_RULES, ...OBJECT_RULES }));

/** For a kind that is none of Kubernetes' own, the schema of its templates is all that is known. */
export function schemaFaultsOf(object: FileObject, templates: readonly Field[]): SchemaFaults[] {
  const definition = definitionNameOf(object);
  return object.read((field) =>
    definition === undefined
      ? templates.map((each) => checkSchema(each, 'V1PodTemplateSpec'))
      : [checkSchema(field, definition)],
  );
}

export function validateObject(
  object: FileObject,
  field: Field,
  faults: readonly SchemaFaults[],
  { minor, isAssumed }: Features,
): void {
  const { kind, apiVersion } = object;
  const builtIn = [POD_KIND, ...BUILT_IN_WORKLOADS].find((type) => isKind(object, type));
  const isRemoved = REMOVED.some(
    ([version, kinds, since = 0]) => version.test(apiVersion) && kinds.test(kind) && minor >= since,
  );
  if (apiVersion === '') field.at('apiVersion').required();
  if (isRemoved || (builtIn && builtIn.apiVersion !== apiVersion))
    field
      .at('apiVersion')
      .fail(`${apiVersion} has no ${kind} in this release${builtIn ? `; use ${builtIn.apiVersion}` : ''}`);
  for (const {
    wrongType,
    unknownFields: [unknown],
  } of faults) {
    if (wrongType) throw wrongType;
    // Another release may have a field that the schema lacks.
    if (unknown && !isAssumed && minor <= SCHEMA_MINOR) throw new FieldError(unknown, 'unknown field');
  }
  validateMetadata(field.at('metadata'));

  for (const each of faults)
    visitParts(each.field, each.definition, (part, name) => applyRules(part, RULES.get(name) ?? {}));
}

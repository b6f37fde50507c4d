// What the API server requires of an object of any kind.
import { type FileObject, isKind } from '../../../cluster/dumps/documents.ts';
import type { Features } from '../../../cluster/model/release.ts';
import { BUILT_IN_WORKLOADS, POD_KIND } from '../../../cluster/workloads/workload-kinds.ts';
import { Field, FieldError } from '../../../util/field.ts';
import { requireDnsLabel, requireWithin, validateMetadata } from './names.ts';
import { SCHEMA_MINOR, type SchemaFaults, checkSchema, definitionNameOf } from './schema.ts';
import { validateClaim } from './workload.ts';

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

function validateBudget(spec: Field): void {
  if (spec.at('minAvailable').present && spec.at('maxUnavailable').present)
    spec.at('maxUnavailable').fail('cannot be given beside minAvailable');
}

function validateAutoscaler(spec: Field): void {
  requireWithin(spec.at('minReplicas'), 0);
  requireWithin(spec.at('maxReplicas').required(), Math.max(1, spec.at('minReplicas').integer()));
}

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

  if (apiVersion === 'v1' && (kind === 'Service' || kind === 'Namespace'))
    requireDnsLabel(field.at('metadata').at('name'));
  if (apiVersion === 'v1' && kind === 'PersistentVolumeClaim') validateClaim(field);
  if (kind === 'PodDisruptionBudget') validateBudget(field.at('spec'));
  if (kind === 'HorizontalPodAutoscaler') validateAutoscaler(field.at('spec'));
}

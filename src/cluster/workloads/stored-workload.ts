// What berth keeps of a workload of the cluster, in memory and in a snapshot.
import { Field, FieldError, type JsonObject } from '../../util/field.ts';
import { CLAIM_TEMPLATE, KEPT_OF_TEMPLATE_SPEC, fields } from '../model/pods/placement-fields.ts';
import { pick, pickFields, redactMetadata } from '../model/redaction.ts';
import { applierEntryOf, lastAppliedOf, threeWayMerge } from '../model/three-way-merge.ts';
import { interpret, specOf } from './interpret.ts';
import { digestOf, immutableDigests } from './template-digest.ts';
import type { WorkloadKind } from './workload-kinds.ts';

const WORKLOAD_SPEC = fields(
  'replicas selector paused strategy updateStrategy podManagementPolicy serviceName ordinals parallelism completions completionMode suspend activeDeadlineSeconds backoffLimit backoffLimitPerIndex podFailurePolicy podReplacementPolicy podPrefix',
  { volumeClaimTemplates: fields('claimName', CLAIM_TEMPLATE) },
);
const WORKLOAD_STATUS = fields('succeeded failed startTime completionTime updateRevision', {
  conditions: (condition) =>
    fields(
      `type status${condition.type === 'ReplicaFailure' ? ' message' : condition.type === 'Failed' ? ' lastTransitionTime' : ''}`,
    ),
});

type Keeps = (annotation: string) => boolean;

/** The template loses its private fields, and gains a digest by which a change to them can still be told. */
function redactSpec(given: Field, keeps: Keeps): JsonObject {
  const template = given.at('template');
  return {
    ...given.optional((field) => pickFields(field.object(), WORKLOAD_SPEC)),
    template: template.optional((field) => ({
      metadata: redactMetadata(field.at('metadata').value, keeps),
      spec: pick(field.at('spec').value, KEPT_OF_TEMPLATE_SPEC),
    })),
    templateDigest: given.at('templateDigest').value ?? template.optional(digestOf),
  };
}

function redactOwnSpec(type: WorkloadKind, object: Field, keeps: Keeps): JsonObject {
  const spec = redactSpec(specOf(type, object), keeps);
  return type.like.isScheduled ? { suspend: object.at('spec').at('suspend').value, jobTemplate: { spec } } : spec;
}

/** Which tool applies it, and for a server-side apply the fields of its spec that others own. */
export function managersOf(object: Field): JsonObject {
  const metadata = object.at('metadata');
  const [applier, entries] = [applierEntryOf(object), metadata.at('managedFields').items()];
  const annotations = metadata.at('annotations');
  const isServerSide = applier?.at('operation').value === 'Apply';
  const isOfArgo =
    annotations.at('argocd.argoproj.io/tracking-id').present ||
    entries.some((entry) => /^argocd-(?:application-)?controller$/.test(entry.at('manager').text()));
  const others = entries.flatMap((entry) => {
    const [manager, owned] = [entry.at('manager').value, entry.at('fieldsV1').at('f:spec').value];
    return isServerSide && owned && manager !== applier.at('manager').value ? { manager, owned } : [];
  });
  const named =
    applier?.at('manager').value ?? (annotations.at('meta.helm.sh/release-name').present ? 'helm' : undefined);
  return {
    manager: isOfArgo ? 'argocd' : named,
    isServerSide: applier && isServerSide,
    otherManagers: others.length > 0 ? others : undefined,
  };
}

/** What the next apply depends on. Nobody applies what a controller owns, and a tenant may have spoilt the record. */
function historyOf(type: WorkloadKind, object: Field, keeps: Keeps): JsonObject {
  if (object.at('metadata').at('ownerReferences').present) return {};
  const immutable = immutableDigests(type, object.at('spec'));
  try {
    const last = lastAppliedOf(object);
    const reapplied = last && specOf(type, Field.root(threeWayMerge(last, object.value, last))).at('template');
    return {
      immutable,
      ...managersOf(object),
      lastApplied: last && { spec: redactOwnSpec(type, Field.root(last), keeps) },
      reappliedDigest: reapplied?.optional(digestOf),
    };
  } catch (error) {
    if (!(error instanceof FieldError)) throw error;
    return { immutable };
  }
}

/** The API server drops a field that it does not know, so only this can have written `templateDigest` and `history`. */
export function storedWorkload(type: WorkloadKind, object: Field, moreAnnotations: readonly string[] = []): JsonObject {
  const keeps: Keeps = (key) => moreAnnotations.includes(key);
  const { podSets, finished, unsupported } = interpret(type, object);
  const head = {
    apiVersion: object.at('apiVersion').value,
    metadata: redactMetadata(object.at('metadata').value, keeps),
  };
  if (type.podSets) {
    const stored = podSets.map(({ name, spec }) => ({ name, spec: redactSpec(spec, keeps) }));
    return { ...head, interpreted: { podSets: stored, finished, unsupported } };
  }
  const isStored = specOf(type, object).at('templateDigest').present;
  return {
    ...head,
    spec: redactOwnSpec(type, object, keeps),
    status: pick(object.at('status').value, WORKLOAD_STATUS),
    history: isStored ? object.at('history').value : historyOf(type, object, keeps),
    interpreted: type.isBuiltIn ? undefined : { finished, unsupported },
  };
}

// Keeps only the named fields of an object, so that a new one which holds a secret stays out.
import { type JsonObject, isObject } from '../../util/field.ts';
import { GROUP_ANNOTATIONS } from '../workloads/pod-group.ts';
import { type KeptFields, fields } from './pods/placement-fields.ts';

const METADATA = fields('name namespace uid labels creationTimestamp deletionTimestamp generation ownerReferences');

/** Tools copy whole manifests, env values included, into annotations. These are the ones that berth reads. */
const READ_BY_BERTH =
  /^berth\/|^kubernetes\.io\/config\.mirror$|\/(?:bind-completed|selected-node|storage-class|is-default-class|migrated-plugins|preferAvoidPods|pod-deletion-cost|safe-to-evict(?:-local-volumes)?|do-not-disrupt|do-not-evict|prefer-no-eviction|job-index-failure-count|evict|node-selector|defaultTolerations|paused(?:-replicas)?)$|[/-]inject(?:ion)?(?:-(?:enabled|java|nodejs|python|dotnet|go|sdk))?$|^container\.apparmor\.security\.beta\.kubernetes\.io\//;

export function pick(value: unknown, kept: KeptFields): unknown {
  if (kept === true) return value;
  if (Array.isArray(value)) return value.map((item) => pick(item, kept));
  return isObject(value) ? pickFields(value, kept) : undefined;
}

export function pickFields(value: JsonObject, kept: KeptFields): JsonObject {
  if (typeof kept === 'function') return pickFields(value, kept(value));
  return Object.fromEntries(
    Object.entries(kept).flatMap(([key, inner]: [string, KeptFields]) =>
      key in value ? [[key, pick(value[key], inner)]] : [],
    ),
  );
}

export function redactMetadata(value: unknown, keeps: (annotation: string) => boolean): JsonObject {
  const metadata = isObject(value) ? value : {};
  const annotations = Object.entries(isObject(metadata.annotations) ? metadata.annotations : {}).filter(
    ([key]) => READ_BY_BERTH.test(key) || GROUP_ANNOTATIONS.includes(key) || keeps(key),
  );
  return {
    ...pickFields(metadata, METADATA),
    ...(annotations.length > 0 && { annotations: Object.fromEntries(annotations) }),
  };
}

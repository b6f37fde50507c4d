// Reads a custom resource by its kind's entry, into specs with the fields of the built-in kind that it is like.
import { messageOf } from '../../util/errors.ts';
import { Field, type JsonObject, isObject } from '../../util/field.ts';
import { ObjectScope } from './expressions.ts';
import type { PodSetEntry } from './kind-entry.ts';
import { COMPLIANT_CONTAINER, COMPLIANT_POD } from './pod-security.ts';
import type { WorkloadKind } from './workload-kinds.ts';

/** As many as Kubernetes supports in a cluster. */
export const MOST_PODS = 150_000;
const MOST_POD_SETS = 2000;

export interface PodSetSpec {
  /** Empty if the workload has one pod set, and that has no name. */
  readonly name: string;
  /** Beside the built-in kind's fields it may have `podPrefix`. */
  readonly spec: Field;
  /** That of the spec, but it knows where in the file it is. */
  readonly template: Field;
}

export interface Interpretation {
  readonly podSets: readonly PodSetSpec[];
  readonly finished: boolean;
  /** What berth cannot tell of its pods, each in a few words. */
  readonly unsupported: readonly string[];
}

/** A list that stands where a map belongs has maps, of which a later one wins. */
function asMap(value: unknown): JsonObject {
  return Object.fromEntries([value].flat().flatMap((each) => (isObject(each) ? Object.entries(each) : [])));
}

/** An operator's own containers are taken to meet every Pod Security level. */
function asContainers(list: Field): JsonObject[] {
  return list.items().map((each) => {
    const { requests, limits } = asMap(each.at('resources').value);
    const resources = { requests: asMap(requests), limits: asMap(limits) };
    return { image: each.at('name').text(), securityContext: COMPLIANT_CONTAINER, ...each.object(), resources };
  });
}

/** Lists are appended to the template's. Other fields count only where the template lacks them. */
function templateOf(given: Field, added: Field, labels: JsonObject): Field {
  const [own, more] = [given.at('spec'), added.at('spec')];
  const spec: JsonObject = {
    ...(!given.present && { securityContext: COMPLIANT_POD }),
    ...asMap(more.value),
    ...asMap(own.value),
  };
  for (const key of Object.keys(asMap(more.value))) {
    const items = /^(?:initC|c)ontainers$/.test(key) ? asContainers(more.at(key)) : more.at(key).value;
    if (Array.isArray(items))
      spec[key] = own
        .at(key)
        .list(({ value }) => value)
        .concat(items);
  }
  const merged = (key: string): JsonObject =>
    asMap([added, given].flatMap((each) => each.at('metadata').at(key).value));
  const metadata = { labels: { ...merged('labels'), ...labels }, annotations: merged('annotations') };
  return Field.root({ metadata, spec }, given.origin, given.present ? given.path : ['spec']);
}

function claimTemplatesOf(claims: Field): JsonObject[] {
  return claims
    .items()
    .filter((claim) => (claim.at('size').value ?? '') !== '')
    .map((claim) => ({
      metadata: { name: claim.at('name').required().text() },
      claimName: claim.at('claimName').value,
      spec: {
        accessModes: claim.at('accessModes').value ?? ['ReadWriteOnce'],
        storageClassName: claim.at('storageClass').text() || undefined,
        resources: { requests: { storage: claim.at('size').value } },
      },
    }));
}

function podSetOf(
  entry: PodSetEntry,
  index: number,
  scope: ObjectScope,
  suspend: boolean,
  { origin }: Field,
): PodSetSpec {
  const at = (source: string | undefined): Field =>
    source === undefined ? Field.root(undefined, origin) : scope.field(source, origin);
  const required = (source: string | undefined): Field => (source === undefined ? at(source) : at(source).required());
  const count = required(entry.count).integer(1);
  if (count < 0 || count > MOST_PODS) at(entry.count).fail(`must be from 0 to ${MOST_PODS}`);
  const labels = asMap(scope.fill(entry.labels));
  const template = templateOf(required(entry.template), Field.root(scope.fill(entry.pod), origin), labels);
  const spec = {
    replicas: count,
    parallelism: count,
    suspend,
    // The entry vouches that its pods come back.
    backoffLimit: MOST_PODS,
    podManagementPolicy: 'Parallel',
    selector: entry.labels && { matchLabels: labels },
    ordinals: { start: at(entry.firstIndex).integer() },
    podPrefix: at(entry.podPrefix).value,
    volumeClaimTemplates: claimTemplatesOf(Field.root(scope.fill(entry.claims), origin)),
    template: template.value,
  };
  const key = entry.each === undefined ? undefined : at('key').text();
  const name = at(entry.name).text([index || undefined, key].filter((part) => part !== undefined).join('-'));
  return { name, spec: Field.root(spec, origin, ['spec']), template };
}

function isSet({ value }: Field): boolean {
  return value !== undefined && value !== false && !(Array.isArray(value) && value.length === 0);
}

export function conditionOf(object: Field, ...types: readonly string[]): Field | undefined {
  const conditions = object.at('status').at('conditions').items();
  return conditions.find((each) => types.includes(each.at('type').text()) && each.at('status').value === 'True');
}

/** The part of an object that holds the pod template, for a kind whose entry has no pod sets. */
export function specOf({ like }: WorkloadKind, object: Field): Field {
  return like.isScheduled ? object.at('spec').at('jobTemplate').at('spec') : object.at('spec');
}

function ownPodSet(type: WorkloadKind, object: Field): PodSetSpec {
  const spec = specOf(type, object);
  return { name: '', spec, template: type.like.isBare ? object : spec.at('template') };
}

/** As `storedWorkload` wrote it. */
function readStored(stored: Field, type: WorkloadKind, object: Field): Interpretation {
  const podSets = stored.at('podSets').list((each) => ({
    name: each.at('name').text(),
    spec: each.at('spec'),
    template: each.at('spec').at('template'),
  }));
  return {
    podSets: stored.at('podSets').present ? podSets : [ownPodSet(type, object)],
    finished: stored.at('finished').flag(),
    unsupported: stored.at('unsupported').texts(),
  };
}

/** An object that the entry does not fit has no pod sets, and says why. */
export function interpret(type: WorkloadKind, object: Field): Interpretation {
  const stored = object.at('interpreted');
  if (stored.present && !type.isBuiltIn) return readStored(stored, type, object);
  const hasEnded =
    type.like.runsToEnd === true && conditionOf(object, 'Complete', 'Completed', 'Succeeded', 'Failed') !== undefined;
  if (!(type.podSets ?? type.unsupported ?? type.finished))
    return { podSets: [ownPodSet(type, object)], finished: hasEnded, unsupported: [] };
  try {
    const scope = ObjectScope.of(object.object());
    const holds = (source: string | undefined): boolean =>
      source !== undefined && isSet(scope.field(source, object.origin));
    const suspend = holds(type.suspended);
    const scopes = type.podSets?.map((entry) => ({
      entry,
      all: entry.each === undefined ? [scope] : scope.each(entry.each),
    }));
    if (scopes?.some(({ all }) => all.length > MOST_POD_SETS))
      throw new Error(`it has more than ${MOST_POD_SETS} pod sets`);
    const podSets = scopes?.flatMap(({ entry, all }, index) =>
      all.map((each) => podSetOf(entry, index, each, suspend, object)),
    );
    return {
      podSets: podSets ?? [ownPodSet(type, object)],
      finished: type.finished === undefined ? hasEnded : holds(type.finished),
      unsupported: Object.entries(type.unsupported ?? {}).flatMap(([what, source]) => (holds(source) ? what : [])),
    };
  } catch (error) {
    return { podSets: [], finished: hasEnded, unsupported: [`its pods (${messageOf(error).split('\n')[0]})`] };
  }
}

// Applies the manifest of a workload: what the API server would store, or why it would not.
import type { FileObject } from '../../cluster/dumps/documents.ts';
import { unsupportedIn } from '../../cluster/model/field-coverage.ts';
import { keyOf } from '../../cluster/model/meta.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { readPod } from '../../cluster/model/pods/read-pod.ts';
import { threeWayMerge } from '../../cluster/model/three-way-merge.ts';
import { describeHooks } from '../../cluster/snapshot/admission-hooks.ts';
import { BUILT_IN_WORKLOADS, POD_KIND, type WorkloadKind } from '../../cluster/workloads/workload-kinds.ts';
import { MOST_PODS, type Workload, readWorkload, specOf } from '../../cluster/workloads/workload.ts';
import { Field, formatPath } from '../../util/field.ts';
import { objectCharge } from '../api-server/admission/charges.ts';
import { ApiServer } from '../api-server/api-server.ts';
import { type ManifestNote, noteOn, refusalBy } from '../api-server/manifest-note.ts';
import { PodFactory } from '../api-server/pod-factory.ts';
import { podJsonOf } from '../api-server/pod-json.ts';
import { validateObject } from '../api-server/validation/object.ts';
import { refuseMisspeltKeys } from '../api-server/validation/spelling.ts';
import { validatePodUpdate, validateWorkloadUpdate } from '../api-server/validation/updates.ts';
import { validateWorkload } from '../api-server/validation/workload.ts';
import type { HookPhase } from './helm-hooks.ts';

export interface WorkloadManifest {
  /** As it is once the manifest is merged into what runs. */
  readonly workload: Workload;
  readonly phase: HookPhase;
  readonly factory: (like?: Pod) => PodFactory;
  /** Where it is in the files. */
  readonly object: FileObject;
  /** Why the API server would refuse it wherever it were applied. */
  readonly invalid?: ManifestNote;
  /** Why it would refuse it here: as a change to what runs, or as one more object. */
  readonly conflict?: ManifestNote;
  /** What berth cannot judge of it. */
  readonly unjudged: readonly ManifestNote[];
}

export function readManifest(type: WorkloadKind, object: Field): Workload {
  const spec = specOf(type, object);
  // A custom resource has fields of its own beside the template.
  if (type === POD_KIND || BUILT_IN_WORKLOADS.includes(type))
    refuseMisspeltKeys(spec, type === POD_KIND ? 'spec' : 'workload');
  else refuseMisspeltKeys(spec.at('template'), 'template');
  for (const count of [spec.at('replicas'), spec.at('parallelism'), spec.at('ordinals').at('start')])
    if (count.integer() < 0 || count.integer() > MOST_PODS) count.fail(`must be from 0 to ${MOST_PODS}`);
  if (type.kind !== 'Rollout' && type !== POD_KIND) spec.at('template').required();
  const workload = readWorkload(type, object);
  if (workload.template) readPod(podJsonOf(workload, workload.template));
  return workload;
}

/** Without a record of the last manifest, the new one is taken to replace all that a manifest usually states. */
function merged(given: Workload, live: Workload): Workload {
  const { type, object } = given;
  const history = live.object.at('history');
  const last = history.at('lastApplied');
  const stored = live.object.at('spec').object();
  const unrecorded = {
    ...stored,
    replicas: undefined,
    paused: undefined,
    suspend: undefined,
    templateDigest: undefined,
  };
  const spec = threeWayMerge(last.at('spec').value ?? unrecorded, stored, object.at('spec').value);
  const workload = readWorkload(type, Field.root({ ...object.object(), spec }, 'manifest'));
  const isAsBefore = specOf(type, last).at('templateDigest').value === given.digest;
  // The API server sets a count that is taken out to one.
  const losesCount = last.at('spec').at('replicas').present && workload.replicas === undefined;
  return {
    ...workload,
    digest: isAsBefore ? history.at('reappliedDigest').text(given.digest) : given.digest,
    replicas: losesCount ? 1 : workload.replicas,
  };
}

function unsupportedFields(object: FileObject, { type, object: field, template }: Workload): ManifestNote[] {
  const found = BUILT_IN_WORKLOADS.includes(type)
    ? unsupportedIn(field.at('spec'), `${type.kind}Spec`)
    : template
      ? unsupportedIn(template.at('spec'), 'PodSpec')
      : [];
  return found.map(({ field: { path }, why }) => noteOn(object, `${formatPath(path)} ${why}`, path));
}

function conflictOf(
  object: FileObject,
  given: Workload,
  workload: Workload,
  live: Workload | undefined,
  api: ApiServer,
): ManifestNote | undefined {
  const { type, namespace, name, template } = workload;
  return refusalBy(object, (field) => {
    const running = type === POD_KIND ? api.snapshot.cluster.stores.Pod.get(keyOf(namespace, name)) : undefined;
    if (running && template)
      validatePodUpdate(
        field.at('spec'),
        new PodFactory(workload, template, api, { isStored: true }).preview(name).pod,
        running,
      );
    if (live) validateWorkloadUpdate(given, workload, live);
  });
}

/** `isNew` is set if it is created whatever has its name, as a hook's Job is. */
export function applyWorkload(
  object: FileObject,
  given: Workload,
  phase: HookPhase,
  isNew: boolean,
  api: ApiServer,
): WorkloadManifest {
  const { type, namespace } = given;
  const live = isNew ? undefined : api.snapshot.workloads.get(given);
  const answer = api.dryRuns?.ofObject(object);
  const isAccepted = answer?.code === 'accepted';
  const stored =
    isAccepted && type !== POD_KIND
      ? readWorkload(type, Field.root({ ...answer.object, status: undefined }, 'manifest'))
      : undefined;
  const own = stored ? { ...stored, name: given.name } : live ? object.read(() => merged(given, live)) : given;
  // A Rollout may have borrowed its template.
  const workload = { ...own, template: own.template ?? given.template, digest: own.digest ?? given.digest };
  const { template = given.object } = workload;
  const locate = <T>(work: () => T): T => object.read(work);

  const invalid = isAccepted
    ? undefined
    : answer?.code === 'refused'
      ? noteOn(object, answer.message)
      : refusalBy(object, (field) => {
          validateObject(object, field, api.snapshot.cluster.features);
          validateWorkload(given);
          const problem = api.namespaceRefusal(namespace);
          if (problem !== undefined) field.fail(problem);
        });
  const excess = live || invalid || type === POD_KIND ? undefined : api.quotas.admit(objectCharge(type, namespace));
  const conflict =
    excess === undefined
      ? isAccepted || isNew
        ? undefined
        : conflictOf(object, given, workload, live, api)
      : noteOn(object, excess);

  const isChanged = workload.digest !== live?.digest || (workload.replicas ?? live?.replicas) !== live?.replicas;
  const hooks =
    isAccepted || !isChanged || type === POD_KIND
      ? []
      : api.hooksSeeing(type, given.object, live ? 'UPDATE' : 'CREATE');
  return {
    workload,
    phase,
    object,
    factory: (like) => new PodFactory(workload, template, api, { like, locate }),
    invalid,
    conflict,
    unjudged: [
      ...unsupportedFields(object, given),
      ...(hooks.length > 0 ? [noteOn(object, describeHooks(hooks, 'it'))] : []),
    ],
  };
}

// Applies the manifest of a workload: what the API server would store, or why it would not.
import type { FileObject } from '../../cluster/dumps/documents.ts';
import { unsupportedIn } from '../../cluster/model/field-coverage.ts';
import { keyOf } from '../../cluster/model/meta.ts';
import { readPod } from '../../cluster/model/pods/read-pod.ts';
import { threeWayMerge } from '../../cluster/model/three-way-merge.ts';
import { describeHooks } from '../../cluster/snapshot/admission-hooks.ts';
import { MOST_PODS, specOf } from '../../cluster/workloads/interpret.ts';
import type { WorkloadKind } from '../../cluster/workloads/workload-kinds.ts';
import { type PodSet, type Workload, lenderOf, readWorkload } from '../../cluster/workloads/workload.ts';
import { compact } from '../../util/collections.ts';
import { Field, formatPath } from '../../util/field.ts';
import { objectCharge } from '../api-server/admission/charges.ts';
import { whyUnanswered } from '../api-server/admission/webhooks.ts';
import { ApiServer } from '../api-server/api-server.ts';
import type { Merge } from '../api-server/dry-run/requests.ts';
import { type ManifestNote, noteOn, refusalBy } from '../api-server/manifest-note.ts';
import { PodFactory } from '../api-server/pod-factory.ts';
import { podJsonOf } from '../api-server/pod-json.ts';
import { schemaFaultsOf, validateObject } from '../api-server/validation/object.ts';
import { validatePodUpdate, validateWorkloadUpdate } from '../api-server/validation/updates.ts';
import { validateWorkload } from '../api-server/validation/workload.ts';
import { type ApplyPlan, MAIN_STEP, type PlannedObject, startsAfresh } from './apply-plan.ts';
import { kubeletProblemOf } from './kubelet-checks.ts';
import type { PodSetManifest } from './pod-set-manifest.ts';
import { ReleaseNeeds } from './release-needs.ts';
import { conflictsOf, validateStrategyChange } from './server-side.ts';

/** What the workloads of one apply share. */
export interface ApplyContext {
  readonly api: ApiServer;
  readonly plan: ApplyPlan;
  readonly needs: ReleaseNeeds;
  readonly additional: boolean;
}

export function readManifest(type: WorkloadKind, object: Field): Workload {
  const workload = readWorkload(type, object);
  for (const podSet of workload.podSets) {
    const { spec, template } = podSet;
    for (const count of [spec.at('replicas'), spec.at('parallelism'), spec.at('ordinals').at('start')])
      if (count.integer() < 0 || count.integer() > MOST_PODS) count.fail(`must be from 0 to ${MOST_PODS}`);
    if (template) readPod(podJsonOf(podSet, template));
    else if (type.isBuiltIn || !lenderOf(podSet)) spec.at('template').required();
  }
  return workload;
}

/** Without a record of the last manifest, the new one is taken to replace all that a manifest usually states. */
function merged(given: PodSet, live: PodSet): PodSet {
  const { type, object } = given;
  if (type.podSets) return given;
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
  const [podSet = given] = readWorkload(type, Field.root({ ...object.object(), spec }, 'manifest')).podSets;
  const isAsBefore = specOf(type, last).at('templateDigest').value === given.digest;
  // The API server sets a count that is taken out to one.
  const losesCount = last.at('spec').at('replicas').present && podSet.replicas === undefined;
  return {
    ...podSet,
    digest: isAsBefore ? history.at('reappliedDigest').text(given.digest) : given.digest,
    replicas: losesCount ? 1 : podSet.replicas,
  };
}

function unsupportedFields(object: FileObject, { type, object: field, template }: PodSet): ManifestNote[] {
  const found =
    type.isBuiltIn && !type.like.isBare
      ? unsupportedIn(field.at('spec'), `${type.kind}Spec`)
      : template
        ? unsupportedIn(template.at('spec'), 'PodSpec')
        : [];
  return found.map(({ field: { path }, why }) => noteOn(object, `${formatPath(path)} ${why}`, path));
}

function conflictOf(
  object: FileObject,
  given: PodSet,
  podSet: PodSet,
  live: PodSet | undefined,
  merge: Merge,
  api: ApiServer,
): ManifestNote | undefined {
  const { type, namespace, name, template } = podSet;
  return refusalBy(object, (field) => {
    const running = type.like.isBare ? api.snapshot.cluster.stores.Pod.get(keyOf(namespace, name)) : undefined;
    if (running && template)
      validatePodUpdate(
        field.at('spec'),
        new PodFactory(podSet, template, api, { isStored: true }).preview(name).pod,
        running,
      );
    if (live) validateWorkloadUpdate(given, podSet, live);
    if (live && merge !== 'client') validateStrategyChange(given, live);
  });
}

/** The first pod set stands for the object. */
export function applyPodSet(
  planned: PlannedObject,
  given: PodSet,
  isFirst: boolean,
  context: ApplyContext,
): PodSetManifest {
  const { api, plan, needs, additional } = context;
  const { object, step } = planned;
  const { type, namespace } = given;
  const isMadeAnew = startsAfresh(planned, type);
  const isNew = additional || isMadeAnew;
  const live = isNew ? undefined : api.snapshot.cluster.workloads.podSetLike(given);
  const answer = api.dryRuns?.ofObject(object);
  const isAccepted = answer?.code === 'accepted';
  const stored =
    isAccepted && !type.like.isBare
      ? readWorkload(type, Field.root({ ...answer.object, status: undefined }, 'manifest')).podSets.find(
          ({ role }) => role === given.role,
        )
      : undefined;
  const own = stored ? { ...stored, name: given.name } : live ? object.read(() => merged(given, live)) : given;
  // A Rollout may have borrowed its template.
  const podSet = { ...own, template: own.template ?? given.template, digest: own.digest ?? given.digest };
  const { template = given.object } = podSet;
  const locate = <T>(work: () => T): T => object.read(work);

  const faults = schemaFaultsOf(object, compact([given.template]));
  const invalid = isAccepted
    ? undefined
    : answer?.code === 'refused'
      ? noteOn(object, answer.message)
      : refusalBy(object, (field) => {
          validateObject(object, field, faults, api.snapshot.cluster.features);
          validateWorkload(given, api.snapshot.cluster.features);
          const problem = api.namespaceRefusal(namespace);
          if (problem !== undefined) field.fail(problem);
        });
  const excess =
    live || invalid || !isFirst || type.like.isBare ? undefined : api.quotas.admit(objectCharge(type, namespace));
  const merge = plan.applier.mergeOf(given.object, live?.object.at('history') ?? Field.root({}));
  const contested = live && merge === 'server' && !isAccepted ? conflictsOf(object, live) : undefined;
  const isChanged = podSet.digest !== live?.digest || (podSet.replicas ?? live?.replicas) !== live?.replicas;
  const hooks =
    isAccepted || !isChanged || type.like.isBare ? [] : api.hooksSeeing(type, given.object, live ? 'UPDATE' : 'CREATE');
  const untrusted = api.trust.untrusted(hooks);
  const spec = (given.template ?? template).at('spec');
  const startsNow = !type.like.isScheduled && podSet.replicas !== 0;
  const { deadlock, doubt, startProblem } = invalid
    ? {}
    : locate(() => needs.judge(spec, namespace, startsNow ? step : MAIN_STEP));
  const isInTheWay = live && planned.isHook && !planned.isMadeAnew && plan.applier.createsHooks;
  const problem =
    excess ??
    whyUnanswered(hooks, api.snapshot.cluster) ??
    (isInTheWay ? 'this hook exists already; add before-hook-creation to its helm.sh/hook-delete-policy' : deadlock);
  const isUpdate = !isAccepted && !isNew && !planned.isMadeAnew;
  const conflict =
    problem === undefined
      ? (contested?.certain[0] ?? (isUpdate ? conflictOf(object, given, podSet, live, merge, api) : undefined))
      : noteOn(object, problem);
  const doubts = compact([doubt, untrusted.length > 0 ? describeHooks(untrusted, 'it') : undefined]);
  return {
    podSet,
    step,
    isMadeAnew,
    object,
    factory: (like) => new PodFactory(podSet, template, api, { like, locate }),
    invalid,
    conflict,
    startProblem:
      startProblem ?? (invalid ? undefined : locate(() => kubeletProblemOf(spec, namespace, api.snapshot.cluster))),
    unjudged: [
      ...unsupportedFields(object, given),
      ...(contested?.possible ?? []),
      ...doubts.map((reason) => noteOn(object, reason)),
    ],
  };
}

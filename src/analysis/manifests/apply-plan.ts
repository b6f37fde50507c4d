// Which of the manifests an applier sends to the API server, and in which steps.
import { type FileObject, objectsOf, withValue } from '../../cluster/dumps/documents.ts';
import { isKind, isOfKind } from '../../cluster/model/collection.ts';
import { KINDS } from '../../cluster/model/kinds.ts';
import { ADMISSION_KINDS } from '../../cluster/snapshot/admission-objects.ts';
import { APPLICATION, Prerequisites } from '../../cluster/snapshot/prerequisites.ts';
import type { Snapshot } from '../../cluster/snapshot/snapshot.ts';
import { HORIZONTAL_AUTOSCALERS } from '../../cluster/workloads/autoscalers.ts';
import { qualify, type WorkloadKind, WorkloadKinds } from '../../cluster/workloads/workload-kinds.ts';
import type { Workload } from '../../cluster/workloads/workload.ts';
import { compareText, words } from '../../util/text.ts';
import { nameIn } from '../api-server/manifest-note.ts';
import { type Applier, type ApplierName, APPLIERS, guessApplier, MAIN_PLACE, type Place } from './appliers.ts';
import type { Manifests } from './files.ts';

/** Kinds with a namespace that berth does not watch. */
const ALSO_NAMESPACED = words(
  'ConfigMap Secret Role RoleBinding Ingress NetworkPolicy ScaledObject VerticalPodAutoscaler',
);

export interface ManifestOptions {
  /** The manifests' pods come on top of what runs, instead of being applied to it. */
  readonly additional?: boolean;
  /** By default the one that the cluster's objects or the manifests' annotations show. */
  readonly applier?: ApplierName;
  /** The namespace for objects that name none is created if it is missing. */
  readonly createNamespace?: boolean;
}

export interface Step {
  /** Steps run from the lowest to the highest. */
  readonly index: number;
  /** The next step starts only once this one's pods run, or have ended. */
  readonly isAwaited: boolean;
}

/** That of the objects which are no hooks and name no wave. */
export const MAIN_STEP: Step = { index: 0, isAwaited: false };

export interface PlannedObject extends Pick<Place, 'isHook' | 'isMadeAnew'> {
  readonly object: FileObject;
  readonly step: Step;
}

export interface ApplyPlan {
  readonly applier: Applier;
  /** Undefined if nothing tells whether the release exists. */
  readonly isUpgrade: boolean | undefined;
  readonly objects: readonly PlannedObject[];
}

/** As the API server takes it in: with a namespace, and without the status that generators and exports leave. */
function asCreated(object: FileObject, namespace: string, kinds: WorkloadKinds): FileObject {
  const { status, ...value } = object.value;
  const info =
    kinds.findWithPods(object) ??
    [...KINDS, ...ADMISSION_KINDS, HORIZONTAL_AUTOSCALERS].find((each) => isKind(object, each));
  const metadata = object.read((field) => field.at('metadata').optional((given) => given.object()));
  const own = metadata?.namespace || undefined;
  const isNamespaced = info?.namespaced ?? (ALSO_NAMESPACED.includes(object.kind) || own !== undefined);
  // A Node or a PersistentVolume may be given to supply what a dump lacks.
  return withValue(object, {
    ...value,
    metadata: { ...metadata, namespace: isNamespaced ? (own ?? namespace) : undefined },
    ...(!isNamespaced && status !== undefined && { status }),
  });
}

/** Those that the flag or an Application creates, and that neither the cluster nor the manifests have. */
function createdNamespaces(
  objects: readonly FileObject[],
  asked: string | undefined,
  snapshot: Snapshot,
): FileObject[] {
  const prerequisites = new Prerequisites(snapshot.prerequisites);
  for (const object of objects) if (isOfKind(object, APPLICATION)) prerequisites.add(object);
  const created = prerequisites.createdNamespaces;
  if (asked !== undefined && !created.has(asked)) created.set(asked, {});
  const names = objects.map(nameIn);
  const isMissing = (name: string): boolean =>
    names.some(({ namespace }) => namespace === name) &&
    !names.some((each) => each.kind === 'Namespace' && each.name === name) &&
    snapshot.cluster.kinds.has('Namespace') &&
    !snapshot.cluster.stores.Namespace.get(name);
  const missing = [...created].filter(([name]) => isMissing(name));
  const values = missing.map(([name, metadata]) => ({
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { ...metadata, name },
  }));
  return objectsOf(values, 'the applier', 'manifest');
}

function comparePlaces(a: Place, b: Place): number {
  return a.phase - b.phase || a.wave - b.wave || compareText(a.name, b.name);
}

/** `namespace` is for the objects that name none. */
export function planApply(
  manifests: Manifests,
  namespace: string,
  snapshot: Snapshot,
  options: ManifestOptions,
): ApplyPlan {
  const { workloads } = snapshot.cluster;
  const given = manifests.map((each) => asCreated(each, namespace, workloads.kinds));
  const liveOf = (object: FileObject): Workload | undefined => workloads.get({ ...nameIn(object), ...qualify(object) });
  const histories = given.flatMap((object) => liveOf(object)?.object.at('history') ?? []);
  const applier = APPLIERS[options.applier ?? guessApplier(given, histories)];
  const own = given.filter((object) => object.read((field) => applier.placeOf(field, undefined))?.isHook === false);
  const ownWorkloads = own.filter((object) => workloads.kinds.find(object));
  const isUpgrade = ownWorkloads.length > 0 ? ownWorkloads.some(liveOf) : undefined;
  const placed = [
    ...createdNamespaces(given, options.createNamespace ? namespace : undefined, snapshot),
    ...given,
  ].flatMap((object) => {
    const place = object.read((field) => applier.placeOf(field, isUpgrade));
    return place ? { object, place } : [];
  });
  const keyOfPlace = ({ phase, wave, name }: Place): string => `${phase} ${wave} ${name}`;
  const keys = new Set([MAIN_PLACE, ...placed.map(({ place }) => place)].toSorted(comparePlaces).map(keyOfPlace));
  const indexes = new Map([...keys].map((key, index) => [key, index]));
  const indexOf = (place: Place): number => indexes.get(keyOfPlace(place)) ?? 0;
  const objects = placed.map(({ object, place, place: { isHook, isMadeAnew } }) => ({
    object,
    isHook,
    isMadeAnew,
    step: { index: indexOf(place) - indexOf(MAIN_PLACE), isAwaited: isHook || applier.awaitsHealth },
  }));
  return { applier, isUpgrade, objects };
}

/** Only a Job or a Pod starts afresh. Any other workload that is made anew ends as its rollout would. */
export function startsAfresh({ isMadeAnew }: PlannedObject, { like }: WorkloadKind): boolean {
  return isMadeAnew && (like.isBare ?? (like.runsToEnd === true && !like.isScheduled));
}

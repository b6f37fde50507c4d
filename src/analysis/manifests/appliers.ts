// The tools that apply manifests: which objects each applies, in which order, and how it changes one that exists.
import type { FileObject } from '../../cluster/dumps/documents.ts';
import { isOfKind } from '../../cluster/model/collection.ts';
import { APPLICATION } from '../../cluster/snapshot/prerequisites.ts';
import { Field } from '../../util/field.ts';
import { words } from '../../util/text.ts';
import type { Merge } from '../api-server/dry-run/requests.ts';

export const APPLIER_NAMES = ['kubectl', 'helm3', 'helm4', 'argocd'] as const;
export type ApplierName = (typeof APPLIER_NAMES)[number];

/** When an object is applied. */
export interface Place {
  /** Before the release's own objects, with them, or after them. */
  readonly phase: -1 | 0 | 1;
  /** These two order the objects of a phase. Objects that are equal in all three are applied together. */
  readonly wave: number;
  readonly name: string;
  readonly isHook: boolean;
  /** The object of that name is deleted first. */
  readonly isMadeAnew: boolean;
}

export interface Applier {
  readonly title: string;
  /** Undefined for an object that it does not apply. `isUpgrade` is undefined if nothing tells. */
  readonly placeOf: (object: Field, isUpgrade: boolean | undefined) => Place | undefined;
  /** `history` is that of the stored workload. */
  readonly mergeOf: (object: Field, history: Field) => Merge;
  /** It goes on only once every object of a step is healthy. Otherwise it waits only for hooks to end. */
  readonly awaitsHealth: boolean;
  /** It fails on a hook that exists and that it has not deleted. */
  readonly createsHooks?: boolean;
}

export const MAIN_PLACE: Place = { phase: 0, wave: 0, name: '', isHook: false, isMadeAnew: false };
const HELM_HOOK = 'helm.sh/hook';
const ARGO = 'argocd.argoproj.io';

function listIn(object: Field, annotation: string): string[] {
  return words(object.at('metadata').at('annotations').at(annotation).text().replaceAll(',', ' '));
}

/** Both tools take a number that they cannot read for zero. */
function numberIn(object: Field, ...annotations: string[]): number {
  const [first] = annotations.flatMap((annotation) => listIn(object, annotation));
  return Number.isInteger(Number(first)) ? Number(first) : 0;
}

function deletesEarlierRun(object: Field): boolean {
  const policies = [`${ARGO}/hook-delete-policy`, `${HELM_HOOK}-delete-policy`].flatMap((key) => listIn(object, key));
  return (
    policies.length === 0 ||
    policies.some((policy) => /^before-?hook-?creation$/i.test(policy)) ||
    !object.at('metadata').at('name').present
  );
}

function helmPhaseOf(hooks: readonly string[], isUpgrade: boolean | undefined): Place['phase'] | undefined {
  const events = isUpgrade === undefined ? ['install', 'upgrade'] : [isUpgrade ? 'upgrade' : 'install'];
  const runs = (when: string): boolean => events.some((event) => hooks.includes(`${when}-${event}`));
  return runs('pre') ? -1 : runs('post') ? 1 : undefined;
}

/** Helm runs its hooks one at a time, by weight and then by name. */
function helmPlaceOf(object: Field, isUpgrade: boolean | undefined): Place | undefined {
  const hooks = listIn(object, HELM_HOOK);
  if (hooks.length === 0) return MAIN_PLACE;
  const phase = helmPhaseOf(hooks, isUpgrade);
  const [wave, name] = [numberIn(object, `${HELM_HOOK}-weight`), object.at('metadata').at('name').text()];
  return phase === undefined ? undefined : { phase, wave, name, isHook: true, isMadeAnew: deletesEarlierRun(object) };
}

/** Argo CD cannot tell an install from an upgrade, so it runs Helm's hooks of both at every sync. */
function argoPlaceOf(object: Field): Place | undefined {
  const own = listIn(object, `${ARGO}/hook`);
  const ofHelm = listIn(object, HELM_HOOK).filter((hook) => hook !== 'crd-install');
  const wave = numberIn(object, `${ARGO}/sync-wave`, `${HELM_HOOK}-weight`);
  const options = listIn(object, `${ARGO}/sync-options`);
  if (own.length + ofHelm.length === 0) return { ...MAIN_PLACE, wave, isMadeAnew: options.includes('Force=true') };
  const index = own.includes('Skip') ? -1 : ['PreSync', 'Sync', 'PostSync'].findIndex((hook) => own.includes(hook));
  const phase = own.length > 0 ? ([-1, 0, 1] as const)[index] : helmPhaseOf(ofHelm, undefined);
  return phase === undefined
    ? undefined
    : { phase, wave, name: '', isHook: true, isMadeAnew: deletesEarlierRun(object) };
}

function wasServerSide(history: Field): boolean | undefined {
  return history.at('isServerSide').optional((flag) => flag.flag());
}

export const APPLIERS: Readonly<Record<ApplierName, Applier>> = {
  kubectl: {
    title: 'kubectl',
    placeOf: () => MAIN_PLACE,
    // Flux and other controllers that apply on the server take conflicting fields over.
    mergeOf: (_, history) =>
      wasServerSide(history) ? (history.at('manager').value === 'kubectl' ? 'server' : 'forced') : 'client',
    awaitsHealth: false,
  },
  helm3: { title: 'Helm', placeOf: helmPlaceOf, mergeOf: () => 'client', awaitsHealth: false, createsHooks: true },
  helm4: {
    title: 'Helm',
    placeOf: helmPlaceOf,
    // A release that Helm 3 made stays client-side.
    mergeOf: (_, history) => (wasServerSide(history) === false ? 'client' : 'server'),
    awaitsHealth: false,
  },
  argocd: {
    title: 'Argo CD',
    placeOf: argoPlaceOf,
    mergeOf: (object, history) =>
      (wasServerSide(history) ?? listIn(object, `${ARGO}/sync-options`).includes('ServerSideApply=true'))
        ? 'forced'
        : 'client',
    awaitsHealth: true,
  },
};

/** `histories` are those of the manifests' workloads in the cluster. They tell more, as charts have annotations for both tools. */
export function guessApplier(objects: readonly FileObject[], histories: readonly Field[]): ApplierName {
  const appliedBy = (manager: string): Field[] => histories.filter((each) => each.at('manager').value === manager);
  const has = (...annotations: string[]): boolean =>
    objects.some((object) => object.read((field) => annotations.some((key) => listIn(field, key).length > 0)));
  if (appliedBy('argocd').length > 0) return 'argocd';
  if (appliedBy('helm').length > 0) return appliedBy('helm').some(wasServerSide) ? 'helm4' : 'helm3';
  if (
    has(`${ARGO}/hook`, `${ARGO}/sync-wave`, `${ARGO}/sync-options`) ||
    objects.some((each) => isOfKind(each, APPLICATION))
  )
    return 'argocd';
  return has(HELM_HOOK) ? 'helm3' : 'kubectl';
}

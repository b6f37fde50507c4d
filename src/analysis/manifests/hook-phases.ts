import type { FileObject } from '../../cluster/dumps/documents.ts';
import type { WorkloadKind } from '../../cluster/workloads/workload-kinds.ts';
import type { Field } from '../../util/field.ts';

/** When Helm or Argo CD creates an object: before the rest, with it, after it, or not at all. */
export type HookPhase = 'before' | 'main' | 'after' | 'never';

function argoHooksOf(object: Field): Field {
  return object.at('metadata').at('annotations').at('argocd.argoproj.io/hook');
}

export function isArgoHook(object: Field): boolean {
  return argoHooksOf(object).present;
}

function argoPhaseOf(object: Field): HookPhase {
  const hooks = new Set(
    argoHooksOf(object)
      .text()
      .split(/\s*,\s*/),
  );
  if (hooks.has('Skip')) return 'never';
  return hooks.has('PreSync') ? 'before' : hooks.has('Sync') ? 'main' : hooks.has('PostSync') ? 'after' : 'never';
}

export function phaseOf(object: Field): HookPhase {
  if (isArgoHook(object)) return argoPhaseOf(object);
  const hooks = object.at('metadata').at('annotations').at('helm.sh/hook');
  if (!hooks.present) return 'main';
  if (/pre-(?:install|upgrade)|crd-install/.test(hooks.text())) return 'before';
  return /post-(?:install|upgrade)/.test(hooks.text()) ? 'after' : 'never';
}

/** Both tools delete a hook's earlier run. */
export function isMadeAnew(object: FileObject, { like }: WorkloadKind): boolean {
  const isHook = object.read(isArgoHook) || object.read(phaseOf) !== 'main';
  return isHook && (like.isBare ?? (like.runsToEnd === true && !like.isScheduled));
}

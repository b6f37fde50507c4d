import type { FileObject } from '../../cluster/dumps/documents.ts';
import type { WorkloadKind } from '../../cluster/workloads/workload-kinds.ts';
import type { Field } from '../../util/field.ts';

/** When `helm install` or `helm upgrade` creates an object: before the rest, with it, after it, or not at all. */
export type HookPhase = 'before' | 'main' | 'after' | 'never';

export function phaseOf(object: Field): HookPhase {
  const hooks = object.at('metadata').at('annotations').at('helm.sh/hook');
  if (!hooks.present) return 'main';
  if (/pre-(?:install|upgrade)|crd-install/.test(hooks.text())) return 'before';
  return /post-(?:install|upgrade)/.test(hooks.text()) ? 'after' : 'never';
}

/** Helm deletes a hook's earlier run. */
export function isMadeAnew(object: FileObject, { like }: WorkloadKind): boolean {
  return object.read(phaseOf) !== 'main' && (like.isBare ?? (like.runsToEnd === true && !like.isScheduled));
}

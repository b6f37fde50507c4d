// What a pod may not say for itself, because its PriorityClass or its RuntimeClass decides it.
import { isDeepStrictEqual } from 'node:util';
import { readMilliList } from '../../../cluster/model/resources/resources.ts';
import type { Snapshot } from '../../../cluster/snapshot/snapshot.ts';
import { Field } from '../../../util/field.ts';
import { defaultPriorityClassOf } from './defaults.ts';

const USUAL_PREEMPTION = 'PreemptLowerPriority';

function preemptionRefusal(spec: Field, { admission, cluster }: Snapshot): string | undefined {
  const name = spec.at('priorityClassName').text();
  const chosen = admission.priorityClasses.get(name);
  // A pod that was exported from a cluster has a priority, and berth may lack the class that gave it.
  const hasNoClass = name === '' && !spec.at('priority').present && cluster.kinds.has('PriorityClass');
  const allowed = chosen?.preemptionPolicy ?? USUAL_PREEMPTION;
  if ((!chosen && !hasNoClass) || spec.at('preemptionPolicy').text(allowed) === allowed) return undefined;
  return `its preemptionPolicy must be ${allowed}, as ${chosen ? `the PriorityClass ${name} says` : 'it has no PriorityClass'}`;
}

function overheadRefusal(spec: Field, { admission }: Snapshot): string | undefined {
  const [name, own] = [spec.at('runtimeClassName').text(), readMilliList(spec.at('overhead'))];
  if (own.size === 0) return undefined;
  if (name === '') return 'it has an overhead, which only a RuntimeClass may give';
  const chosen = admission.runtimeClasses.get(name);
  return !chosen || isDeepStrictEqual(own, readMilliList(Field.root(chosen.overhead)))
    ? undefined
    : `its overhead differs from that of the RuntimeClass ${name}`;
}

/** For a spec that has been completed. */
export function classRefusal(spec: Field, snapshot: Snapshot): string | undefined {
  return preemptionRefusal(spec, snapshot) ?? overheadRefusal(spec, snapshot);
}

/** For a spec as it was sent. Without the cluster's classes, a pod that was exported from it keeps its priority. */
export function priorityRefusal(
  spec: Field,
  { admission: { priorityClasses }, cluster }: Snapshot,
): string | undefined {
  if (!spec.at('priority').present || !cluster.kinds.has('PriorityClass')) return undefined;
  const name = spec.at('priorityClassName').text();
  const chosen = name === '' ? defaultPriorityClassOf(priorityClasses) : priorityClasses.get(name);
  if (name !== '' && !chosen) return `there is no PriorityClass ${name}`;
  const value = chosen?.value ?? 0;
  return spec.at('priority').integer() === value
    ? undefined
    : `its priority must be left out, or be ${value} as its class gives it`;
}

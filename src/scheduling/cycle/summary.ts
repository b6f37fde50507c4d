import { increment } from '../../util/collections.ts';
import { compareText } from '../../util/text.ts';
import type { Diagnosis } from './filter.ts';

/** The verdict in kube-scheduler's words: "2/3 nodes are available: 1 Insufficient cpu." */
export function summarize({ fitting, refused, podRefusal }: Diagnosis): string {
  const total = fitting.length + refused.size;
  if (total === 0) return 'no nodes available to schedule pods';
  const head = `${fitting.length}/${total} nodes are available`;
  if (podRefusal !== undefined && fitting.length === 0) return `${head}: ${podRefusal}.`;
  const counts = new Map<string, number>();
  for (const { status } of refused.values())
    for (const reason of status.unreported ? [] : status.reasons) increment(counts, reason);
  const causes = Array.from(counts, ([reason, count]) => `${count} ${reason}`).toSorted();
  return causes.length === 0 ? `${head}.` : `${head}: ${causes.join(', ')}.`;
}

/** Equal for diagnoses with the same causes on as many nodes, whatever the pod's own claims are called. */
export function causeKey({ fitting, refused }: Diagnosis): string {
  const counts = new Map<string, number>();
  for (const { status } of refused.values())
    for (const cause of status.code === undefined ? status.reasons : [status.code]) increment(counts, cause);
  return JSON.stringify([fitting.length, [...counts].toSorted(([a], [b]) => compareText(a, b))]);
}

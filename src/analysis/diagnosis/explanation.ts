// The JSON of /explain and `berth explain -o json`.
import type { StatusDetail } from '../../scheduling/cycle/filter-runner.ts';
import type { Fix } from './fixes.ts';
import type { Note } from './notes.ts';
import type { StartOutlook } from './start-time.ts';
import type { SchedulerVerdict } from './verdict.ts';

export interface NodeVerdict {
  readonly name: string;
  readonly fits: boolean;
  readonly failures: readonly StatusDetail[];
  /** What filters in audit, or past their maxWait, would have refused. */
  readonly audit?: readonly StatusDetail[];
  readonly total?: number;
  readonly scores?: Readonly<Record<string, { readonly score: number; readonly weight: number }>>;
}

export type PreemptionOutlook =
  | { readonly helps: false; readonly reason: string }
  | {
      readonly helps: true;
      readonly node: string;
      readonly victims: readonly { readonly namespace: string; readonly name: string; readonly priority: number }[];
      readonly budgetViolations: number;
      /** The victims are terminating already. */
      readonly underWay?: true;
    };

export interface GroupVerdict {
  /** Such as "Job default/train". */
  readonly name: string;
  /** How many of its pods must have a node at once, how many have one, and how many more must exist first. */
  readonly size: number;
  readonly placed: number;
  readonly missing: number;
  readonly fits: boolean;
  /** The domain that it gets, or in which it comes closest. Empty for the whole cluster. */
  readonly domain: string;
  /** How many of the pods that wait fit there. */
  readonly fitting: number;
  /** Why the next one does not. */
  readonly lacks?: string;
}

export interface Explanation {
  readonly pod: { readonly namespace: string; readonly name: string; readonly node?: string };
  /** These three are given when it stands for a group of pods with the same owner and cause. */
  readonly owner?: { readonly kind: string; readonly name: string };
  readonly pods?: readonly string[];
  /** How many more pods the owner wants, and cannot create. */
  readonly notCreated?: number;
  readonly policy: string;
  readonly profile: string;
  readonly summary: string;
  readonly notes: readonly Note[];
  readonly scheduler?: SchedulerVerdict;
  /** Given if Gang starts the pod together with others. `fixes` and `preemption` are then for all of them. */
  readonly group?: GroupVerdict;
  /** Given if Backfill holds nodes for it. */
  readonly start?: StartOutlook;
  /** Best first. */
  readonly nodes: readonly NodeVerdict[];
  /** This and `preemption` are given when no node fits. */
  readonly fixes?: readonly Fix[];
  readonly preemption?: PreemptionOutlook;
}

export interface Cause {
  readonly rule: string;
  readonly reason: string;
  readonly nodeCount: number;
  /** The specifics, commonest first. */
  readonly details: readonly { readonly detail: string; readonly nodes: readonly string[] }[];
}

/** Groups nodes by why they fail, commonest first. A node can be in several groups. */
export function causesOf(nodes: readonly NodeVerdict[], kind: 'failures' | 'audit'): Cause[] {
  const groups = new Map<
    string,
    { rule: string; reason: string; nodeCount: number; byDetail: Map<string, string[]> }
  >();
  for (const node of nodes) {
    for (const { rule, reason, detail } of node[kind] ?? []) {
      const group = groups.get(`${rule} ${reason}`) ?? {
        rule,
        reason,
        nodeCount: 0,
        byDetail: new Map<string, string[]>(),
      };
      const names = group.byDetail.get(detail) ?? [];
      names.push(node.name);
      group.nodeCount++;
      group.byDetail.set(detail, names);
      groups.set(`${rule} ${reason}`, group);
    }
  }
  const causes = Array.from(groups.values(), ({ byDetail, ...cause }) => ({
    ...cause,
    details: Array.from(byDetail, ([detail, names]) => ({ detail, nodes: names })).toSorted(
      (a, b) => b.nodes.length - a.nodes.length,
    ),
  }));
  return causes.toSorted((a, b) => b.nodeCount - a.nodeCount);
}

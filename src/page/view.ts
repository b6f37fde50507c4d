// What the server sends to the page. The browser's build reads it too.
import type { Tone } from '../util/text.ts';

export interface PageStatus {
  /** A snapshot's time is unset if nothing in it has one. */
  readonly origin: { readonly kind: 'live' } | { readonly kind: 'snapshot'; readonly takenAt?: number };
  readonly problem?: string;
  /** Of the cluster's data. Unset while a watch keeps it current. */
  readonly ageMs?: number;
  readonly policy: string;
  readonly policyProblem?: string;
  readonly warnings: readonly string[];
}

/**
 * A tuple, as there can be 5,000 in each refresh. `cpu`, `memory` and the others are requests in percent of allocatable.
 * `others` holds the further resources that the node has, and `pressures` its conditions such as DiskPressure.
 */
export type NodeCell = readonly [
  name: string,
  cpu: number,
  memory: number,
  pods: number,
  cordoned: boolean,
  pool: string,
  ready: boolean,
  others: Readonly<Record<string, number>>,
  pressures: readonly string[],
];

export interface Overview {
  readonly problem: string | undefined;
  readonly policy: string;
  readonly podCount: number;
  readonly zones: readonly { readonly name: string; readonly nodes: readonly NodeCell[] }[];
  readonly pendingCount: number;
  /** The ones that have waited longest. */
  readonly pending: readonly { readonly pod: string; readonly waited: string }[];
  /** Unset unless this berth answers kube-scheduler. */
  readonly decisions?: readonly {
    readonly at: number;
    readonly pod: string;
    readonly outcome: string;
    readonly text: string;
  }[];
}

/** A pod as namespace/name, and what is to be said of it. `to` is where it would go from `node`. */
export interface PodLine {
  readonly pod: string;
  readonly node?: string;
  readonly to?: string;
  readonly text?: string;
}

/** `count` is more than the number of lines if the list was cut. */
export interface PodList {
  readonly title: string;
  readonly count: number;
  readonly lines: readonly PodLine[];
  /** No line of it may be folded away. */
  readonly isWhole?: boolean;
}

/** What a drain, a check or a plan comes to. */
export interface ReportView {
  readonly tone: Tone;
  readonly headline: string;
  readonly lists: readonly PodList[];
}

/** A command that the page offers. */
export interface CommandView {
  readonly line: string;
  /** Its paths are those of the server, which may run elsewhere. */
  readonly hasServerPaths: boolean;
}

export interface PlanView extends ReportView {
  readonly command: CommandView;
}

export interface CostView {
  readonly headline: string;
  readonly policy: string;
  readonly rows: readonly { readonly name: string; readonly value: string; readonly meaning: string }[];
  readonly steps: readonly { readonly saves: string; readonly step: string }[];
  /** These two are the rows of tables. */
  readonly namespaces: readonly (readonly string[])[];
  readonly rightsized: readonly (readonly string[])[];
  readonly notes: readonly string[];
  /** What each waiver that is not given would save besides. */
  readonly waivers: readonly { readonly flags: string; readonly saving: string }[];
  readonly pools: readonly {
    readonly name: string;
    readonly size: string;
    readonly free: string;
    readonly stranded: string;
    readonly largestFree: string;
  }[];
  readonly blockers: readonly {
    readonly subject: string;
    readonly reason: string;
    readonly pods: readonly string[];
    readonly nodes: readonly string[];
    readonly release: string;
  }[];
  readonly blockerNotes: readonly string[];
  /** Unset if no command would save anything. `effect` follows the command in a sentence. */
  readonly next?: CommandView & { readonly effect: string };
}

export interface NodeDetails {
  readonly name: string;
  readonly zone: string;
  readonly pool: string;
  /** Such as a cordon, or a condition that is not as it should be. */
  readonly troubles: readonly string[];
  readonly resources: readonly {
    readonly name: string;
    readonly percent: number;
    readonly requested: string;
    readonly allocatable: string;
  }[];
  readonly pods: readonly {
    readonly pod: string;
    readonly owner: string;
    readonly requests: string;
    readonly state: string;
  }[];
  readonly taints: readonly string[];
  readonly labels: readonly string[];
  readonly devices: readonly { readonly id: string; readonly claim?: string }[];
}

export interface DrainView extends ReportView {
  readonly workloads: readonly {
    readonly name: string;
    readonly ok: boolean;
    readonly result: 'ok' | 'failed' | 'unjudged';
    readonly verdict: string;
    readonly fix?: string;
  }[];
}

export interface CauseView {
  /** It stays the same while the number of nodes changes. */
  readonly key: string;
  readonly title: string;
  readonly details: readonly string[];
  /** More than there are details if they were cut. */
  readonly detailCount: number;
}

export interface ScoredNode {
  readonly name: string;
  readonly total: number;
  readonly points: readonly (readonly [rule: string, points: number])[];
}

export interface PodDetails {
  readonly pod: string;
  readonly owner: string;
  readonly tone: Tone;
  readonly headline: string;
  /** What it waits for, apart from a node that fits. */
  readonly waitsFor: readonly string[];
  /** Set while kube-scheduler's refusal may only be out of date: what to show until it has had time to try again. */
  readonly meanwhile?: Pick<PodDetails, 'headline' | 'notes'>;
  /** Set if it has a node. `reasons` say why it went there then, and `today` how that node would fare now. */
  readonly placement?: {
    readonly node: string;
    readonly ago?: string;
    readonly record?: {
      readonly profile: string;
      readonly total?: number;
      readonly runnerUp?: { readonly node: string; readonly total: number };
    };
    readonly reasons: readonly string[];
    /** Unset for a pod that has finished. */
    readonly today?: string;
  };
  readonly summary: string;
  readonly about: string;
  readonly notes: readonly string[];
  readonly causes: readonly CauseView[];
  readonly audit: readonly CauseView[];
  readonly best: readonly ScoredNode[];
  readonly advice: readonly string[];
  /** For a pod that has ended or is ending: the other pods of its workload. */
  readonly siblings: readonly PodList[];
}

export interface PendingGroup {
  readonly owner: string;
  readonly namespace: string;
  readonly tone: Tone;
  readonly cause: string;
  /** The rules that refuse it some node. */
  readonly rules: readonly string[];
  /** The rules in audit that would. */
  readonly auditRules: readonly string[];
  /** What some of the nodes lack, such as a label. */
  readonly details: readonly string[];
  /** Names, the oldest first. */
  readonly pods: readonly string[];
  readonly waited?: string;
  /** Pods that the owner wants and cannot create. */
  readonly notCreated?: number;
}

export interface PendingView {
  readonly groups: readonly PendingGroup[];
}

export interface RuleView {
  readonly name: string;
  /** Its weight, or how it is relaxed. */
  readonly tags: readonly string[];
  readonly args: readonly string[];
  /** It is one of kube-scheduler's own, with no arguments and no relaxing. */
  readonly isStock: boolean;
}

export interface ProfileView {
  readonly name: string;
  readonly match: readonly string[];
  readonly filters: readonly RuleView[];
  readonly scores: readonly RuleView[];
  /** The rules of kube-scheduler's own that the policy switches off. */
  readonly off: readonly string[];
  readonly settings: readonly string[];
}

export interface ProfilesView {
  /** Those of `berth validate`. */
  readonly policyWarnings: readonly string[];
  /** The name is empty if kube-scheduler's configuration is not known. */
  readonly schedulers: readonly { readonly name: string; readonly profiles: readonly ProfileView[] }[];
}

export type CountsByRule = readonly (readonly [rule: string, count: number])[];

/** Nodes, counted since berth started. Unset unless this berth answers kube-scheduler. */
export interface RefusalsView {
  readonly counts?: { readonly refused: CountsByRule; readonly audited: CountsByRule };
}

export interface CheckView extends ReportView {
  /** How much older the check is than this answer. */
  readonly ageMs: number;
  readonly podCount: number;
  readonly violations: CountsByRule;
  readonly audit: CountsByRule;
  readonly splits: readonly { readonly name: string; readonly shares: string; readonly drift: number }[];
}

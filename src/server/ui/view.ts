// What the server sends to the page. It imports nothing, because the browser's build reads it too.

/** A tuple, as there can be 5,000 in each refresh. The shares are requests in percent of allocatable. */
export type NodeCell = readonly [name: string, cpu: number, memory: number, pods: number, cordoned: boolean];

export interface Overview {
  readonly problem: string | undefined;
  readonly policy: string;
  readonly podCount: number;
  readonly zones: readonly { readonly name: string; readonly nodes: readonly NodeCell[] }[];
  readonly pendingCount: number;
  /** The ones that have waited longest. */
  readonly pending: readonly { readonly pod: string; readonly waited: string }[];
  readonly decisions: readonly {
    readonly at: number;
    readonly pod: string;
    readonly outcome: string;
    readonly text: string;
  }[];
}

export interface CauseView {
  readonly title: string;
  readonly details: readonly string[];
}

export interface PodView {
  readonly pod: string;
  readonly summary: string;
  readonly about: string;
  readonly notes: readonly string[];
  readonly causes: readonly CauseView[];
  readonly audit: readonly CauseView[];
  readonly best: readonly {
    readonly name: string;
    readonly total: number;
    readonly points: readonly (readonly [rule: string, points: number])[];
  }[];
  readonly advice: readonly string[];
}

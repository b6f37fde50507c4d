// What `savings` answers. Amounts are in the units of simulate's report: millicores, bytes and counts.
import type { WorkloadName } from '../../cluster/workloads/workload.ts';
import type { Change } from '../../scheduling/rules/change.ts';
import type { Patch } from '../changes/patches.ts';
import type { WaiverSaving } from '../rebalance/report.ts';
import type { Waiver } from '../rebalance/waivers.ts';

export interface Footprint {
  readonly nodes: number;
  /** For one hour, at the policy's prices. Without prices it is the nodes' size, in cpus. */
  readonly cost: number;
}

/** By the name of the resource. */
export type Amounts = Readonly<Record<string, number>>;

export interface PoolUse extends Footprint {
  readonly name: string;
  readonly free: Amounts;
  /** The part of `free` that pods like the pool's cannot use, as their node lacks something else. */
  readonly stranded: Amounts;
  /** What is free on the node with the most room. */
  readonly largestFree: Amounts;
}

/** Something that keeps nodes in use after the moves that are possible today. */
export interface Blocker {
  /** A workload, a node or a pool. */
  readonly subject: string;
  readonly reason: string;
  /** As `namespace/name`: on each of the nodes, the first pod that could not leave. */
  readonly pods: readonly string[];
  readonly nodes: readonly string[];
  /** Of those nodes. */
  readonly cost: number;
  /** Set if a plan on the changed cluster frees more. It holds by itself, so those of several entries do not add up. */
  readonly release?: {
    readonly description: string;
    readonly frees: Footprint;
    /** Those that only that plan frees. */
    readonly nodes: readonly string[];
    readonly changes: readonly (Change & { readonly workload?: string })[];
    /** Given if all the changes are patches of objects in the cluster. */
    readonly patches?: readonly Patch[];
  };
  /** The subjects of the other entries whose advice frees some of the same nodes. */
  readonly overlaps?: readonly string[];
}

export interface PolicySavings {
  readonly policy: string;
  /** After the moves that are possible today, each of which is proved. */
  readonly rebalanced: Footprint & { readonly moves: number };
  /** An estimate: once every pod has been placed anew. A pod that finds no node stays on its old one. */
  readonly replaced: Footprint & { readonly unplaced: number };
}

/** As `rebalanced`, if every workload asked for what its VerticalPodAutoscaler recommends. */
export interface Rightsized extends Footprint {
  readonly moves: number;
  /** How many pods would then fit no node. They are counted as they are now. */
  readonly unplaced: number;
  /** The ten whose cost changes the most. The amounts are for all of their pods, and `cost` is what is saved. */
  readonly workloads: readonly (WorkloadName & {
    readonly pods: number;
    readonly requested: Amounts;
    readonly recommended: Amounts;
    readonly cost: number;
  })[];
}

export interface SavingsReport extends PolicySavings {
  /** No policy with rules was given, so `replaced` is under berth's packing policy. */
  readonly triedPacking: boolean;
  readonly hasPrices: boolean;
  readonly now: Footprint;
  /** Given where nothing shows that berth is installed: as `rebalanced`, if kube-scheduler alone places the pods. */
  readonly withoutBerth?: Footprint & { readonly moves: number };
  /** Given if some recommendation would change a pod. */
  readonly rightsized?: Rightsized;
  /** What the requests of each cost today, the dearest first. */
  readonly namespaces: readonly { readonly name: string; readonly cost: number }[];
  /** No placement on these nodes does better. */
  readonly bound: Footprint;
  readonly pools: readonly PoolUse[];
  readonly blockers: readonly Blocker[];
  /** How many nodes are kept for causes that berth has not looked into, as each takes a plan. */
  readonly unexamined: number;
  /** Those that `rebalanced` was planned with. */
  readonly waivers: readonly Waiver[];
  /** What each of the others would save beyond `rebalanced`. */
  readonly withWaivers: readonly WaiverSaving[];
  /** The jobs that Kueue has not admitted yet. No figure counts their pods. */
  readonly queued: readonly string[];
  readonly compared?: PolicySavings;
}

// What berth may advise, as data. Its sentence, its proof and its patch are all made from this, in analysis/changes.
import type { Taint } from '../../cluster/model/nodes/taints.ts';

/** To every pod of a workload. */
export type PodChange =
  | {
      readonly type:
        | 'dropNodeName'
        | 'dropNodeAffinity'
        | 'dropPodAffinity'
        | 'dropPodAntiAffinity'
        | 'dropPreferredNodeAffinity'
        | 'dropPreferredPodAffinity'
        | 'addController';
    }
  | { readonly type: 'tolerate'; readonly taint: Taint }
  | { readonly type: 'request'; readonly resource: string; readonly quantity: string }
  | { readonly type: 'dropHostPort'; readonly port: number }
  | { readonly type: 'dropNodeSelector'; readonly key: string }
  /** `was` is the key, and `requirement` the whole of what the pod asks for today. */
  | {
      readonly type: 'respellLabel';
      readonly was: string;
      readonly requirement: string;
      readonly key: string;
      readonly value: string;
    }
  | { readonly type: 'honorTaints' | 'softenSpread' | 'dropSoftSpread'; readonly topologyKey: string }
  | { readonly type: 'raiseMaxSkew'; readonly topologyKey: string; readonly maxSkew: number }
  /** Without a value, the annotation is removed. */
  | { readonly type: 'annotate'; readonly key: string; readonly value?: string }
  | { readonly type: 'setScheduler'; readonly schedulerName: string }
  | { readonly type: 'createClaim' | 'moveVolume'; readonly namespace: string; readonly claim: string };

/** To other objects. Claims and budgets are in the pod's namespace. */
export type ClusterChange =
  | { readonly type: 'uncordon'; readonly node: string }
  | { readonly type: 'label'; readonly node: string; readonly key: string; readonly value: string }
  | { readonly type: 'dropNodeAnnotation'; readonly node: string; readonly key: string }
  | {
      readonly type: 'addNode';
      readonly like: string;
      readonly count?: number;
      readonly labels?: Readonly<Record<string, string>>;
    }
  | { readonly type: 'claimSize'; readonly claim: string; readonly quantity: string }
  | { readonly type: 'dropSelectedNode'; readonly claim: string }
  | { readonly type: 'allowDisruption' | 'deleteBudget'; readonly budget: string }
  | { readonly type: 'awaitEnd' };

export type PolicyChange =
  | { readonly type: 'auditRule'; readonly rule: string }
  | { readonly type: 'raiseCap'; readonly rule: string; readonly max: number }
  | { readonly type: 'raiseRatio'; readonly rule: string; readonly resource: string; readonly ratio: number }
  | { readonly type: 'unprotect' }
  | { readonly type: 'dropPoolMinimum'; readonly pool: string };

/** `waive` is a flag of the command. */
export type Change = PodChange | ClusterChange | PolicyChange | { readonly type: 'waive'; readonly flag: string };

/** `keeps` is how mild the change is, from 0 to 1, such as the share of a request that the pod keeps. By default 1. */
export type Suggestion = Change & { readonly keeps?: number };

/** Alternatives, each a set of changes that together might lift one reason on one node. */
export type Suggestions = readonly (readonly Suggestion[])[];

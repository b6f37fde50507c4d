import { z } from 'zod';
import type { Cluster } from '../cache/cluster.ts';
import type { NodeInfo } from '../cache/node-info.ts';
import type { Pod } from '../model/pod.ts';
import type { Scores } from './normalize.ts';
import type { Suggestions } from './suggestion.ts';

export interface Context {
  readonly cluster: Cluster;
  readonly now: number;
  /** Set for the check at bind. Binds come in any order, so inter-pod affinity and nominated pods do not count there. */
  readonly binding?: boolean;
  /** The nominated pods that count as placed just now. */
  readonly nominees?: readonly Pod[];
  /** Hears of a rule that could not be evaluated. */
  readonly onError?: (rule: string, problem: string) => void;
}

/** Why one rule refuses one node. */
export interface Status {
  /** kube-scheduler counts equal reasons together, so they name no node. */
  readonly reasons: readonly string[];
  /** Whether evicting pods from the node could help. */
  readonly resolvable: boolean;
}

export interface NodeFilter {
  check(node: NodeInfo): Status | undefined;
  /** The specifics behind one of the reasons that `check` gave. Only explanations ask. */
  detail(node: NodeInfo, reason: string): string;
  /** Changes that might lift that reason. */
  suggest?(node: NodeInfo, reason: string): Suggestions;
}

/** No node will do, whatever it is like. */
export interface PodRefusal {
  readonly refusal: string;
  readonly detail: string;
}

export interface Scorer {
  score(node: NodeInfo): number;
  /** Brings the raw scores of all nodes to 0..100, in place. */
  normalize?(scores: Scores): void;
}

/** Both do the work for a pod once, and return nothing when they have nothing to say about it. */
export type Filter = (pod: Pod, context: Context) => NodeFilter | PodRefusal | undefined;
export type Score = (pod: Pod, context: Context, nodes: readonly NodeInfo[]) => Scorer | undefined;

/** One side of a rule, filter or score, before a policy gives it arguments. */
export interface Side<T> {
  readonly args: z.ZodObject;
  /** Throws a ZodError for bad arguments. `name` is what the policy calls this use of the rule. */
  compile(args: unknown, name: string): T;
}

interface FilterTraits {
  /** The rule's verdict does not depend on the order of binds, so bind checks it again. */
  readonly atBind: boolean;
  /** Its refusals end by themselves within seconds, so preemption is put off for a while after one. */
  readonly transient?: boolean;
}

export interface Rule {
  readonly name: string;
  readonly aliases?: readonly string[];
  readonly description: string;
  readonly filter?: Side<Filter> & FilterTraits;
  readonly score?: Side<Score> & { readonly weight: number };
}

export function withArgs<A extends z.ZodObject, T>(args: A, create: (args: z.output<A>, name: string) => T): Side<T> {
  return { args, compile: (given, name) => create(args.parse(given), name) };
}

export function withoutArgs<T>(side: T): Side<T> {
  return withArgs(z.strictObject({}), () => side);
}

export function resolvable(...reasons: string[]): Status {
  return { reasons, resolvable: true };
}

export function unresolvable(...reasons: string[]): Status {
  return { reasons, resolvable: false };
}

/** A filter with one reason, from a search for what stands in the pod's way. */
export function rejectWhenFound<T>(
  status: Status,
  find: (node: NodeInfo) => T | undefined,
  describe: (found: T, node: NodeInfo) => string,
): NodeFilter {
  return {
    check: (node) => (find(node) === undefined ? undefined : status),
    detail(node) {
      const found = find(node);
      return found === undefined ? '' : describe(found, node);
    },
  };
}

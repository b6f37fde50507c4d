import { z } from 'zod';
import type { Cluster } from '../../cluster/cache/cluster.ts';
import type { NodeInfo } from '../../cluster/cache/node-info.ts';
import type { Node } from '../../cluster/model/nodes/node.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import type { Features } from '../../cluster/model/release.ts';
import type { Suggestions } from './change.ts';
import type { Distribute } from './distribution.ts';
import type { Scores } from './normalize.ts';

/**
 * - `filter`: a call of kube-scheduler's, whose nodes its own filters have passed.
 * - `bind`: the check before a Binding. Binds come in any order, so inter-pod affinity and nominated pods do not count.
 * - `running`: a pod is asked about its own node. Only what it asks of that node for good counts.
 */
export type Phase = 'filter' | 'bind' | 'running';

export function isOffered({ phase }: Context): boolean {
  return phase === 'filter' || phase === 'bind';
}

export interface Context {
  readonly cluster: Cluster;
  readonly now: number;
  /** Unset where berth plays the scheduler itself. */
  readonly phase?: Phase;
  /** The keys of the taints that are no reason for a running pod to move. */
  readonly ignoredTaints?: readonly string[];
  /** The keys of the labels whose change is a reason to move at once, although a controller sets them. */
  readonly settledLabels?: readonly string[];
  /** Hears of a label that would be a reason to move, if it were known to stay as it is. */
  readonly onUnsettledLabel?: (node: Node, key: string) => void;
  /** The nominated pods that count as placed just now. */
  readonly nominees?: readonly Pod[];
  /** Hears of a rule that could not be evaluated. */
  readonly onError?: (rule: string, problem: string) => void;
  /** Hears of what a rule cannot judge, and so lets pass. */
  readonly onUnjudged?: (what: string) => void;
}

/** Why one rule refuses one node. */
export interface Status {
  /** kube-scheduler counts equal reasons together, so they name no node. */
  readonly reasons: readonly string[];
  /** That of a PodRefusal. */
  readonly code?: string;
  /** Whether evicting pods from the node could help. */
  readonly resolvable: boolean;
  /** kube-scheduler leaves it out of its message. */
  readonly unreported?: boolean;
  /** No other pod has any bearing on it. */
  readonly fixed?: boolean;
  /** It may depend on the pod's name, so another replica may fare otherwise. It is not remembered. */
  readonly byName?: boolean;
  /** kube-scheduler fails the whole attempt over this, so the pod gets no other node either. */
  readonly failsPod?: boolean;
}

interface Remembered {
  /**
   * All that its result for a node depends on, besides that node, the pods on it and the rule's arguments, as JSON can write
   * it. Pods with equal values share results. Without it, nothing is remembered, and a filter is taken to
   * depend on the pods of every node.
   */
  readonly reads?: unknown;
}

export interface NodeFilter extends Remembered {
  check(node: NodeInfo): Status | undefined;
  /** The specifics behind one of the reasons that `check` gave. Only explanations ask. */
  detail(node: NodeInfo, reason: string): string;
  /** Changes that might lift that reason. */
  suggest?(node: NodeInfo, reason: string): Suggestions;
  /** A test that runs before every rule's `check`, as a PreFilter result does in kube-scheduler. */
  readonly first?: NodeFilter;
  /** What it holds against each node's allocatable. */
  readonly counted?: readonly (readonly [resource: string, amount: number])[];
  /** Some node's status may have `failsPod`. */
  readonly mayFailPod?: boolean;
}

/** No node will do, whatever it is like. */
export interface PodRefusal {
  readonly refusal: string;
  /** Tells the cause, if the refusal names something that each replica has its own of. */
  readonly code?: string;
  readonly detail: string;
}

export interface Scorer extends Remembered {
  /** Undefined if it could not be worked out. That counts 0, and is not remembered. */
  score(node: NodeInfo): number | undefined;
  /** No node has a higher raw score. */
  readonly highest?: number;
  /** Brings the raw scores of all nodes to 0..100, in place. */
  normalize?(scores: Scores): void;
  /** What the scores come from, in words. `best` is the node that won, if any fits. Only explanations ask. */
  explain?(best: NodeInfo | undefined): string | undefined;
}

/** Both do the work for a pod once, and return nothing when they have nothing to say about it. */
export type Filter = (pod: Pod, context: Context) => NodeFilter | PodRefusal | undefined;
export type Score = (pod: Pod, context: Context, nodes: readonly NodeInfo[]) => Scorer | undefined;

/** One side of a rule, filter or score, before a policy gives it arguments. */
export interface ExtensionPoint<T> {
  readonly args: z.ZodObject;
  /** Throws a ZodError for bad arguments. */
  compile(args: unknown, use: Use): T;
}

interface FilterTraits {
  /**
   * Where it applies besides scheduling: at `bind` if its verdict does not depend on the order of binds, and to `running`
   * pods if its verdict is meant to last.
   */
  readonly phases: readonly Exclude<Phase, 'filter'>[];
  /** Its refusals end by themselves, so nobody is evicted over one, and a simulation waits for that. */
  readonly endsByItself?: boolean;
  /** It goes by the other pods that wait, so scheduling/groups gives it its verdicts. Its score comes with it. */
  readonly readsQueue?: boolean;
}

export interface Distributing {
  /** Given by a rule that is about a group of pods. It takes the same arguments. */
  readonly distribute?: ExtensionPoint<Distribute>;
}

export interface Rule {
  readonly name: string;
  readonly aliases?: readonly string[];
  readonly description: string;
  readonly filter?: ExtensionPoint<Filter> & FilterTraits & Distributing;
  /**
   * For a rule that holds something for a placed pod, such as a volume. In a cluster, kube-scheduler and the controllers
   * do this. These two do it on a fork.
   */
  readonly reserve?: (pod: Pod, node: NodeInfo, cluster: Cluster) => void;
  readonly unreserve?: (pod: Pod, cluster: Cluster) => void;
  readonly score?: ExtensionPoint<Score> & Distributing & { readonly weight: number };
}

/** What a rule is told when it is compiled, besides its arguments. */
export interface Use {
  /** What the policy calls this use of the rule. */
  readonly name: string;
  readonly features: Features;
}

export function withArgs<A extends z.ZodObject, T>(
  args: A,
  create: (args: z.output<A>, use: Use) => T,
): ExtensionPoint<T> {
  return { args, compile: (given, use) => create(args.parse(given), use) };
}

/** For a side that has no arguments, and differs between releases. */
export function withFeatures<T>(create: (features: Features) => T): ExtensionPoint<T> {
  return withArgs(z.strictObject({}), (_, { features }) => create(features));
}

export function withoutArgs<T>(side: T): ExtensionPoint<T> {
  return withFeatures(() => side);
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

// The sorts of the pods that a cluster runs.
import { Cluster } from '../../../cluster/cache/cluster.ts';
import { NodeInfo } from '../../../cluster/cache/node-info.ts';
import type { Alternative } from '../../../cluster/model/devices/resource-claims.ts';
import type { Node } from '../../../cluster/model/nodes/node.ts';
import { type Pod, belongsToNode } from '../../../cluster/model/pods/pod.ts';
import { signatureOf } from '../../../cluster/model/pods/signature.ts';
import { isExtendedResource } from '../../../cluster/model/resources/resources.ts';
import { entryOf, sortedByRank } from '../../../util/collections.ts';
import { type PodNeeds, mayGoTo, needsOfPod, deviceRequestKey } from './pod-needs.ts';

/** The commonest sorts stand for all. Those without accelerators get a part, so that neither sort crowds out the other. */
const MOST_SHAPES = { accelerated: 64, plain: 24 };
/** A backlog is a part of the demand, and this much of it is sample enough. */
const MOST_PENDING = 1000;
/** Requests that differ by less than a tenth are one sort. */
const STEPS_IN_A_DOUBLING = 8;

export interface MixEntry {
  readonly needs: PodNeeds;
  /** How many pods have these needs. */
  readonly pods: number;
  /** Sorts that may go to the same nodes share one function. */
  readonly reaches: (node: Node) => boolean;
}

interface KeyedNeeds {
  readonly key: string;
  readonly reach: string;
  readonly needs: PodNeeds;
}

/** It remembers what depends on only one pod or one node. */
export class MixLearner {
  readonly #byNode = new WeakMap<object, readonly KeyedNeeds[]>();
  /** A node that gets one pod keeps the others. */
  readonly #byPod = new WeakMap<Pod, KeyedNeeds>();
  /** These two hold what the last mix used, so that they do not grow. */
  #sorts = new Map<string, KeyedNeeds>();
  #reaches = new Map<string, WeakMap<Node, boolean>>();

  learn(cluster: Cluster): MixEntry[] {
    const chosen = this.#commonest(cluster.nodes.all(), cluster);
    const deviceRequests = new Map<string, Alternative>();
    const reaches = new Map(
      chosen.map(([{ reach }]) => [reach, this.#reaches.get(reach) ?? new WeakMap<Node, boolean>()]),
    );
    this.#reaches = reaches;
    const tests = new Map<string, MixEntry['reaches']>();
    return chosen.map(([{ needs, reach }, pods]) => {
      const known = reaches.get(reach) ?? new WeakMap<Node, boolean>();
      // Sorts with the same request share one object, so that a node answers it once.
      const shared = needs.deviceRequests.map((request) =>
        entryOf(deviceRequests, deviceRequestKey(request), () => request),
      );
      return {
        needs: { ...needs, deviceRequests: shared },
        pods,
        reaches: entryOf(tests, reach, () => (node) => entryOf(known, node, () => mayGoTo(needs.pod, node))),
      };
    });
  }

  #commonest(nodes: readonly NodeInfo[], cluster: Cluster): [KeyedNeeds, number][] {
    const counts = new Map<string, [KeyedNeeds, number]>();
    const count = (keyed: KeyedNeeds): void => {
      const known = counts.get(keyed.key);
      if (known) known[1]++;
      else counts.set(keyed.key, [keyed, 1]);
    };
    for (const node of nodes)
      entryOf(this.#byNode, node.version, () =>
        this.#keyed(
          Array.from(node.placements, ({ pod }) => pod),
          cluster,
        ),
      ).forEach(count);
    this.#keyed([...cluster.pendingPods].slice(0, MOST_PENDING), cluster).forEach(count);
    this.#sorts = new Map(Array.from(counts, ([key, [keyed]]) => [key, keyed]));

    // A few large pods need as much room as many small ones.
    const sizeOf = ({ pod: { requests } }: PodNeeds): number => requests.cpu / 1000 + requests.memory / 2 ** 32;
    const ranked = sortedByRank([...counts.values()], ([{ needs }, pods]) => [-pods * (1 + sizeOf(needs))]);
    return [
      ...ranked.filter(([{ needs }]) => needs.isAccelerated).slice(0, MOST_SHAPES.accelerated),
      ...ranked.filter(([{ needs }]) => !needs.isAccelerated).slice(0, MOST_SHAPES.plain),
    ];
  }

  #keyed(pods: readonly Pod[], cluster: Cluster): KeyedNeeds[] {
    const step = (amount: number): number => Math.round(STEPS_IN_A_DOUBLING * Math.log2(amount));
    return pods
      .filter((pod) => !belongsToNode(pod))
      .map((pod) => {
        const known = this.#byPod.get(pod);
        if (known) return known;
        const [needs, reach] = [needsOfPod(pod, cluster), signatureOf(pod, 'nodes')];
        const others = needs.others.map(
          ([name, amount]) => `${name} ${isExtendedResource(name) ? amount : step(amount)}`,
        );
        const key = [
          step(pod.requests.cpu),
          step(pod.requests.memory),
          ...others,
          ...needs.deviceRequests.map(deviceRequestKey),
          reach,
        ].join();
        const keyed = entryOf(this.#sorts, key, () => ({ key, reach, needs }));
        // What a pod claims depends on other objects too.
        if (pod.deviceClaims.length === 0) this.#byPod.set(pod, keyed);
        return keyed;
      });
  }
}

import { z } from 'zod';
import { labelKey } from '../../../cluster/model/schemas.ts';
import { compareText } from '../../../util/text.ts';
import { livePeers, serviceSelector } from '../peers.ts';
import { type Filter, type Rule, rejectWhenFound, resolvable, withArgs } from '../rule.ts';

const AWAY_FROM_SERVICE = resolvable("node(s) didn't match service affinity");

const args = z.strictObject({
  labels: z.array(labelKey).min(1).describe("Node labels whose values a Service's pods must share."),
});

function create({ labels }: z.output<typeof args>): Filter {
  return (pod, { cluster }) => {
    const [first] = livePeers(pod, serviceSelector(pod, cluster), cluster)
      .find()
      .filter(({ nodeName }) => cluster.nodes.get(nodeName))
      .toSorted((a, b) => a.since - b.since || compareText(a.pod.name, b.pod.name));
    const wanted = labels.flatMap((key) => {
      const value = pod.nodeSelector.get(key) ?? cluster.nodes.get(first?.nodeName ?? '')?.object.labels.get(key);
      return value === undefined ? [] : [{ key, value }];
    });
    if (wanted.length === 0) return undefined;
    return rejectWhenFound(
      AWAY_FROM_SERVICE,
      (node) => wanted.find(({ key, value }) => node.object.labels.get(key) !== value),
      ({ key, value }) => `needs ${key}=${value}${pod.nodeSelector.has(key) ? '' : `, where ${first?.pod.key} runs`}`,
    );
  };
}

export const checkServiceAffinity: Rule = {
  name: 'CheckServiceAffinity',
  description: "Keeps a Service's pods on nodes with the same values of some labels as the node of its first pod.",
  filter: { ...withArgs(args, create), phases: ['bind', 'running'] },
};

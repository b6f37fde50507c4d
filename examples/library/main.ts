// A rule of your own, and a program that uses berth as a library. Run it with:
//   npx tsx examples/library/main.ts
import { fileURLToPath } from 'node:url';
import { defineRule, explain, loadManifests, loadPolicy, openCluster } from 'kube-berth';
import { z } from 'zod';

const keepHeadroom = defineRule({
  name: 'KeepHeadroom',
  description: 'Leaves some cores of each node unrequested.',
  args: z.strictObject({ cores: z.number().min(0).default(1) }),
  filter(pod, node, { cores }) {
    const free = (node.allocatable.get('cpu') ?? 0) - (node.requested.get('cpu') ?? 0);
    return free - (pod.requests.get('cpu') ?? 0) >= cores
      ? undefined
      : `node(s) would have less than ${cores} cores to spare`;
  },
});

const near = (path: string): string => fileURLToPath(new URL(path, import.meta.url));
const policy = await loadPolicy(near('policy.yaml'), [keepHeadroom]);
const cluster = await openCluster({ snapshot: near('../snapshot.yaml'), policy });
for (const { pod, summary } of explain(cluster, await loadManifests([near('../workloads.yaml')]))) {
  console.log(`${pod.name}: ${summary}`);
}

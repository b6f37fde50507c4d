import { expect, test } from 'vitest';
import { Cluster } from '../../../../src/cluster/cache/cluster.ts';
import { Tally } from '../../../../src/cluster/cache/topology.ts';
import { readNode } from '../../../../src/cluster/model/nodes/node.ts';
import { readPod } from '../../../../src/cluster/model/pods/read-pod.ts';
import { selectorOf } from '../../../../src/cluster/model/selector.ts';
import { livePeers } from '../../../../src/scheduling/rules/peers.ts';
import { Field } from '../../../../src/util/field.ts';
import { Dice } from '../../../support/dice.ts';
import { ZONE, node, pod, times } from '../../../support/objects.ts';

test.each([1, 2, 3])('seed %i: counts that are kept current equal a recount, also in a fork', (seed) => {
  const dice = new Dice(seed);
  const zoned = (index) =>
    readNode(Field.root(node(`n${index}`, { labels: { [ZONE]: dice.pick('a', 'b', undefined) } })));
  const anyPod = (index) =>
    readPod(
      Field.root(
        pod(`p${index}`, { nodeName: `n${dice.between(0, 9)}`, labels: { app: dice.pick('web', 'web', 'db') } }),
      ),
    );
  const cluster = new Cluster();
  for (const each of [...times(10, zoned), ...times(300, anyPod)]) cluster.set(each);
  const views = [cluster, cluster.fork()];

  for (let step = 0; step < 300; step++) {
    const [changed, index] = [dice.pick(...views), dice.between(0, 299)];
    if (step % 50 === 0) changed.set(zoned(index % 10));
    else if (step % 3 === 0) changed.delete('Pod', `default/p${index}`);
    else changed.set(anyPod(index));
    for (const view of views) {
      const query = livePeers(anyPod(0), selectorOf([['app', 'web']]), view);
      const recount = new Tally(view.nodes.topology(ZONE));
      for (const { nodeName } of query.find()) recount.add(nodeName);
      expect(view.placements.countByDomain(query, ZONE).sums).toEqual(recount.sums);
    }
  }
});

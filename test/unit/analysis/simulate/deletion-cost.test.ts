import { describe, expect, it } from 'vitest';
import { simulateInSteps } from '../../../../src/analysis/simulate/simulate.ts';
import { readPod } from '../../../../src/cluster/model/pods/read-pod.ts';
import { deletionCostOn } from '../../../../src/scheduling/cycle/deletion-cost.ts';
import { Field } from '../../../../src/util/field.ts';
import { finish } from '../../../../src/util/steps.ts';
import { ZONE, controller, node, pod, policy, spread, workload } from '../../../support/objects.ts';
import { Scene, manifestsOf } from '../../../support/scene.ts';

const COST = 'controller.kubernetes.io/pod-deletion-cost';
const NODES = ['a1', 'a2', 'a3', 'a4', 'b1', 'c1'].map((name) => node(name, { labels: { [ZONE]: name[0] } }));
const SPLIT = { CapacitySplit: { label: ZONE, shares: { a: 70, b: 30 }, weight: 20 } };

/** Scales a Deployment through these sizes, and returns how many pods each zone has after each. */
function scaled(profile, sizes, template = {}) {
  let { opened } = new Scene(NODES, policy(profile));
  return sizes.map((size) => {
    const manifests = manifestsOf([workload('Deployment', 'web', size, template)]);
    const { cluster } = finish(simulateInSteps(opened, [], { manifests })).parts.simulation;
    opened = { ...opened, snapshot: { ...opened.snapshot, cluster } };
    const pods = [...cluster.stores.Pod.values()];
    return ['a', 'b', 'c'].map((zone) => pods.filter(({ nodeName }) => nodeName.startsWith(zone)).length).join('/');
  });
}

function costOn(nodeName, subject, ...placed) {
  const {
    policy: compiled,
    snapshot: { cluster },
  } = new Scene([...NODES, ...placed], policy({ deletionCost: true }));
  return deletionCostOn(cluster.nodes.get(nodeName), readPod(Field.root(subject)), compiled.profiles[0], cluster);
}

describe('deletionCost', () => {
  it('keeps a split through every scale-down, which is otherwise lost', () => {
    expect(scaled({ scores: SPLIT, deletionCost: true }, [20, 10, 17, 3])).toEqual([
      '14/6/0',
      '7/3/0',
      '12/5/0',
      '2/1/0',
    ]);
    expect(scaled({ scores: SPLIT }, [20, 10])[1]).not.toBe('7/3/0');
  });

  it('keeps a spread over zones', () => {
    const template = { topologySpreadConstraints: [spread('web', ZONE, 'DoNotSchedule')] };
    expect(scaled({ deletionCost: true }, [12, 6, 3], template)).toEqual(['4/4/4', '2/2/2', '1/1/1']);
    expect(scaled({}, [12, 6], template)[1]).not.toBe('2/2/2');
  });

  it('gives a pod the first free slot of its domain, after the pods that have no cost', () => {
    const sibling = (name, cost) => pod(name, { owner: 'web', nodeName: 'a2', annotations: { [COST]: cost } });
    const next = pod('next', { owner: 'web' });
    expect(costOn('a1', next, sibling('first', '-50'), sibling('third', '-250'))).toBe(-150);
    expect(costOn('a1', next, sibling('old'), sibling('dear', '1000'))).toBe(-250);
    expect(costOn('b1', next, sibling('first', '-50'))).toBe(-50);
  });

  it("leaves a user's cost, and the pods of other controllers", () => {
    expect(costOn('a1', pod('own', { owner: 'web', annotations: { [COST]: '7' } }))).toBeUndefined();
    expect(costOn('a1', pod('db-0', { metadata: controller('StatefulSet', 'db') }))).toBeUndefined();
  });
});

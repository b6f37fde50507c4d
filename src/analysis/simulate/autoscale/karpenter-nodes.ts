// A node that a NodePool of Karpenter's could add for a pod, where none like the pool's own nodes would do.
import { ARCH_LABEL, OS_LABEL, REGION_LABEL, ZONE_LABEL } from '../../../cluster/model/meta.ts';
import type { KarpenterPool } from '../../../cluster/model/nodes/karpenter.ts';
import { type Node, readNode } from '../../../cluster/model/nodes/node.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { isBasicResource, type Resources } from '../../../cluster/model/resources/resources.ts';
import { holds, type Selector, selectorOf } from '../../../cluster/model/selector.ts';
import { groupBy, NONE } from '../../../util/collections.ts';
import { Field } from '../../../util/field.ts';
import { hashText } from '../../../util/hash.ts';

const USUAL_LABELS = { [OS_LABEL]: 'linux', [ARCH_LABEL]: 'amd64', 'karpenter.sh/capacity-type': 'on-demand' };
/** Only the cloud knows which machines have these labels, and how large those are. */
const INSTANCE_KEY = /^node\.kubernetes\.io\/instance-type$|^karpenter\.[\w.]+\/(?:instance|sku)-/;
const SIZE_KEY = /\/(?:instance-(?:type|size|cpu|memory)|sku-(?:name|cpu|memory))$/;
/** Every cloud has general machines up to this size, with 4 GiB for each cpu. */
const MOST_CPUS = 64;
const BYTES_PER_CPU = 4 * 2 ** 30;
/** The kubelet and the system keep the rest. */
const ALLOCATABLE_SHARE = 0.9;

export interface SupposedNode {
  readonly node: Node;
  /** berth cannot tell whether the cloud has such a machine. */
  readonly isUnsure: boolean;
}

/** Labels that meet the pool's and the pod's requirements. A pod can ask only for those that the pool or Karpenter defines. */
function labelsFor(pool: KarpenterPool, wanted: Selector, zone: string): Map<string, string> | undefined {
  const labels = new Map([...Object.entries(USUAL_LABELS), ...pool.labels]);
  const all = [...pool.requirements, ...wanted];
  if (zone !== '') labels.set(ZONE_LABEL, zone);
  for (const [key, own] of groupBy(all, (each) => each.key)) {
    const isFixed = pool.labels.has(key) || (key === ZONE_LABEL && zone !== '');
    const isDefined =
      labels.has(key) ||
      INSTANCE_KEY.test(key) ||
      key === REGION_LABEL ||
      key === ZONE_LABEL ||
      pool.requirements.some((each) => each.key === key);
    const named = own.flatMap(({ operator, values }) =>
      operator === 'Gt' || operator === 'Lt' ? String(Number(values[0]) + (operator === 'Gt' ? 1 : -1)) : values,
    );
    const choices = [labels.get(key), ...(isDefined && !isFixed ? [...named, 'any'] : [])];
    const index = choices.findIndex((value) => own.every((each) => holds(each, value)));
    if (index < 0) return undefined;
    const value = choices[index];
    if (value !== undefined) labels.set(key, value);
  }
  return labels;
}

/** The smallest that holds the pod beside `overhead`, which is what the DaemonSets request. */
export function supposeNode(
  pool: KarpenterPool,
  pod: Pod,
  overhead: Resources,
  zone: string,
): SupposedNode | undefined {
  const terms = pod.nodeAffinity?.map(({ labels }) => labels) ?? [NONE];
  const [found] = terms.flatMap((term) => {
    const wanted = [...selectorOf(pod.nodeSelector), ...term];
    const labels = labelsFor(pool, wanted, zone);
    return labels ? { labels, wanted } : [];
  });
  if (!found) return undefined;
  const { requests } = pod;
  const needed = Math.max((requests.cpu + overhead.cpu) / 1000, (requests.memory + overhead.memory) / BYTES_PER_CPU);
  const cpus = 2 ** Math.max(1, Math.ceil(Math.log2(needed / ALLOCATABLE_SHARE)));
  const name = `${pool.name}${zone && `-${zone}`}-${cpus}cpu-${(hashText(JSON.stringify([...found.labels, ...requests.other])) >>> 0).toString(36)}`;
  const template = readNode(Field.root({ metadata: { name }, status: { allocatable: { pods: 110 } } }));
  const allocatable = {
    cpu: Math.max(1000 * cpus - 100, Math.floor(1000 * cpus * ALLOCATABLE_SHARE)),
    memory: Math.floor(cpus * BYTES_PER_CPU * ALLOCATABLE_SHARE),
    other: new Map([...requests.other, ['ephemeral-storage', 16 * 2 ** 30]]),
  };
  return {
    node: { ...template, labels: found.labels, taints: pool.taints, allocatable },
    isUnsure:
      cpus > MOST_CPUS ||
      [...requests.other.keys()].some((resource) => !isBasicResource(resource)) ||
      found.wanted.some(({ key }) => INSTANCE_KEY.test(key) || (key === ZONE_LABEL && zone === '')) ||
      pool.requirements.some(({ key }) => SIZE_KEY.test(key)),
  };
}

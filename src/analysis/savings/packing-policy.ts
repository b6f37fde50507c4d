// The policy that `savings` tries when it is given none.
import type { Cluster } from '../../cluster/cache/cluster.ts';
import { acceleratorsIn } from '../../scheduling/policy/node-pools.ts';
import { requirePolicy } from '../../scheduling/policy/parse.ts';
import type { Policy } from '../../scheduling/policy/policy.ts';

const FOR_GPUS = `\
      # Leave as few GPUs as possible without the cpu and memory that they need.
      Fragmentation: { weight: 20 }
`;

export function packingPolicyText({ nodes }: Cluster): string {
  const hasGpus = nodes.all().some(({ allocatable }) => acceleratorsIn(allocatable) > 0);
  return `\
apiVersion: berth/v1
kind: Policy
profiles:
  - name: pack
    scores:
      # Fill the fullest node that fits. Pods' own spread and affinity still count.
      NodeResourcesFit: { strategy: MostAllocated, weight: 20 }
${hasGpus ? FOR_GPUS : ''}`;
}

export function packingPolicy(cluster: Cluster): Policy {
  return requirePolicy(packingPolicyText(cluster), "berth's packing policy").policy;
}

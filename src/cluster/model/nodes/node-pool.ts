import type { Node } from './node.ts';

/** Kubernetes has no label for it, so these are the ones that providers and installers set. */
const POOL_LABELS = [
  'karpenter.sh/nodepool',
  'eks.amazonaws.com/nodegroup',
  'alpha.eksctl.io/nodegroup-name',
  'cloud.google.com/gke-nodepool',
  'kubernetes.azure.com/agentpool',
  'doks.digitalocean.com/node-pool',
  'kops.k8s.io/instancegroup',
  'nodepool',
  'node-pool',
  'pool',
  'node.kubernetes.io/instance-type',
];

/** Empty if no label tells. */
export function poolLabelOf({ labels }: Node): string {
  return labels.get(POOL_LABELS.find((key) => labels.has(key)) ?? '') ?? '';
}

// What a cluster holds of a workload that was applied earlier.
import { Field, type JsonObject } from '../../src/util/field.ts';
import { type Manifest, controller, node, object } from './objects.ts';
import { ago } from './scene.ts';
import { boundClaim } from './storage-objects.ts';

/** The workload, a Deployment's ReplicaSet, and a pod for each node. An empty name stands for a pending pod. */
export function running(
  manifest: Manifest,
  nodeNames: readonly string[],
  edit = (each: Manifest): Manifest => each,
): Manifest[] {
  const { kind, metadata } = manifest;
  const template = Field.root(manifest).at('spec').at('template');
  const own = Object.fromEntries(template.at('metadata').at('labels').textMap());
  const labels = kind === 'Deployment' ? { ...own, 'pod-template-hash': 'h' } : own;
  const name = kind === 'Deployment' ? `${metadata.name}-h` : metadata.name;
  const set = object('apps/v1', 'ReplicaSet', name, {
    metadata: { namespace: metadata.namespace, ...controller(kind, metadata.name) },
    spec: { ...manifest.spec, template: { metadata: { labels }, spec: template.at('spec').value } },
  });
  const pods = nodeNames.map((nodeName, index) =>
    object('v1', 'Pod', `${name}-${index}`, {
      metadata: {
        namespace: metadata.namespace,
        labels,
        creationTimestamp: ago(3600),
        ...controller(kind === 'Deployment' ? 'ReplicaSet' : kind, name),
      },
      spec: {
        ...template.at('spec').object(),
        nodeName,
        tolerations: [
          ...template
            .at('spec')
            .at('tolerations')
            .list(({ value }) => value),
          LOST_NODE,
        ],
      },
    }),
  );
  return [manifest, ...(kind === 'Deployment' ? [set] : []), ...pods.map(edit)];
}

const LOST_NODE = {
  key: 'node.kubernetes.io/unreachable',
  operator: 'Exists',
  effect: 'NoExecute',
  tolerationSeconds: 300,
};

export function withMetadata(manifest: Manifest, metadata: JsonObject): Manifest {
  return { ...manifest, metadata: { ...manifest.metadata, ...metadata } };
}

export function deadNode(name: string): Manifest {
  const taints = ['NoSchedule', 'NoExecute'].map((effect) => ({ key: LOST_NODE.key, effect }));
  return node(name, { taints, status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } });
}

/** A volume that one node at a time can attach, with its claim. */
export function disk(name: string): Manifest[] {
  return boundClaim(name, { csi: { driver: 'disk.example.com', volumeHandle: name } });
}

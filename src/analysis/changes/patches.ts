// Changes as patches that `kubectl patch` takes.
import { Cluster } from '../../cluster/cache/cluster.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { SELECTED_NODE } from '../../cluster/model/storage/storage.ts';
import { qualifiedName } from '../../cluster/workloads/workload-kinds.ts';
import type { PodSet } from '../../cluster/workloads/workload.ts';
import type { Change } from '../../scheduling/rules/change.ts';
import { Field, type JsonObject } from '../../util/field.ts';
import { commandLine } from '../../util/shell.ts';
import { patchedTemplate, templatePatchOf } from './template-patch.ts';

export const ONE_DISRUPTION = { minAvailable: null, maxUnavailable: 1 };

export interface Patch {
  readonly kind: string;
  /** Left out for a node. */
  readonly namespace?: string;
  readonly name: string;
  /** As `kubectl patch --type` takes it. */
  readonly type: 'strategic' | 'merge';
  readonly patch: JsonObject;
}

function objectPatchOf(change: Change, namespace: string): Patch | undefined {
  const ofNode = (name: string, patch: JsonObject): Patch => ({ kind: 'Node', name, type: 'merge', patch });
  switch (change.type) {
    case 'uncordon':
      return ofNode(change.node, { spec: { unschedulable: null } });
    case 'label':
      return ofNode(change.node, { metadata: { labels: { [change.key]: change.value } } });
    case 'dropNodeAnnotation':
      return ofNode(change.node, { metadata: { annotations: { [change.key]: null } } });
    case 'dropSelectedNode': {
      const patch = { metadata: { annotations: { [SELECTED_NODE]: null } } };
      return { kind: 'PersistentVolumeClaim', namespace, name: change.claim, type: 'merge', patch };
    }
    case 'allowDisruption':
      return {
        kind: 'PodDisruptionBudget',
        namespace,
        name: change.budget,
        type: 'merge',
        patch: { spec: ONE_DISRUPTION },
      };
    default:
      return undefined;
  }
}

/** An operator would undo a patch of its own object, and a Job's template cannot change. */
function editablePodSetOf(pod: Pod, { workloads }: Cluster): PodSet | undefined {
  const [podSet] = workloads.get(workloads.ownerOf(pod))?.podSets ?? [];
  return podSet?.type.podSets || podSet?.job || podSet?.controller ? undefined : podSet;
}

function workloadPatchOf(
  change: Change,
  { type, namespace, name }: PodSet,
  template: Field,
  pod: Pod,
): Patch | undefined {
  const given = templatePatchOf(change, template, pod);
  // A custom resource takes no strategic patch, and a plain one would replace these lists.
  if (!given || (!type.isBuiltIn && /"(?:\$patch|containers|initContainers)":/.test(JSON.stringify(given))))
    return undefined;
  const spec = type.like.isScheduled ? { jobTemplate: { spec: { template: given } } } : { template: given };
  return { kind: qualifiedName(type), namespace, name, type: type.isBuiltIn ? 'strategic' : 'merge', patch: { spec } };
}

/** One for each change, in their order. Undefined if one of them is no patch, such as a change to the policy. */
export function patchesOf(changes: readonly Change[], pod: Pod | undefined, cluster: Cluster): Patch[] | undefined {
  const podSet = pod && editablePodSetOf(pod, cluster);
  const patches = changes
    .filter(({ type }) => type !== 'waive')
    .map((change, index, all) => {
      const template = pod && podSet?.template && patchedTemplate(podSet.template, all.slice(0, index), pod);
      return (
        objectPatchOf(change, pod?.namespace ?? '') ?? (template && workloadPatchOf(change, podSet, template, pod))
      );
    });
  return patches.length > 0 && patches.every((each) => each !== undefined) ? patches : undefined;
}

export function patchCommand({ kind, namespace, name, type, patch }: Patch): string {
  const scope = namespace === undefined ? [] : ['-n', namespace];
  return commandLine([
    'kubectl',
    'patch',
    `${kind.toLowerCase()}/${name}`,
    ...scope,
    '--type',
    type,
    '-p',
    JSON.stringify(patch),
  ]);
}

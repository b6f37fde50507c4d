// Makes changes on a fork, so that advice is shown only once it has been seen to help.
import { Cluster } from '../../cluster/cache/cluster.ts';
import { readWanted } from '../../cluster/model/groupings.ts';
import { keyOf } from '../../cluster/model/meta.ts';
import type { PodTerm, SpreadConstraint } from '../../cluster/model/pods/affinity.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import type { Features } from '../../cluster/model/release.ts';
import { parseMilli } from '../../cluster/model/resources/quantity.ts';
import { amountOf, withAmount } from '../../cluster/model/resources/resources.ts';
import { type Requirement, matches } from '../../cluster/model/selector.ts';
import { BEHAVIOURS } from '../../cluster/workloads/behaviours.ts';
import { removePod } from '../../scheduling/cycle/bind-pod.ts';
import type { ConfiguredFilter, Policy, Profile } from '../../scheduling/policy/policy.ts';
import type { Change } from '../../scheduling/rules/change.ts';
import type { Context } from '../../scheduling/rules/rule.ts';
import { NONE, compact } from '../../util/collections.ts';
import { Field, type JsonObject } from '../../util/field.ts';
import { type NodeChange, changeNodes } from './node-changes.ts';
import { ONE_DISRUPTION } from './patches.ts';
import { patchedTemplate } from './template-patch.ts';

function without<K, V>(map: ReadonlyMap<K, V>, key: K): Map<K, V> {
  return new Map([...map].filter(([each]) => each !== key));
}

export function amountOfQuantity(resource: string, quantity: string): number {
  return (parseMilli(quantity) ?? 0) / (resource === 'cpu' ? 1 : 1000);
}

function changedFields(pod: Pod, change: Change): Partial<Pod> {
  const withoutTerms = (dropped: PodTerm['kind']): Partial<Pod> => ({
    podTerms: pod.podTerms.filter(({ kind }) => kind !== dropped),
  });
  const withSpread = (key: string, fields: Partial<SpreadConstraint>): Partial<Pod> => ({
    spread: pod.spread.map((each) => (each.hard && each.topologyKey === key ? { ...each, ...fields } : each)),
  });
  switch (change.type) {
    case 'dropNodeName':
      return { nodeName: '' };
    case 'dropNodeAffinity':
      return { nodeAffinity: undefined };
    case 'dropPreferredNodeAffinity':
      return { nodePreferences: NONE };
    case 'dropPodAffinity':
      return withoutTerms('affinity');
    case 'dropPodAntiAffinity':
      return withoutTerms('antiAffinity');
    case 'dropPreferredPodAffinity':
      return withoutTerms('preference');
    case 'addController':
      return {
        controller: {
          apiVersion: 'apps/v1',
          kind: 'ReplicaSet',
          name: pod.name,
          uid: pod.uid,
          like: BEHAVIOURS.ReplicaSet,
        },
      };
    case 'tolerate':
      return { tolerations: [...pod.tolerations, { ...change.taint, seconds: undefined }] };
    case 'request': {
      const amount = amountOfQuantity(change.resource, change.quantity) + amountOf(pod.overhead, change.resource);
      return { requests: withAmount(pod.requests, change.resource, amount) };
    }
    case 'dropHostPort':
      return { hostPorts: pod.hostPorts.filter(({ port }) => port !== change.port) };
    case 'dropNodeSelector':
      return { nodeSelector: without(pod.nodeSelector, change.key) };
    case 'respellLabel': {
      const { was, key, value } = change;
      const right = (each: Requirement): Requirement =>
        each.key === was && each.operator === 'In' ? { key, operator: 'In', values: [value] } : each;
      return {
        nodeSelector: pod.nodeSelector.has(was) ? without(pod.nodeSelector, was).set(key, value) : pod.nodeSelector,
        nodeAffinity: pod.nodeAffinity?.map((term) => ({ ...term, labels: term.labels.map(right) })),
      };
    }
    case 'honorTaints':
      return withSpread(change.topologyKey, { honorTaints: true });
    case 'softenSpread':
      return withSpread(change.topologyKey, { hard: false });
    case 'raiseMaxSkew':
      return withSpread(change.topologyKey, { maxSkew: change.maxSkew });
    case 'dropSoftSpread':
      return { spread: pod.spread.filter(({ hard, topologyKey }) => hard || topologyKey !== change.topologyKey) };
    case 'annotate': {
      const annotations = without(pod.annotations, change.key);
      return { annotations: change.value === undefined ? annotations : annotations.set(change.key, change.value) };
    }
    case 'setScheduler':
      return { schedulerName: change.schedulerName };
    // The claim is taken to bind, so a node that fits then shows that nothing else is in the way.
    case 'createClaim':
    case 'moveVolume':
      return { claims: pod.claims.filter(({ name }) => name !== change.claim) };
    default:
      return {};
  }
}

export function changedPod(pod: Pod, changes: readonly Change[]): Pod {
  return changes.reduce((each, change) => ({ ...each, ...changedFields(each, change) }), pod);
}

function nodeChangeOf(change: Change, { nodes }: Cluster): NodeChange | undefined {
  if (change.type === 'uncordon') return { type: 'uncordon', nodes: [change.node] };
  if (change.type === 'label') return { ...change, nodes: [change.node] };
  const like = change.type === 'addNode' ? nodes.get(change.like)?.object : undefined;
  if (change.type !== 'addNode' || !like) return undefined;
  return {
    type: 'add',
    copies: change.count ?? 1,
    model: { ...like, labels: new Map([...like.labels, ...Object.entries(change.labels ?? {})]) },
  };
}

function changeObject(change: Change, namespace: string, cluster: Cluster): void {
  const { stores, nodes } = cluster;
  const claim = 'claim' in change ? stores.PersistentVolumeClaim.get(keyOf(namespace, change.claim)) : undefined;
  const budget = 'budget' in change ? stores.PodDisruptionBudget.get(keyOf(namespace, change.budget)) : undefined;
  const node = 'node' in change ? nodes.get(change.node)?.object : undefined;
  if (claim && change.type === 'claimSize')
    cluster.set({ ...claim, bytes: amountOfQuantity('storage', change.quantity) });
  if (claim && change.type === 'dropSelectedNode') cluster.set({ ...claim, selectedNode: undefined });
  if (budget && change.type === 'deleteBudget') cluster.delete(budget.kind, budget.key);
  if (budget && change.type === 'allowDisruption')
    cluster.set({ ...budget, ...readWanted(Field.root(ONE_DISRUPTION)), hasStatus: false });
  if (node && change.type === 'dropNodeAnnotation')
    cluster.set({ ...node, annotations: without(node.annotations, change.key) });
}

/** All but the pods, on a fork. `namespace` is that of the pod that the changes are for. */
export function changeCluster(changes: readonly Change[], namespace: string, { cluster, now }: Context): void {
  for (const change of changes) {
    changeNodes(compact([nodeChangeOf(change, cluster)]), cluster, now);
    changeObject(change, namespace, cluster);
  }
}

/** Every pod of the pod's controller, and its template, on a fork. */
export function changeReplicas(changes: readonly Change[], pod: Pod, cluster: Cluster): void {
  const podSet = cluster.workloads.podSetOf(pod);
  if (podSet?.template)
    cluster.workloads.setPodSet({ ...podSet, template: patchedTemplate(podSet.template, changes, pod) });
  const replicas = pod.controller ? cluster.placements.siblingsOf(pod).map((each) => each.pod) : [pod];
  for (const replica of replicas) {
    if (changes.some(({ type }) => type === 'awaitEnd')) removePod(replica, cluster);
    else cluster.set({ ...changedPod(replica, changes), nodeName: replica.nodeName });
  }
}

function changedArgs(use: ConfiguredFilter, change: Change): JsonObject | undefined {
  if (!('rule' in change) || change.rule !== use.name) return undefined;
  if (change.type === 'raiseCap') return { ...use.args, max: change.max };
  if (change.type !== 'raiseRatio') return undefined;
  return { ...use.args, ratios: { ...Field.root(use.args).at('ratios').object(), [change.resource]: change.ratio } };
}

/** `pod` is the one that the changes are for. */
export function changedProfile(
  profile: Profile,
  changes: readonly Change[],
  pod: Pod | undefined,
  features: Features,
): Profile {
  const changedFilter = (use: ConfiguredFilter, change: Change): ConfiguredFilter => {
    if (change.type === 'auditRule' && change.rule === use.name) return { ...use, audit: true };
    const [args, { filter }] = [changedArgs(use, change), use.rule];
    if (!args || !filter) return use;
    const named = { name: use.name, features };
    return { ...use, args, prepare: filter.compile(args, named), distribute: filter.distribute?.compile(args, named) };
  };
  const { preemption } = profile;
  const isLifted =
    pod && changes.some(({ type }) => type === 'unprotect') && matches(preemption.protect ?? NONE, pod.labels);
  return {
    ...profile,
    filters: profile.filters.map((use) => changes.reduce(changedFilter, use)),
    preemption: isLifted ? { ...preemption, protect: undefined } : preemption,
  };
}

export function changedPolicy(policy: Policy, changes: readonly Change[], pod: Pod | undefined): Policy {
  const lowered = new Set(changes.flatMap((change) => (change.type === 'dropPoolMinimum' ? change.pool : [])));
  return {
    ...policy,
    nodePools: policy.nodePools.map((pool) => (lowered.has(pool.name) ? { ...pool, min: 0 } : pool)),
    over(base, features) {
      const { profiles, fallback } = policy.over(base, features);
      const change = (profile: Profile): Profile => changedProfile(profile, changes, pod, features);
      return { profiles: profiles.map(change), fallback: change(fallback) };
    },
  };
}

// What might let a kept node go. Each is a guess until a trial proves it.
import { hasChartLabel } from '../../cluster/model/meta.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { replacementOf } from '../../cluster/model/pods/replicas.ts';
import { matches } from '../../cluster/model/selector.ts';
import { removePod } from '../../scheduling/cycle/bind-pod.ts';
import { runnerFor } from '../../scheduling/cycle/filter.ts';
import type { Profile } from '../../scheduling/policy/policy.ts';
import { profileOf } from '../../scheduling/policy/schedulers.ts';
import { nodeResourcesFit } from '../../scheduling/rules/upstream/node-resources-fit.ts';
import type { Steps } from '../../util/steps.ts';
import { contextOf } from '../check/check.ts';
import { type Preference, describePreference } from '../check/preferences.ts';
import { changedProfile, describeChanges, proveChanges } from '../diagnosis/fixes.ts';
import { schedulersOf } from '../opening/open.ts';
import { SAFE_TO_EVICT } from '../pod-lifecycle/eviction.ts';
import type { StuckCause } from '../rebalance/planner/causes.ts';
import { WAIVER_FLAGS } from '../rebalance/waivers.ts';
import type { Trial } from './trial.ts';

export interface Release {
  readonly description: string;
  apply(trial: Trial): void;
}

function without<K, V>(map: ReadonlyMap<K, V>, key: K): Map<K, V> {
  return new Map([...map].filter(([each]) => each !== key));
}

function ofReplicas(pod: Pod, description: string, change: (replica: Pod) => Pod): Release {
  return { description, apply: (trial) => trial.changeReplicas(pod, change) };
}

function changeProfiles(trial: Trial, change: (profile: Profile) => Profile): void {
  trial.changePolicy((policy) => ({
    ...policy,
    over(...scheduler) {
      const { profiles, fallback } = policy.over(...scheduler);
      return { profiles: profiles.map(change), fallback: change(fallback) };
    },
  }));
}

function withoutPreference(pod: Pod, preference: Preference): Pod {
  if (preference.code === 'spread')
    return {
      ...pod,
      spread: pod.spread.filter(({ hard, topologyKey }) => hard || topologyKey !== preference.topologyKey),
    };
  return preference.code === 'nodeAffinity'
    ? { ...pod, nodePreferences: [] }
    : { ...pod, podTerms: pod.podTerms.filter(({ kind }) => kind !== 'preference') };
}

/** One of explain's fixes, to the pod or the policy. Only nodes with room count, as lack of room is nobody's fault. */
function* fixFor(pod: Pod, name: string, trial: Trial): Steps<Release | undefined> {
  const cluster = trial.cluster.without([pod]);
  const context = { ...contextOf(trial.opened), cluster };
  const replacement = replacementOf(pod, context.now);
  const profile = profileOf(pod, schedulersOf(trial.opened), cluster);
  const runner = runnerFor(replacement, profile, context);
  const failures = cluster.nodes
    .all()
    .filter((node) => node.name !== pod.nodeName && !node.object.unschedulable)
    .map((node) => [node, runner.details(node)] as const)
    .filter(([, statuses]) => statuses.length > 0 && statuses.every(({ rule }) => rule !== nodeResourcesFit.name));
  const found = yield* proveChanges(replacement, profile, new Map(failures), context);
  const { changes } = found.find((each) => each.changes.every((one) => !one.toNode && !one.toCluster)) ?? {};
  return (
    changes && {
      description: `for ${name}, ${describeChanges(changes)}`,
      apply(changed) {
        changed.changeReplicas(pod, (replica) => changes.reduce((each, { toPod }) => toPod?.(each) ?? each, replica));
        changeProfiles(changed, (each) => changedProfile(each, changes, cluster.features));
      },
    }
  );
}

function* releaseOfPod(pod: Pod, cause: StuckCause, trial: Trial): Steps<Release | undefined> {
  const name = trial.workloadOf(pod);
  const { schedulerNames } = trial.opened;
  switch (cause.code) {
    case 'localData':
      return ofReplicas(pod, `annotate the pods of ${name} with ${SAFE_TO_EVICT}=true`, (each) => ({
        ...each,
        annotations: new Map(each.annotations).set(SAFE_TO_EVICT, 'true'),
      }));
    case 'doNotEvict':
      return ofReplicas(pod, `remove the annotation ${cause.annotation} from the pods of ${name}`, (each) => ({
        ...each,
        annotations: without(each.annotations, cause.annotation),
      }));
    case 'noController':
      return ofReplicas(pod, `run ${pod.key} from a Deployment`, (each) => ({
        ...each,
        controller: { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: each.name, uid: each.uid },
      }));
    case 'notAReplica':
    case 'jobRetries':
      return {
        description: `wait until ${name} has finished`,
        apply: (changed) => changed.replicasOf(pod).forEach((each) => removePod(each, changed.cluster)),
      };
    case 'budget': {
      const budgets = [...trial.cluster.stores.PodDisruptionBudget.group(pod.namespace)];
      const own = budgets.filter(({ selector }) => matches(selector, pod.labels));
      return {
        description: `let the budget ${own.map(({ key }) => key).join(' and ')} allow one disruption`,
        apply: ({ cluster }) => own.forEach(({ key }) => cluster.delete('PodDisruptionBudget', key)),
      };
    }
    case 'protected':
      return {
        description: `take ${name} out of the policy's preemption.protect`,
        apply(changed) {
          const lifted = ({ preemption, ...profile }: Profile): Profile => {
            const applies = preemption.protect && matches(preemption.protect, pod.labels);
            return { ...profile, preemption: applies ? { ...preemption, protect: undefined } : preemption };
          };
          changeProfiles(changed, lifted);
        },
      };
    case 'losesPreference':
      return ofReplicas(pod, `drop the ${describePreference(cause.preference)} of ${name}`, (each) =>
        withoutPreference(each, cause.preference),
      );
    case 'notSteered': {
      // berth must never wait for itself, or for what it runs on.
      if (hasChartLabel(pod.labels) || pod.namespace === 'kube-system') return undefined;
      const [schedulerName = ''] = schedulerNames;
      return ofReplicas(pod, `set schedulerName: ${schedulerName} for ${name}`, (each) => ({ ...each, schedulerName }));
    }
    case 'downtime':
    case 'lessSpread':
    case 'toSpot':
      return {
        description: `give ${WAIVER_FLAGS[cause.code]}`,
        apply: (changed) => void (changed.options = { ...changed.options, [cause.code]: true }),
      };
    case 'noRemainingNode':
    case 'fitsNowhere':
      return yield* fixFor(pod, name, trial);
    default:
      return undefined;
  }
}

export function* releaseOf(nodeName: string, cause: StuckCause, trial: Trial): Steps<Release | undefined> {
  const node = trial.cluster.nodes.get(nodeName)?.object;
  if (cause.code === 'keepAnnotation' && node) {
    return {
      description: `remove the annotation ${cause.annotation} from the node ${nodeName}`,
      apply: ({ cluster }) => cluster.set({ ...node, annotations: without(node.annotations, cause.annotation) }),
    };
  }
  if (cause.code === 'poolMinimum') {
    return {
      description: `lower the min of the pool ${cause.pool}`,
      apply: (changed) =>
        changed.changePolicy((policy) => ({
          ...policy,
          nodePools: policy.nodePools.map((pool) => (pool.name === cause.pool ? { ...pool, min: 0 } : pool)),
        })),
    };
  }
  const pod = cause.code === 'podStays' ? trial.cluster.stores.Pod.get(cause.pod) : undefined;
  return pod && 'cause' in cause ? yield* releaseOfPod(pod, cause.cause, trial) : undefined;
}

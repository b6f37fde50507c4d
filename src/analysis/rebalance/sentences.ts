// The planner's causes in words.
import { plural } from '../../util/text.ts';
import { describePreference } from '../check/preferences.ts';
import { NO_CONTROLLER } from '../pod-lifecycle/eviction.ts';
import { JOINING_MS } from './consolidation/kept-nodes.ts';
import type { MoveReason, StuckCause } from './planner/causes.ts';

export function describeReason(reason: MoveReason): string {
  switch (reason.code) {
    case 'rule':
      return `${reason.rule}: ${reason.detail}`;
    case 'avoided':
      return `InterPodAffinity: ${reason.pod} must keep away from it, and cannot move`;
    case 'preference':
      return `to meet its ${describePreference(reason.preference)} better`;
    case 'makeRoom':
      return `to make room for ${reason.pod}`;
    case 'freeNode':
      return `to free ${reason.node}`;
  }
}

const STRICTER = {
  nodeSelector: 'has another nodeSelector',
  nodeAffinity: 'has another node affinity',
  podTerms: 'has more affinity terms',
};

const LESS_SPREAD = {
  fewerZones: 'be in fewer zones',
  oneZone: 'have more than half of its pods in one zone',
  oneNode: 'have more than half of its pods on one node',
};

export function describeCause(cause: StuckCause): string {
  switch (cause.code) {
    case 'staticPod':
      return 'it is a static pod';
    case 'noController':
      return NO_CONTROLLER;
    case 'notAReplica':
      return `it belongs to a ${cause.kind}`;
    case 'unknownController':
      return `berth cannot tell whether its ${cause.kind} would make it again; workloadKinds in the policy can say`;
    case 'notMovable':
      return `only the operator of its ${cause.kind} may move it`;
    case 'localData':
      return `it has local data in ${cause.volume === 'hostPath' ? 'a' : 'an'} ${cause.volume} volume${cause.volume === 'emptyDir' ? '; --delete-emptydir-data gives that up' : ''}`;
    case 'doNotEvict':
    case 'keepAnnotation':
      return `it has the annotation ${cause.annotation}`;
    case 'hostPathClaim':
      return `it has local data in a hostPath, through the claim ${cause.claim}`;
    case 'sharedClaim':
      return `it shares the ReadWriteOnce claim ${cause.claim} with ${cause.other}`;
    case 'protected':
      return "the policy's preemption.protect selects it";
    case 'terminating':
      return 'it is being deleted';
    case 'otherNamespace':
      return 'it is in another namespace; -A includes it';
    case 'jobRetries':
      return 'an eviction is a failure to its Job, which may have too few retries left';
    case 'critical':
      return 'it is critical to the cluster';
    case 'unreadySibling':
      return `${cause.pod}, which is no older, is not ready, so a replacement may not get ready either`;
    case 'missingReplicas':
      return `its controller is short of ${plural(cause.count, 'pod')}, so it may not make this one again`;
    case 'statefulSetOrder':
      return 'its StatefulSet would not make it again until the pods before it are ready';
    case 'createFailure':
      return `its controller cannot create pods: ${cause.detail}`;
    case 'refused':
      return `its replacement would be refused: ${cause.detail}`;
    case 'budget':
    case 'missingKind':
      return cause.detail;
    case 'newerTemplate':
      return 'its replacement would have a newer template';
    case 'stricterTemplate': {
      const { part } = cause;
      return `its template ${typeof part === 'string' ? STRICTER[part] : `requests more ${part.resource}`} than the pod`;
    }
    case 'templateNamesNode':
      return 'its template names its node';
    case 'unknownScheduler':
      return `webhooks may give its replacement to ${cause.names.join(' or ')}, and berth cannot tell which`;
    case 'templateGate':
      return `its replacement would wait behind the scheduling gate ${cause.gate}`;
    case 'unreadableTemplate':
      return `berth cannot read its template: ${cause.detail}`;

    case 'downtime':
      return "it is its workload's only ready pod; --downtime allows that";
    case 'lessSpread':
      return `its workload would ${LESS_SPREAD[cause.harm]}; --less-spread allows that`;
    case 'toSpot':
      return 'its workload would have more pods on spot nodes; --to-spot allows that';
    case 'groupMember':
      return `it only works together with the other pods of the gang ${cause.group}`;
    case 'otherPlatform':
      return `nothing shows that it runs on ${cause.platform}, as no pod of its workload does and its affinity does not name that`;

    case 'notNeeded':
      return 'it does not need to move any more';
    case 'noGain':
      return 'no node that it fits would do better than its own';
    case 'noRemainingNode':
      return 'no node that stays can take it';
    case 'nodeGone':
      return `the node ${cause.node} is gone`;
    case 'doesNotFit':
      return `${cause.node} does not fit: ${cause.reasons.join(', ')}`;
    case 'fitsNowhere':
      return `no other node can take it: ${cause.summary}`;
    case 'notSteered':
      return `its scheduler ${cause.scheduler} may put it on ${cause.node}${cause.harm ? `, and then ${describeCause(cause.harm)}` : ''}`;
    case 'unsupported':
      return `berth cannot judge ${cause.what}`;
    case 'worsensGroup':
      return `moving it would take its group further from ${cause.rule}`;
    case 'losesPreference':
      return `moving it would go against its ${describePreference(cause.preference)}`;
    case 'competingPod':
      return `the pending pod ${cause.pod} could then take its place`;
    case 'strandsFollower':
      return `${cause.pod} has a required affinity that only this pod satisfies`;
    case 'breaksNeighbour':
      return `${cause.pod} would then break ${cause.rule}`;

    case 'notTried':
      return cause.note.text;
    case 'movesWouldNotHelp':
      return `moving other pods would not help: ${cause.summary}`;
    case 'higherPriority':
      return `the pending pod ${cause.pod} has a higher priority, and would take the room`;
    case 'tooManyMoves':
      return `it takes at least ${plural(cause.needed, 'move')}, and the limit is ${cause.limit}`;
    case 'mustStay':
      return `${cause.pod} must stay on ${cause.node}: ${describeCause(cause.cause)}`;
    case 'cannotLeave':
      return `${cause.pod} cannot leave ${cause.node}: ${describeCause(cause.cause)}`;
    case 'controlPlane':
      return 'it is a control-plane node';
    case 'headroom':
      return 'its pool would have less free than --headroom';
    case 'poolMinimum':
      return `its pool ${cause.pool} has a minimum of ${plural(cause.min, 'node')}`;
    case 'staticPool':
      return `Karpenter keeps its NodePool ${cause.pool} at a fixed number of nodes`;
    case 'localVolume':
      return `it holds the local volume ${cause.volume} of the claim ${cause.claim}`;
    case 'nominated':
      return `the pending pod ${cause.pod} will get room on it`;
    case 'virtualNode':
      return 'it is a virtual node, and no machine';
    case 'justJoined':
      return `it joined in the last ${JOINING_MS / 60_000} minutes, so the pods that it came for may still be starting`;
    case 'podStays':
      return `${cause.pod} stays: ${describeCause(cause.cause)}`;

    case 'moveLimit':
      return `the limit of ${plural(cause.limit, 'move')} is reached`;
    case 'movedTooOften':
      return 'this plan has moved it often enough';
    case 'evictionRefused':
      return `its eviction was refused: ${cause.detail}`;
    case 'podGone':
      return 'it is not on that node any more';
    case 'otherMoveSkipped':
      return 'another move that it depends on was skipped';
    case 'runStopped':
      return 'the run stopped before its move';
    case 'evicted':
      return 'it was evicted, and the run stopped before its replacement had a node';
    case 'mayBeEvicted':
      return 'its eviction got no answer, and may have taken effect';
  }
}

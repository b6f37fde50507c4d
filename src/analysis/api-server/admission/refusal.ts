import type { Pod } from '../../../cluster/model/pods/pod.ts';

/** Why a plugin that runs after the mutating webhooks refuses a pod. */
export interface LateRefusal {
  readonly reason: string;
  /** Set if the pod only leaves out what a webhook could add. It tells whether a running pod has been given that. */
  readonly isMendedIn?: (running: Pod) => boolean;
}

import type { FileObject } from '../../cluster/dumps/documents.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import type { PodSet } from '../../cluster/workloads/workload.ts';
import type { ManifestNote } from '../api-server/manifest-note.ts';
import { PodFactory } from '../api-server/pod-factory.ts';
import type { Step } from './apply-plan.ts';

export interface PodSetManifest {
  /** As it is once the manifest is merged into what runs. */
  readonly podSet: PodSet;
  readonly step: Step;
  /** It is created whatever has its name, as a hook's Job is. */
  readonly isMadeAnew?: boolean;
  readonly factory: (like?: Pod) => PodFactory;
  /** Where it is in the files. */
  readonly object: FileObject;
  /** Why the API server would refuse it wherever it were applied. */
  readonly invalid?: ManifestNote;
  /** Why it would refuse it here: as a change to what runs, or as one more object. */
  readonly conflict?: ManifestNote;
  /** Why a kubelet would not start its pods. */
  readonly startProblem?: string;
  /** What berth cannot judge of it. */
  readonly unjudged: readonly ManifestNote[];
}

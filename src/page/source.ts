// What the page is about. `berth serve` and `berth ui` each give one.
import type { CheckReport } from '../analysis/check/check.ts';
import type { OpenedCluster } from '../analysis/opening/open.ts';
import type { Pod } from '../cluster/model/pods/pod.ts';
import type { Decisions } from '../util/telemetry/decisions.ts';
import type { MetricsRegistry } from '../util/telemetry/metrics.ts';
import type { PageStatus } from './view.ts';

export interface SourceState {
  readonly origin: PageStatus['origin'];
  /** Why the cluster's data cannot be relied on, if it cannot. */
  readonly problem?: string;
  /** When the data was last known to be current. Unset while a watch keeps it so. */
  readonly currentAt?: number;
  /** Why the policy as it now stands is not the one in force. */
  readonly policyProblem?: string;
  readonly warnings?: readonly string[];
}

/** What a view knows of the server that shows it. */
export interface ViewSetting {
  /** Those by which a command reads the same cluster under the same policy. */
  readonly flags: readonly string[];
  /** Set for a berth that answers kube-scheduler. */
  readonly extender?: { readonly lacksWorkloads: boolean };
}

export interface PageSource extends ViewSetting {
  /** Unlike a command's, this cluster may change between two steps. */
  opened(): OpenedCluster;
  state(): SourceState;
  findFinished(key: string): Promise<Pod | undefined>;
  /** For a source that must be read again. It resolves when its data is recent enough to answer from. */
  refresh?(): Promise<void>;
  /** What only a berth that answers kube-scheduler has. */
  readonly extender?: {
    readonly decisions: Decisions;
    readonly metrics: Pick<MetricsRegistry, 'read'>;
    readonly checker: { readonly latest: { readonly report: CheckReport; readonly at: number } | undefined };
    /** Its cache holds only what rules read. */
    readonly lacksWorkloads: boolean;
  };
}

/** The part that depends on where the cluster is read from. */
export type ClusterSource = Pick<PageSource, 'opened' | 'state' | 'refresh'>;

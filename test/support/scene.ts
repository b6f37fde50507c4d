// A cluster in memory, and short ways to ask the engine about it.
import { explainInSteps } from '../../src/analysis/diagnosis/explain-pod.ts';
import type { Explanation } from '../../src/analysis/diagnosis/explanation.ts';
import type { OpenedCluster } from '../../src/analysis/opening/open.ts';
import type { Report } from '../../src/analysis/simulate/report/report.ts';
import { type Scenario, simulate } from '../../src/analysis/simulate/simulate.ts';
import { type FileObject, objectsIn } from '../../src/cluster/dumps/documents.ts';
import { readPod } from '../../src/cluster/model/pods/read-pod.ts';
import type { ReleaseChoice } from '../../src/cluster/model/release.ts';
import { snapshotOf } from '../../src/cluster/snapshot/dump.ts';
import type { Snapshot } from '../../src/cluster/snapshot/snapshot.ts';
import { parseSchedulerSetup } from '../../src/config/scheduler-setup.ts';
import { requirePolicy } from '../../src/scheduling/policy/parse.ts';
import type { Policy } from '../../src/scheduling/policy/policy.ts';
import { type SchedulerSetup, withScheduler } from '../../src/scheduling/policy/scheduler-setup.ts';
import type { Schedulers } from '../../src/scheduling/policy/schedulers.ts';
import type { Warn } from '../../src/util/errors.ts';
import { Field, type JsonObject } from '../../src/util/field.ts';
import { finish } from '../../src/util/steps.ts';
import { type Manifest, list, policy } from './objects.ts';

export const NOW = Date.parse('2026-06-01T12:00:00Z');

export function ago(seconds: number): string {
  return new Date(NOW - seconds * 1000).toISOString();
}

export function manifestsOf(objects: string | readonly Manifest[]): FileObject[] {
  return objectsIn(typeof objects === 'string' ? objects : JSON.stringify(list(objects)), 'app.yaml', 'manifest');
}

export function setupOf(config: JsonObject, warn: Warn = () => undefined): SchedulerSetup {
  const text = JSON.stringify({
    apiVersion: 'kubescheduler.config.k8s.io/v1',
    kind: 'KubeSchedulerConfiguration',
    ...config,
  });
  return parseSchedulerSetup({ name: 'scheduler.yaml', text }, warn);
}

export interface SceneOptions extends ReleaseChoice {
  /** A KubeSchedulerConfiguration, without its header. */
  readonly config?: JsonObject;
}

export class Scene {
  readonly snapshot: Snapshot;
  readonly policy: Policy;
  readonly scheduler: SchedulerSetup | undefined;
  readonly warnings: string[] = [];

  /** `rules` is a policy, as text or as an object. */
  constructor(objects: readonly Manifest[], rules: unknown = policy(), { config, ...release }: SceneOptions = {}) {
    this.scheduler = config && setupOf(config, (message) => void this.warnings.push(message));
    const given = requirePolicy(typeof rules === 'string' ? rules : JSON.stringify(rules), 'policy.yaml').policy;
    const options = { ...release, workloadKinds: given.workloadKinds };
    this.snapshot = snapshotOf(objectsIn(JSON.stringify(list(objects)), 'dump.json', 'dump'), options);
    this.policy = withScheduler(given, this.scheduler, this.snapshot.cluster.features);
  }

  get schedulers(): Schedulers {
    return { policy: this.policy, stock: this.policy, names: [] };
  }

  explain(pod: Manifest): Explanation {
    return finish(
      explainInSteps(readPod(Field.root(pod)), this.schedulers, { cluster: this.snapshot.cluster, now: NOW }),
    );
  }

  /** The nodes that fit, by name. */
  fits(pod: Manifest): string[] {
    const fitting = this.explain(pod).nodes.filter(({ fits }) => fits);
    return fitting.map(({ name }) => name).toSorted();
  }

  scores(pod: Manifest, rule: string): Record<string, number | undefined> {
    return Object.fromEntries(this.explain(pod).nodes.map(({ name, scores }) => [name, scores?.[rule]?.score]));
  }

  /** As the library's calls take it. */
  get opened(): OpenedCluster {
    const warn = (message: string): void => void this.warnings.push(message);
    return {
      snapshot: { ...this.snapshot, takenAt: NOW },
      policy: this.policy,
      scheduler: this.scheduler,
      namespace: 'default',
      schedulerNames: [],
      warn,
    };
  }

  simulate(manifests: string | readonly Manifest[], changes: Scenario & Partial<OpenedCluster> = {}): Report {
    return simulate({ ...this.opened, ...changes }, { manifests: manifestsOf(manifests), ...changes });
  }
}

/** For tests of something other than availability, whose workloads have as few pods as will do. */
export const WAIVED = { downtime: true, lessSpread: true, toSpot: true };

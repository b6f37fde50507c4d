// `simulate --admission server`.
import type { FileObject } from '../../cluster/dumps/documents.ts';
import { ApiClient } from '../../cluster/kube/api-client.ts';
import { DryRuns } from '../api-server/dry-run/dry-runs.ts';
import { objectsToApply } from '../manifests/apply.ts';
import { isMadeAnew } from '../manifests/hook-phases.ts';
import type { OpenedCluster } from '../opening/open.ts';
import type { Scenario } from './simulate.ts';

/** Runs `simulateWith` until the API server has been asked about every pod that it makes. */
export async function withServerAdmission<T>(
  api: ApiClient,
  { namespace, snapshot }: OpenedCluster,
  { manifests = [], additional = false }: Scenario,
  simulateWith: (dryRuns: DryRuns) => T,
): Promise<T> {
  const dryRuns = new DryRuns(api);
  const { kinds } = snapshot.cluster.workloads;
  const isNew = (object: FileObject): boolean => {
    const type = kinds.findWithPods(object);
    return type !== undefined && (additional || isMadeAnew(object, type));
  };
  await dryRuns.askAboutObjects(objectsToApply(manifests, namespace, kinds), namespace, isNew);
  for (;;) {
    const result = simulateWith(dryRuns);
    if (!(await dryRuns.askAboutPods())) return result;
  }
}

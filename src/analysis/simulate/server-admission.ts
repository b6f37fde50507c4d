// `simulate --admission server`.
import { ApiClient } from '../../cluster/kube/api-client.ts';
import { managersOf } from '../../cluster/workloads/stored-workload.ts';
import { Field, type JsonObject } from '../../util/field.ts';
import { DryRuns } from '../api-server/dry-run/dry-runs.ts';
import { planApply } from '../manifests/apply-plan.ts';
import type { OpenedCluster } from '../opening/open.ts';
import type { Scenario } from './simulate.ts';

/** Runs `simulateWith` until the API server has been asked about every pod that it makes. */
export async function withServerAdmission<T>(
  api: ApiClient,
  { namespace, snapshot }: OpenedCluster,
  scenario: Scenario,
  simulateWith: (dryRuns: DryRuns) => T,
): Promise<T> {
  const dryRuns = new DryRuns(api);
  const { kinds } = snapshot.cluster.workloads;
  const { applier, objects } = planApply(scenario.manifests ?? [], namespace, snapshot, scenario);
  const requests = objects.map((planned) => {
    const { object } = planned;
    const type = kinds.findWithPods(object);
    return {
      object,
      isNew: planned.isMadeAnew || (type !== undefined && scenario.additional === true),
      mergeOf: (live: JsonObject) =>
        object.read((field) => applier.mergeOf(field, Field.root(managersOf(Field.root(live))))),
    };
  });
  await dryRuns.askAboutObjects(requests, namespace);
  for (;;) {
    const result = simulateWith(dryRuns);
    if (!(await dryRuns.askAboutPods())) return result;
  }
}

import { ApiServer } from '../../src/analysis/api-server/api-server.ts';
import { wantsDaemon } from '../../src/analysis/api-server/pod-factory.ts';
import { applyManifests } from '../../src/analysis/manifests/apply.ts';
import type { Manifests } from '../../src/analysis/manifests/files.ts';
import { type Pod, pinnedTo } from '../../src/cluster/model/pods/pod.ts';
import type { Snapshot } from '../../src/cluster/snapshot/snapshot.ts';
import type { Field } from '../../src/util/field.ts';
import { times } from './objects.ts';

/** Every pod that the manifests' controllers would make in an empty cluster. */
export function podsFor(manifests: Manifests, snapshot: Snapshot): { pod: Pod; json: Field }[] {
  const api = new ApiServer(snapshot, () => undefined);
  return applyManifests(manifests, api, 'default').workloads.flatMap(
    ({ podSet: { kind, name, replicas = 1 }, factory }) => {
      const made = times(replicas, (index) => factory().preview(kind === 'Pod' ? name : `${name}-${index}`, index));
      if (kind !== 'DaemonSet') return made;
      return made.flatMap(({ pod, json }) =>
        snapshot.cluster.nodes
          .all()
          .flatMap((node) => (wantsDaemon(pod, node.object) ? { pod: pinnedTo(pod, node.name), json } : [])),
      );
    },
  );
}

// What a kubelet refuses of a pod on any node, although the API server takes it.
import { Cluster } from '../../cluster/cache/cluster.ts';
import { keyOf } from '../../cluster/model/meta.ts';
import { Field } from '../../util/field.ts';
import { containersOf } from '../api-server/admission/defaults.ts';

function rootProblem(container: Field, spec: Field): string | undefined {
  const setting = (key: string): unknown =>
    container.at('securityContext').at(key).value ?? spec.at('securityContext').at(key).value;
  return setting('runAsNonRoot') === true && setting('runAsUser') === 0
    ? `container ${container.at('name').text()} has runAsNonRoot and runAsUser: 0`
    : undefined;
}

/** A Block claim goes under volumeDevices, and any other under volumeMounts. */
function volumeModeProblem(container: Field, spec: Field, namespace: string, { stores }: Cluster): string | undefined {
  for (const volume of spec.at('volumes').items()) {
    const claim = stores.PersistentVolumeClaim.get(
      keyOf(namespace, volume.at('persistentVolumeClaim').at('claimName').text()),
    );
    const wrong = claim?.volumeMode === 'Block' ? 'volumeMounts' : 'volumeDevices';
    if (
      claim &&
      container
        .at(wrong)
        .items()
        .some((use) => use.at('name').value === volume.at('name').value)
    )
      return `the claim ${claim.name} has the volumeMode ${claim.volumeMode}, so it cannot be under ${wrong}`;
  }
  return undefined;
}

export function kubeletProblemOf(spec: Field, namespace: string, cluster: Cluster): string | undefined {
  return containersOf(spec)
    .map((container) => rootProblem(container, spec) ?? volumeModeProblem(container, spec, namespace, cluster))
    .find(Boolean);
}

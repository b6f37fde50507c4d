// What the API server requires of a container, across its fields and those of its pod.
import { isSidecar } from '../../../cluster/model/pods/pod-resources.ts';
import { formatMilli } from '../../../cluster/model/resources/quantity.ts';
import { isBasicResource, isExtendedResource, readMilliList } from '../../../cluster/model/resources/resources.ts';
import { Field } from '../../../util/field.ts';
import { didYouMean } from '../../../util/spelling.ts';
import { quote, words } from '../../../util/text.ts';
import { requireWithin } from './names.ts';

const PROBES = words('livenessProbe readinessProbe startupProbe');

function validateResources(resources: Field): void {
  const [requests, limits] = [readMilliList(resources.at('requests')), readMilliList(resources.at('limits'))];
  for (const [name, amount] of new Map([...limits, ...requests])) {
    const field = resources.at(requests.has(name) ? 'requests' : 'limits').at(name);
    const isHugePages = name.startsWith('hugepages-');
    const limit = limits.get(name);
    if (!name.includes('/') && !isBasicResource(name) && !isHugePages)
      field.fail(`is no resource of a container${didYouMean(name, ['cpu', 'memory', 'ephemeral-storage'])}`);
    if (isExtendedResource(name) && amount % 1000 !== 0) field.fail('must be a whole number');
    if ((isExtendedResource(name) || isHugePages) && limit !== amount) field.fail('needs a limit of the same amount');
    if (amount > (limit ?? Infinity)) field.fail(`is above its limit of ${formatMilli(name, limit ?? 0)}`);
  }
}

function validatePort(port: Field): void {
  if (![0, port.at('containerPort').integer()].includes(port.at('hostPort').integer()))
    port.at('hostPort').fail('must equal containerPort, as the pod has hostNetwork');
}

function validateVolumeUse(container: Field, spec: Field, volumes: ReadonlySet<string>): void {
  const [mounts, devices] = [container.at('volumeMounts').items(), container.at('volumeDevices').items()];
  for (const use of [...mounts, ...devices]) {
    const name = use.at('name').required().text();
    if (!volumes.has(name)) use.at('name').fail(`there is no volume ${quote(name)}${didYouMean(name, volumes)}`);
    if (
      use.at('mountPropagation').value === 'Bidirectional' &&
      !container.at('securityContext').at('privileged').flag()
    )
      use.at('mountPropagation').fail('can be Bidirectional only in a privileged container');
  }
  for (const device of devices) {
    const volume = spec
      .at('volumes')
      .items()
      .find((each) => each.at('name').value === device.at('name').value);
    if (volume && !volume.at('persistentVolumeClaim').present && !volume.at('ephemeral').present)
      device.at('name').fail('must name a claim');
  }
}

/** `volumes` are the names of the pod's. */
export function validateContainer(container: Field, spec: Field, volumes: ReadonlySet<string>, isInit: boolean): void {
  const security = container.at('securityContext');
  validateResources(container.at('resources'));
  if (spec.at('hostNetwork').flag()) container.at('ports').items().forEach(validatePort);
  validateVolumeUse(container, spec, volumes);
  for (const hook of ['postStart', 'preStop'])
    requireWithin(
      container.at('lifecycle').at(hook).at('sleep').at('seconds'),
      0,
      Math.max(0, spec.at('terminationGracePeriodSeconds').integer(30)),
    );
  for (const key of [...PROBES, 'lifecycle'].filter((each) => container.at(each).present)) {
    if (isInit && !isSidecar(container))
      container.at(key).fail('is not for an init container, unless that is a sidecar');
    if (key === 'readinessProbe' && container.at(key).at('terminationGracePeriodSeconds').present)
      container.at(key).at('terminationGracePeriodSeconds').fail('is not for a readiness probe');
    if (key !== 'readinessProbe') requireWithin(container.at(key).at('successThreshold'), 0, 1);
  }
  if (security.at('privileged').flag() && security.at('allowPrivilegeEscalation').value === false)
    security.at('allowPrivilegeEscalation').fail('cannot be false in a privileged container');
}

// What the API server requires of a pod's spec, across its fields.
import { fieldsOf } from '../../../cluster/model/field-coverage.ts';
import type { Features } from '../../../cluster/model/release.ts';
import { readMilliList } from '../../../cluster/model/resources/resources.ts';
import { groupBy } from '../../../util/collections.ts';
import { Field } from '../../../util/field.ts';
import { containerRequestsOf, containersOf } from '../admission/defaults.ts';
import { required } from './checks.ts';
import { validateContainer } from './container.ts';
import { requireDnsLabel, requireLabelKey, requireUnique } from './names.ts';

function validateHostPorts(spec: Field): void {
  const ports = spec
    .at('containers')
    .items()
    .flatMap((container) => container.at('ports').items());
  const onHost = ports.filter((port) => port.at('hostPort').integer() !== 0);
  for (const alike of groupBy(
    onHost,
    (port) => `${port.at('protocol').text('TCP')} ${port.at('hostIP').text()}`,
  ).values())
    requireUnique(alike, 'hostPort');
}

function validateToleration(toleration: Field, features: Features): void {
  if (['Gt', 'Lt'].includes(toleration.at('operator').text()) && !features.TaintTolerationComparisonOperators)
    toleration
      .at('operator')
      .fail('needs the feature gate TaintTolerationComparisonOperators; if that is on, give it in --feature-gates');
  const exists = toleration.at('operator').value === 'Exists';
  if (toleration.at('key').text() !== '') requireLabelKey(toleration.at('key'));
  else if (!exists) toleration.at('operator').fail('must be Exists, as there is no key');
  if (exists && toleration.at('value').text() !== '')
    toleration.at('value').fail('must be empty with the operator Exists');
  if (toleration.at('tolerationSeconds').present && toleration.at('effect').value !== 'NoExecute')
    toleration.at('effect').fail('must be NoExecute, as there is tolerationSeconds');
}

function validateSpread(constraints: readonly Field[]): void {
  for (const each of constraints) {
    if (each.at('whenUnsatisfiable').required().value !== 'DoNotSchedule' && each.at('minDomains').present)
      each.at('minDomains').fail('needs whenUnsatisfiable: DoNotSchedule');
  }
  for (const alike of groupBy(constraints, (each) => each.at('whenUnsatisfiable').value).values())
    requireUnique(alike, 'topologyKey');
}

function validateVolume(volume: Field): void {
  const [, second] = fieldsOf('Volume').filter((key) => key !== 'name' && volume.at(key).present);
  if (second !== undefined) volume.at(second).fail('is a second source of the volume');
}

function validatePodRequests(spec: Field): void {
  const requests = spec.at('resources').at('requests');
  if (!requests.present) return;
  const summed = containerRequestsOf(spec);
  for (const [name, milli] of readMilliList(requests))
    if (milli < (summed.get(name) ?? 0)) requests.at(name).fail('is less than the containers request together');
}

/** `claimNames` are those of a StatefulSet's claim templates, which its containers may mount too. */
export function validatePodSpec(spec: Field, claimNames: readonly string[], features: Features): void {
  const volumes = spec.at('volumes').items();
  volumes.forEach(validateVolume);
  requireUnique(volumes, 'name');
  const volumeNames = new Set([...claimNames, ...volumes.map((volume) => volume.at('name').text())]);
  for (const key of ['containers', 'initContainers'])
    for (const each of spec.at(key).items()) validateContainer(each, spec, volumeNames, key === 'initContainers');
  requireUnique(containersOf(spec), 'name');
  if (spec.at('ephemeralContainers').items().length > 0)
    spec.at('ephemeralContainers').fail('cannot be set on creation');

  validatePodRequests(spec);
  for (const toleration of spec.at('tolerations').items()) validateToleration(toleration, features);
  validateSpread(spec.at('topologySpreadConstraints').items());
  validateHostPorts(spec);
  if (spec.at('dnsPolicy').choice(['ClusterFirst', 'ClusterFirstWithHostNet', 'Default', 'None'], '') === 'None')
    required()(spec.at('dnsConfig').at('nameservers'));
  if (spec.at('nodeName').text() !== '' && spec.at('schedulingGates').items().length > 0)
    spec.at('nodeName').fail('cannot be set while the pod has scheduling gates');
}

export function validateHostNames(spec: Field): void {
  for (const key of ['hostname', 'subdomain']) if (spec.at(key).text() !== '') requireDnsLabel(spec.at(key));
}

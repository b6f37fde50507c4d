// What the API server requires of a pod's spec, in a Pod or in a template.
import { fieldsOf } from '../../../cluster/model/field-coverage.ts';
import { PREFERRED, REQUIRED } from '../../../cluster/model/pods/affinity.ts';
import { readMilliList } from '../../../cluster/model/resources/resources.ts';
import { groupBy } from '../../../util/collections.ts';
import { Field } from '../../../util/field.ts';
import { words } from '../../../util/text.ts';
import { containerRequestsOf, containersOf } from '../admission/defaults.ts';
import { validateContainer } from './container.ts';
import {
  requireDnsLabel,
  requireLabelKey,
  requireUnique,
  requireWithin,
  validateExpressions,
  validateLabels,
} from './names.ts';

function validateToleration(toleration: Field): void {
  const exists = toleration.at('operator').value === 'Exists';
  if (toleration.at('key').text() !== '') requireLabelKey(toleration.at('key'));
  else if (!exists) toleration.at('operator').fail('must be Exists, as there is no key');
  if (exists && toleration.at('value').text() !== '')
    toleration.at('value').fail('must be empty with the operator Exists');
  if (toleration.at('tolerationSeconds').present && toleration.at('effect').value !== 'NoExecute')
    toleration.at('effect').fail('must be NoExecute, as there is tolerationSeconds');
}

function validateAffinity(affinity: Field): void {
  const onNodes = affinity.at('nodeAffinity');
  const terms = onNodes.at(REQUIRED).at('nodeSelectorTerms');
  if (onNodes.at(REQUIRED).present && terms.items().length === 0) terms.fail('needs at least one term');
  for (const term of [...terms.items(), ...onNodes.at(PREFERRED).list((each) => each.at('preference'))])
    validateExpressions(term);

  const onPods = [affinity.at('podAffinity'), affinity.at('podAntiAffinity')];
  for (const each of [onNodes, ...onPods].flatMap((rules) => rules.at(PREFERRED).items()))
    requireWithin(each.at('weight').required(), 1, 100);
  for (const rules of onPods) {
    for (const term of [
      ...rules.at(REQUIRED).items(),
      ...rules.at(PREFERRED).list((each) => each.at('podAffinityTerm')),
    ]) {
      requireLabelKey(term.at('topologyKey'));
      validateExpressions(term.at('labelSelector'));
    }
  }
}

function validateSpread(constraints: readonly Field[]): void {
  for (const each of constraints) {
    requireWithin(each.at('maxSkew').required(), 1);
    requireWithin(each.at('minDomains'), 1);
    each.at('topologyKey').required();
    if (each.at('whenUnsatisfiable').required().value !== 'DoNotSchedule' && each.at('minDomains').present)
      each.at('minDomains').fail('needs whenUnsatisfiable: DoNotSchedule');
    validateExpressions(each.at('labelSelector'));
  }
  for (const alike of groupBy(constraints, (each) => each.at('whenUnsatisfiable').value).values())
    requireUnique(alike, 'topologyKey');
}

function validateVolume(volume: Field): void {
  requireDnsLabel(volume.at('name'));
  const [, second] = fieldsOf('Volume').filter((key) => key !== 'name' && volume.at(key).present);
  if (second !== undefined) volume.at(second).fail('is a second source of the volume');
  for (const [source, key] of Object.entries({ configMap: 'name', secret: 'secretName', hostPath: 'path' }))
    if (volume.at(source).present) volume.at(source).at(key).required();
}

function validatePodRequests(spec: Field): void {
  const requests = spec.at('resources').at('requests');
  if (!requests.present) return;
  const summed = containerRequestsOf(spec);
  for (const [name, milli] of readMilliList(requests))
    if (milli < (summed.get(name) ?? 0)) requests.at(name).fail('is less than the containers request together');
}

/** `claimNames` are those of a StatefulSet's claim templates, which its containers may mount too. */
export function validatePodSpec(spec: Field, claimNames: readonly string[]): void {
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
  validateLabels(spec.at('nodeSelector'));
  spec.at('tolerations').items().forEach(validateToleration);
  validateAffinity(spec.at('affinity'));
  validateSpread(spec.at('topologySpreadConstraints').items());
  requireWithin(spec.at('activeDeadlineSeconds'), 1);
  for (const key of words('runAsUser runAsGroup fsGroup')) requireWithin(spec.at('securityContext').at(key), 0);
  if (spec.at('dnsPolicy').choice(['ClusterFirst', 'ClusterFirstWithHostNet', 'Default', 'None'], '') === 'None')
    spec.at('dnsConfig').at('nameservers').required();
  if (spec.at('nodeName').text() !== '' && spec.at('schedulingGates').items().length > 0)
    spec.at('nodeName').fail('cannot be set while the pod has scheduling gates');
}

export function validateHostNames(spec: Field): void {
  for (const key of ['hostname', 'subdomain']) if (spec.at(key).text() !== '') requireDnsLabel(spec.at(key));
}

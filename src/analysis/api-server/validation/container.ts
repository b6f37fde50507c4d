// What the API server requires of a container.
import { isSidecar } from '../../../cluster/model/pods/pod-resources.ts';
import { formatMilli } from '../../../cluster/model/resources/quantity.ts';
import { isBasicResource, isExtendedResource, readMilliList } from '../../../cluster/model/resources/resources.ts';
import { Field } from '../../../util/field.ts';
import { didYouMean } from '../../../util/spelling.ts';
import { quote, words } from '../../../util/text.ts';
import { requireDnsLabel, requireUnique, requireWithin } from './names.ts';

const PROBES = words('livenessProbe readinessProbe startupProbe');
const PORT_NAME = /^(?=.*[a-z])(?!.*--)[a-z0-9](?:[-a-z0-9]{0,13}[a-z0-9])?$/;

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

function validatePort(port: Field, isOnHostNetwork: boolean): void {
  const [number, onHost, name] = [port.at('containerPort'), port.at('hostPort'), port.at('name').text()];
  requireWithin(number.required(), 1, 65_535);
  requireWithin(onHost, 0, 65_535);
  if (name !== '' && !PORT_NAME.test(name))
    port.at('name').fail(`${quote(name)} must be at most 15 lower-case letters, digits and inner dashes`);
  if (isOnHostNetwork && ![0, number.integer()].includes(onHost.integer()))
    onHost.fail('must equal containerPort, as the pod has hostNetwork');
}

function validateProbe(probe: Field, kind: string): void {
  const handlers = words('exec httpGet tcpSocket grpc').filter((key) => probe.at(key).present);
  if (handlers.length !== 1) probe.fail('needs exactly one of exec, httpGet, tcpSocket and grpc');
  for (const port of handlers.filter((key) => key !== 'exec').map((key) => probe.at(key).at('port').required())) {
    if (typeof port.value !== 'string') requireWithin(port, 1, 65_535);
    else if (!PORT_NAME.test(port.value)) port.fail("must be a port's name, or a number without quotes");
  }
  for (const key of words('initialDelaySeconds timeoutSeconds periodSeconds failureThreshold'))
    requireWithin(probe.at(key), 0);
  requireWithin(probe.at('successThreshold'), 0, kind === 'readinessProbe' ? undefined : 1);
}

function validateEnv(variable: Field): void {
  if (variable.at('name').required().text().includes('=')) variable.at('name').fail('must not have an equals sign');
  if (variable.at('value').text() !== '' && variable.at('valueFrom').present)
    variable.at('valueFrom').fail('cannot be given beside a value');
}

/** `volumes` are the names of the pod's. */
export function validateContainer(container: Field, spec: Field, volumes: ReadonlySet<string>, isInit: boolean): void {
  const security = container.at('securityContext');
  requireDnsLabel(container.at('name'));
  container.at('image').required().text();
  container.at('imagePullPolicy').choice(['Always', 'IfNotPresent', 'Never'], '');
  validateResources(container.at('resources'));
  for (const variable of container.at('env').items()) validateEnv(variable);
  for (const port of container.at('ports').items()) validatePort(port, spec.at('hostNetwork').flag());
  requireUnique(container.at('ports').items(), 'name');

  for (const mount of container.at('volumeMounts').items()) {
    const name = mount.at('name').required().text();
    if (!volumes.has(name)) mount.at('name').fail(`there is no volume ${quote(name)}${didYouMean(name, volumes)}`);
    mount.at('mountPath').required().text();
  }
  requireUnique(container.at('volumeMounts').items(), 'mountPath');

  for (const key of [...PROBES, 'lifecycle'].filter((each) => container.at(each).present)) {
    if (isInit && !isSidecar(container))
      container.at(key).fail('is not for an init container, unless that is a sidecar');
    if (key !== 'lifecycle') validateProbe(container.at(key), key);
  }
  if (security.at('privileged').flag() && security.at('allowPrivilegeEscalation').value === false)
    security.at('allowPrivilegeEscalation').fail('cannot be false in a privileged container');
  for (const key of ['runAsUser', 'runAsGroup']) requireWithin(security.at(key), 0);
}

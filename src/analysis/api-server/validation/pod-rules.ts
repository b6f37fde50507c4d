// What the API server requires of the parts of a pod, by the name of each part's definition in the API's schema.
import { parseMilli, readMilli } from '../../../cluster/model/resources/quantity.ts';
import { readMilliList } from '../../../cluster/model/resources/resources.ts';
import { Field } from '../../../util/field.ts';
import { plural, words } from '../../../util/text.ts';
import {
  address,
  all,
  dataKey,
  dnsLabel,
  each,
  exactlyOne,
  matching,
  nonEmpty,
  oneOf,
  port,
  portName,
  portNumber,
  positiveQuantity,
  protocol,
  qualifiedKey,
  required,
  subdomain,
  unique,
  within,
  fileMode,
  relativePath,
  type Check,
  type Rules,
} from './checks.ts';
import { requireLabelKey, requireLabelValue, requireUnique, validateLabels, validateMetadata } from './names.ts';

const id = within(0);
const envName = matching(/^[ -<>-~]+$/, 'printable ASCII without an equals sign');
const filePath = required(all(relativePath, matching(/^(?!\.\.)/, 'a path that does not start with ".."')));
const KEYED_FIELD = /^metadata\.(?:labels|annotations)\['[\w./-]+'\]$/;
const selectsField =
  (names: string): Check =>
  (reference) => {
    const path = reference.at('fieldPath').required();
    if (!KEYED_FIELD.test(path.text())) path.choice(words(names));
  };
const ENV_FIELDS = `metadata.name metadata.namespace metadata.uid spec.nodeName spec.serviceAccountName spec.host status.hostIP
  status.hostIPs status.podIP status.podIPs`;
const DIVISORS = words('1 1k 1M 1G 1T 1P 1E 1Ki 1Mi 1Gi 1Ti 1Pi 1Ei').map(parseMilli);
const HANDLERS = 'exec httpGet tcpSocket';
const resourceList: Check = (list) => {
  for (const name of readMilliList(list).keys()) requireLabelKey(list.at(name), name);
};
const profile = (path: Check): Rules => ({
  type: required(oneOf('RuntimeDefault Localhost Unconfined')),
  $: (field) => {
    const name = field.at('localhostProfile');
    if (field.at('type').value === 'Localhost') path(name.present ? name : name.required());
    else if (name.present) name.fail('needs the type Localhost');
  },
});
const withSelector =
  (...keys: string[]): Check =>
  (term) => {
    for (const key of keys)
      if (term.at(key).items().length > 0 && !term.at('labelSelector').present)
        term.at(key).fail('needs a labelSelector');
  };

function checkRequirement(requirement: Field): void {
  const [operator, { length }] = [requirement.at('operator').text(), requirement.at('values').texts()];
  if (operator.endsWith('In') ? length === 0 : length !== Number(operator === 'Gt' || operator === 'Lt'))
    requirement.at('values').fail(`the operator ${operator} cannot have ${plural(length, 'value')}`);
}

function checkMount(mount: Field): void {
  exactlyOne('subPath subPathExpr', 0)(mount);
  const isRecursive = mount.at('recursiveReadOnly').text('Disabled') !== 'Disabled';
  if (isRecursive && (!mount.at('readOnly').flag() || mount.at('mountPropagation').text('None') !== 'None'))
    mount.at('recursiveReadOnly').fail('needs readOnly, and no mountPropagation');
}

function checkDivisor(selector: Field): void {
  const [divisor, allowed] = [
    selector.at('divisor'),
    selector.at('resource').text().endsWith('.cpu') ? [1, 1000] : DIVISORS,
  ];
  if (![0, ...allowed].includes(readMilli(divisor)))
    divisor.fail('must be 1m or 1 for cpu, and otherwise 1, 1k, 1Ki or the like');
}

export const POD_RULES: Readonly<Record<string, Rules>> = {
  V1ObjectMeta: { finalizers: each(qualifiedKey) },
  V1LabelSelector: { matchLabels: validateLabels },
  V1LabelSelectorRequirement: {
    key: required(qualifiedKey),
    operator: required(oneOf('In NotIn Exists DoesNotExist')),
    values: each(requireLabelValue),
    $: checkRequirement,
  },
  V1NodeSelector: {
    nodeSelectorTerms: required((terms) =>
      terms
        .items()
        .flatMap((term) => term.at('matchExpressions').items())
        .forEach((one) => each(requireLabelValue)(one.at('values'))),
    ),
  },
  V1NodeSelectorRequirement: { key: required(qualifiedKey), $: checkRequirement },
  V1NodeSelectorTerm: {
    matchFields: each((one) =>
      one.at('values').items().length === 1
        ? each(subdomain)(one.at('values'))
        : one.at('values').fail('needs exactly one value'),
    ),
  },
  V1PreferredSchedulingTerm: { weight: required(within(1, 100)) },
  V1WeightedPodAffinityTerm: { weight: required(within(1, 100)), podAffinityTerm: required() },
  V1PodAffinityTerm: {
    topologyKey: required(qualifiedKey),
    namespaces: each(dnsLabel),
    matchLabelKeys: each(qualifiedKey),
    mismatchLabelKeys: each(qualifiedKey),
    $: withSelector('matchLabelKeys', 'mismatchLabelKeys'),
  },
  V1TopologySpreadConstraint: {
    maxSkew: required(within(1)),
    minDomains: within(1),
    topologyKey: required(),
    whenUnsatisfiable: required(),
    nodeAffinityPolicy: nonEmpty(oneOf('Honor Ignore')),
    nodeTaintsPolicy: nonEmpty(oneOf('Honor Ignore')),
    matchLabelKeys: each(qualifiedKey),
    $: withSelector('matchLabelKeys'),
  },
  V1Toleration: { value: requireLabelValue },
  V1PodSpec: {
    containers: required(),
    nodeSelector: validateLabels,
    activeDeadlineSeconds: within(1),
    restartPolicy: oneOf('Always OnFailure Never'),
    preemptionPolicy: nonEmpty(oneOf('PreemptLowerPriority Never')),
    runtimeClassName: nonEmpty(subdomain),
    serviceAccountName: subdomain,
    nodeName: subdomain,
    schedulingGates: unique('name'),
    $: (spec) => {
      if (spec.at('shareProcessNamespace').flag() && spec.at('hostPID').flag())
        spec.at('hostPID').fail('cannot be given beside shareProcessNamespace');
    },
  },
  V1PodOS: { name: required(oneOf('linux windows')) },
  V1PodSchedulingGate: { name: required(qualifiedKey) },
  V1PodReadinessGate: { conditionType: required(qualifiedKey) },
  V1HostAlias: { ip: required(address), hostnames: each(subdomain) },
  V1PodDNSConfig: {
    nameservers: all(each(address), (list) => list.items().length > 3 && list.fail('may have at most 3')),
    searches: each(matching(/^(?:\.|(?=.{1,254}$)[a-z0-9_][a-z0-9_.-]*)$/, 'a domain name')),
  },
  V1PodDNSConfigOption: { name: required() },
  V1PodSecurityContext: {
    runAsUser: id,
    runAsGroup: id,
    fsGroup: id,
    supplementalGroups: each(id),
    fsGroupChangePolicy: nonEmpty(oneOf('OnRootMismatch Always')),
    supplementalGroupsPolicy: nonEmpty(oneOf('Merge Strict')),
    sysctls: unique('name'),
  },
  V1Sysctl: {
    name: required(matching(/^(?=.{1,253}$)[a-z0-9][a-z0-9_-]*(?:[./][a-z0-9][a-z0-9_-]*)*$/, 'the name of a sysctl')),
  },
  V1SecurityContext: { runAsUser: id, runAsGroup: id, procMount: nonEmpty(oneOf('Default Unmasked')) },
  V1SeccompProfile: profile(relativePath),
  V1AppArmorProfile: profile(required()),
  V1Container: {
    name: required(dnsLabel),
    image: required(matching(/^\S(?:.*\S)?$/, 'an image without spaces around it')),
    imagePullPolicy: oneOf('Always IfNotPresent Never'),
    terminationMessagePolicy: oneOf('File FallbackToLogsOnError'),
    restartPolicy: nonEmpty(oneOf('Always OnFailure Never')),
    ports: unique('name'),
    volumeMounts: unique('mountPath'),
    volumeDevices: all(unique('name'), unique('devicePath')),
    resizePolicy: unique('resourceName'),
  },
  V1ResourceRequirements: { requests: resourceList, limits: resourceList },
  V1ContainerResizePolicy: {
    resourceName: required(oneOf('cpu memory')),
    restartPolicy: required(oneOf('NotRequired RestartContainer')),
  },
  V1ContainerPort: { name: portName, containerPort: required(portNumber), hostPort: within(0, 65_535), protocol },
  V1EnvVar: { name: required(envName), $: exactlyOne('value valueFrom', 0) },
  V1EnvVarSource: {
    fieldRef: selectsField(ENV_FIELDS),
    $: exactlyOne('fieldRef resourceFieldRef configMapKeyRef secretKeyRef fileKeyRef'),
  },
  V1EnvFromSource: { prefix: envName, $: exactlyOne('configMapRef secretRef') },
  V1ConfigMapEnvSource: { name: required(subdomain) },
  V1SecretEnvSource: { name: required(subdomain) },
  V1ConfigMapKeySelector: { name: required(subdomain), key: required(dataKey) },
  V1SecretKeySelector: { name: required(subdomain), key: required(dataKey) },
  V1ObjectFieldSelector: { apiVersion: oneOf('v1') },
  V1ResourceFieldSelector: {
    resource: required(
      matching(
        /^(?:limits|requests)\.(?:cpu|memory|ephemeral-storage|hugepages-.*)$/,
        'a request or limit, such as limits.cpu',
      ),
    ),
    $: checkDivisor,
  },
  V1VolumeMount: {
    mountPath: required(),
    subPath: relativePath,
    subPathExpr: relativePath,
    mountPropagation: nonEmpty(oneOf('None HostToContainer Bidirectional')),
    recursiveReadOnly: nonEmpty(oneOf('Disabled IfPossible Enabled')),
    $: checkMount,
  },
  V1VolumeDevice: {
    name: required(),
    devicePath: required(matching(/^(?!(?:.*\/)?\.\.(?:\/|$))/, 'a path without ".."')),
  },
  V1Probe: {
    ...Object.fromEntries(
      words('initialDelaySeconds timeoutSeconds periodSeconds failureThreshold successThreshold').map((key) => [
        key,
        within(0),
      ]),
    ),
    terminationGracePeriodSeconds: within(1, Infinity),
    $: exactlyOne(`${HANDLERS} grpc`),
  },
  V1LifecycleHandler: { $: exactlyOne(`${HANDLERS} sleep`) },
  V1ExecAction: { command: required() },
  V1HTTPGetAction: { port: required(port), scheme: oneOf('HTTP HTTPS') },
  V1HTTPHeader: { name: required(matching(/^[-A-Za-z0-9]+$/, 'letters, digits and dashes')) },
  V1TCPSocketAction: { port: required(port) },
  V1GRPCAction: { port: required(portNumber) },
  V1Volume: { name: required(dnsLabel) },
  V1ConfigMapVolumeSource: { name: required(), defaultMode: fileMode },
  V1SecretVolumeSource: { secretName: required(), defaultMode: fileMode },
  V1KeyToPath: { key: required(), path: filePath, mode: fileMode },
  V1EmptyDirVolumeSource: { sizeLimit: nonEmpty(readMilli) },
  V1HostPathVolumeSource: {
    path: required(matching(/^(?!(?:.*\/)?\.\.(?:\/|$))/, 'a path without ".."')),
    type: oneOf('DirectoryOrCreate Directory FileOrCreate File Socket CharDevice BlockDevice'),
  },
  V1NFSVolumeSource: { server: required(), path: required(matching(/^\//, 'an absolute path')) },
  V1CSIVolumeSource: {
    driver: required(matching(/^(?=.{1,63}$)[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?$/i, "a driver's name")),
    nodePublishSecretRef: (reference) => subdomain(reference.at('name')),
  },
  V1DownwardAPIVolumeSource: { defaultMode: fileMode },
  V1DownwardAPIVolumeFile: {
    path: filePath,
    mode: fileMode,
    fieldRef: selectsField('metadata.name metadata.namespace metadata.uid metadata.labels metadata.annotations'),
    resourceFieldRef: (reference) => void reference.at('containerName').required(),
    $: exactlyOne('fieldRef resourceFieldRef'),
  },
  V1ProjectedVolumeSource: {
    defaultMode: fileMode,
    sources: (sources) =>
      requireUnique(
        sources
          .items()
          .flatMap((source) =>
            words('configMap secret downwardAPI').flatMap((key) => source.at(key).at('items').items()),
          ),
        'path',
      ),
  },
  V1VolumeProjection: {
    $: exactlyOne('configMap secret downwardAPI serviceAccountToken clusterTrustBundle podCertificate', 0),
  },
  V1ConfigMapProjection: { name: required() },
  V1SecretProjection: { name: required() },
  V1ServiceAccountTokenProjection: { path: filePath, expirationSeconds: within(600, 2 ** 32) },
  V1EphemeralVolumeSource: { volumeClaimTemplate: required() },
  V1PersistentVolumeClaimTemplate: { metadata: validateMetadata, spec: required() },
  V1PersistentVolumeClaimSpec: {
    accessModes: required(each(oneOf('ReadWriteOnce ReadOnlyMany ReadWriteMany ReadWriteOncePod'))),
    volumeMode: nonEmpty(oneOf('Filesystem Block')),
    storageClassName: subdomain,
    $: (spec) => required(positiveQuantity)(spec.at('resources').at('requests').at('storage')),
  },
};

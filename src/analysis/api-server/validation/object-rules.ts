// What the API server requires of the other kinds that releases hold, by the name of each part's definition.
import { readBounds } from '../../../cluster/model/resources/limit-range.ts';
import { readMilliList } from '../../../cluster/model/resources/resources.ts';
import { dataKeysOf } from '../../../cluster/snapshot/prerequisites.ts';
import { groupBy, sumOf } from '../../../util/collections.ts';
import { Field } from '../../../util/field.ts';
import { quote, words } from '../../../util/text.ts';
import { containersOf } from '../admission/defaults.ts';
import {
  address,
  all,
  countOrPercent,
  dataKey,
  dnsLabel,
  each,
  exactlyOne,
  matching,
  network,
  nonEmpty,
  oneOf,
  pathSegment,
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
  type Check,
  type Rules,
} from './checks.ts';
import { requireLabelKey, requireUnique, requireWithin, validateLabels } from './names.ts';

const count = within(0);
const seconds = within(0, Infinity);
const host = matching(
  /^(?=.{1,253}$)(?![\d.]+$)(?:\*\.)?[a-z0-9](?:[-a-z0-9]*[a-z0-9])?(?:\.[a-z0-9](?:[-a-z0-9]*[a-z0-9])?)*$/,
  'a host name',
);
const serviceName = matching(
  /^[a-z](?:[-a-z0-9]{0,61}[a-z0-9])?$/,
  'at most 63 lower-case letters, digits and inner dashes, and start with a letter',
);
const withName = (check: Check): Check =>
  required((metadata) => metadata.at('generateName').present || required(check)(metadata.at('name')));
const dataKeys: Check = (data) =>
  Object.keys(data.object()).forEach((key) => dataKey(Field.root(key, 'manifest', data.at(key).path)));
const countOrShare: Check = (field) =>
  typeof field.value === 'string' && matching(/^\d+%$/, 'a percentage, or a number without quotes')(field);
const retention = oneOf('Retain Delete');
const METRIC_SOURCES = words('resource containerResource pods object external');
const QUOTA_SCOPES =
  'Terminating NotTerminating BestEffort NotBestEffort PriorityClass CrossNamespacePodAffinity VolumeAttributesClass';
const KEYS_OF_SECRETS = new Map([
  ['kubernetes.io/tls', ['tls.crt', 'tls.key']],
  ['kubernetes.io/dockerconfigjson', ['.dockerconfigjson']],
  ['kubernetes.io/ssh-auth', ['ssh-privatekey']],
]);

function checkTimeZone(zone: Field): void {
  try {
    Intl.DateTimeFormat(undefined, { timeZone: zone.text() });
  } catch {
    zone.fail(`${quote(zone.text())} is no time zone`);
  }
}

function checkSecret(secret: Field): void {
  const missing = KEYS_OF_SECRETS.get(secret.at('type').text())?.find((key) => !dataKeysOf(secret).includes(key));
  if (missing !== undefined) secret.at('type').fail(`needs the key ${missing}`);
}

function checkService(spec: Field): void {
  const [type, ports] = [spec.at('type').text('ClusterIP'), spec.at('ports').items()];
  const isHeadless = spec.at('clusterIP').value === 'None';
  const hasNodePorts = type === 'NodePort' || type === 'LoadBalancer';
  if (type === 'ExternalName')
    matching(/^(?=.{1,254}$)[a-z0-9][a-z0-9.-]*$/, 'a host name')(spec.at('externalName').required());
  else if (spec.at('externalName').present && !isHeadless) required()(spec.at('ports'));
  if (isHeadless && hasNodePorts) spec.at('clusterIP').fail(`cannot be None with the type ${type}`);
  if (spec.at('clusterIP').text('None') !== 'None') address(spec.at('clusterIP'));
  if (type !== 'LoadBalancer' && spec.at('loadBalancerSourceRanges').items().length > 0)
    spec.at('loadBalancerSourceRanges').fail('needs the type LoadBalancer');
  if (!hasNodePorts && spec.at('externalIPs').items().length === 0 && spec.at('externalTrafficPolicy').text() !== '')
    spec.at('externalTrafficPolicy').fail('needs the type NodePort or LoadBalancer');
  for (const one of ports) {
    if (ports.length > 1) one.at('name').required();
    if (!hasNodePorts && one.at('nodePort').integer() !== 0)
      one.at('nodePort').fail(`cannot be given with the type ${type}`);
  }
  for (const alike of groupBy(ports, (one) => one.at('protocol').text('TCP')).values()) requireUnique(alike, 'port');
}

function checkMetric(metric: Field): void {
  const source = metric
    .at('type')
    .text()
    .replace(/^./, (letter) => letter.toLowerCase());
  metric.at(source).required();
  exactlyOne(METRIC_SOURCES.join(' '))(metric);
}

function checkBounds(item: Field): void {
  const order = words('min defaultRequest default max').map((key) => ({ key, amounts: readBounds(item.at(key)) }));
  for (const [index, { key, amounts }] of order.entries())
    for (const [name, amount] of amounts) {
      requireLabelKey(item.at(key).at(name), name);
      const above = order.slice(index + 1).find((later) => amount > (later.amounts.get(name) ?? Infinity));
      if (above) item.at(key).at(name).fail(`is above the ${above.key}`);
    }
}

function checkIndexes(spec: Field): void {
  const completions = spec.at('completions').integer(Infinity);
  if (spec.at('maxFailedIndexes').present) spec.at('backoffLimitPerIndex').required();
  requireWithin(spec.at('maxFailedIndexes'), 0, completions);
  if (spec.at('completionMode').value === 'Indexed') requireWithin(spec.at('parallelism'), 0, 100_000);
  else if (spec.at('successPolicy').present) spec.at('successPolicy').fail('needs completionMode: Indexed');
  if (spec.at('podFailurePolicy').present) spec.at('podReplacementPolicy').choice(['Failed'], '');
  for (const rule of spec.at('successPolicy').at('rules').items()) {
    const ranges = rule.at('succeededIndexes').optional((text) =>
      text
        .text()
        .split(',')
        .map((range) => range.split('-').map(Number)),
    );
    if (ranges?.flat().some((index) => !(index < completions)))
      rule.at('succeededIndexes').fail('must be indexes below completions, such as 0,2-4');
    requireWithin(
      rule.at('succeededCount'),
      0,
      ranges ? sumOf(ranges, ([from = 0, to = from]) => to - from + 1) : completions,
    );
  }
  const containers = containersOf(spec.at('template').at('spec')).map((container) => container.at('name').text());
  for (const rule of spec.at('podFailurePolicy').at('rules').items())
    nonEmpty((name) => void name.choice(containers))(rule.at('onExitCodes').at('containerName'));
}

function checkRange(spec: Field): void {
  const isScaledFromOutside = spec
    .at('metrics')
    .items()
    .some((metric) => metric.at('object').present || metric.at('external').present);
  requireWithin(spec.at('minReplicas'), isScaledFromOutside ? 0 : 1);
  requireWithin(spec.at('maxReplicas').required(), Math.max(1, spec.at('minReplicas').integer()));
}

function checkSubject(subject: Field): void {
  const isAccount = subject.at('kind').value === 'ServiceAccount';
  if (isAccount) subdomain(subject.at('name'));
  if (!['', isAccount ? '' : 'rbac.authorization.k8s.io'].includes(subject.at('apiGroup').text()))
    subject.at('apiGroup').fail('is not the group of that kind');
}

export const OBJECT_RULES: Readonly<Record<string, Rules>> = {
  ...Object.fromEntries(
    words(`V1ServiceAccount V1PersistentVolume V1NetworkPolicy`).map((name) => [
      name,
      { metadata: withName(subdomain) },
    ]),
  ),
  V1Namespace: { metadata: withName(dnsLabel) },
  V1PersistentVolumeClaim: { metadata: withName(subdomain), spec: required() },
  V1RollingUpdateDeployment: { maxSurge: nonEmpty(countOrShare), maxUnavailable: nonEmpty(countOrShare) },
  V1RollingUpdateDaemonSet: { maxSurge: nonEmpty(countOrShare), maxUnavailable: nonEmpty(countOrShare) },
  V1StatefulSetSpec: { serviceName: dnsLabel },
  V1StatefulSetPersistentVolumeClaimRetentionPolicy: { whenDeleted: retention, whenScaled: retention },
  V1JobSpec: {
    activeDeadlineSeconds: seconds,
    backoffLimitPerIndex: count,
    completionMode: nonEmpty(oneOf('NonIndexed Indexed')),
    podReplacementPolicy: nonEmpty(oneOf('Failed TerminatingOrFailed')),
    $: checkIndexes,
  },
  V1SuccessPolicy: {
    rules: required(each((rule) => rule.at('succeededCount').present || rule.at('succeededIndexes').required())),
  },
  V1PodFailurePolicyRule: {
    action: required(oneOf('FailJob FailIndex Ignore Count')),
    $: (rule) =>
      rule.at('onExitCodes').present === rule.at('onPodConditions').items().length > 0 &&
      rule.fail('needs exactly one of onExitCodes, onPodConditions'),
  },
  V1PodFailurePolicyOnExitCodesRequirement: {
    operator: required(oneOf('In NotIn')),
    values: required(unique()),
    $: (codes) =>
      codes.at('operator').value === 'In' &&
      each((code) => code.value === 0 && code.fail('must not be 0'))(codes.at('values')),
  },
  V1PodFailurePolicyOnPodConditionsPattern: { type: required(qualifiedKey), status: oneOf('True False Unknown') },
  V1CronJobSpec: {
    timeZone: nonEmpty(checkTimeZone),
    concurrencyPolicy: oneOf('Allow Forbid Replace'),
    startingDeadlineSeconds: seconds,
    successfulJobsHistoryLimit: count,
    failedJobsHistoryLimit: count,
  },
  V1Service: { metadata: withName(serviceName) },
  V1ServiceSpec: {
    type: oneOf('ClusterIP NodePort LoadBalancer ExternalName'),
    selector: validateLabels,
    ports: unique('name'),
    sessionAffinity: oneOf('None ClientIP'),
    externalTrafficPolicy: oneOf('Cluster Local'),
    internalTrafficPolicy: nonEmpty(oneOf('Cluster Local')),
    ipFamilyPolicy: nonEmpty(oneOf('SingleStack PreferDualStack RequireDualStack')),
    ipFamilies: all(each(oneOf('IPv4 IPv6')), unique()),
    trafficDistribution: nonEmpty(oneOf('PreferClose PreferSameZone PreferSameNode')),
    externalIPs: each(address),
    loadBalancerSourceRanges: each(network),
    $: (spec) => {
      checkService(spec);
      if (spec.at('sessionAffinity').value === 'ClientIP')
        requireWithin(spec.at('sessionAffinityConfig').at('clientIP').at('timeoutSeconds'), 1, 86_400);
    },
  },
  V1ServicePort: {
    name: dnsLabel,
    port: required(portNumber),
    targetPort: (target) => target.value === 0 || port(target),
    nodePort: within(0, 65_535),
    protocol,
    appProtocol: nonEmpty(qualifiedKey),
  },
  V1ConfigMap: { metadata: withName(subdomain), data: dataKeys, binaryData: dataKeys },
  V1Secret: { metadata: withName(subdomain), data: dataKeys, stringData: dataKeys },
  V1PodDisruptionBudget: { metadata: withName(pathSegment) },
  V1PodDisruptionBudgetSpec: {
    minAvailable: nonEmpty(countOrPercent),
    maxUnavailable: nonEmpty(countOrPercent),
    unhealthyPodEvictionPolicy: nonEmpty(oneOf('IfHealthyBudget AlwaysAllow')),
    $: exactlyOne('minAvailable maxUnavailable', 0),
  },
  V1HorizontalPodAutoscalerSpec: { $: checkRange },
  V2HorizontalPodAutoscaler: { metadata: withName(subdomain), spec: required() },
  V2HorizontalPodAutoscalerSpec: {
    scaleTargetRef: required(
      (target) =>
        target.at('kind').value === 'ReplicationController' ||
        required(matching(/\//, 'a group and a version'))(target.at('apiVersion')),
    ),
    $: checkRange,
  },
  V2CrossVersionObjectReference: { kind: required(pathSegment), name: required(pathSegment) },
  V2MetricSpec: { type: required(oneOf('Resource ContainerResource Pods Object External')), $: checkMetric },
  V2ResourceMetricSource: { name: required(), target: required(exactlyOne('averageUtilization averageValue')) },
  V2PodsMetricSource: { metric: required(), target: required((target) => void target.at('averageValue').required()) },
  V2MetricIdentifier: { name: required(pathSegment) },
  V2MetricTarget: {
    type: required(oneOf('Utilization Value AverageValue')),
    value: nonEmpty(positiveQuantity),
    averageValue: nonEmpty(positiveQuantity),
    averageUtilization: within(1),
  },
  V2HPAScalingRules: {
    stabilizationWindowSeconds: within(0, 3600),
    selectPolicy: nonEmpty(oneOf('Max Min Disabled')),
    policies: (policies) => required()(policies),
  },
  V2HPAScalingPolicy: {
    type: required(oneOf('Pods Percent')),
    value: required(within(1)),
    periodSeconds: required(within(1, 1800)),
  },
  V1Ingress: { metadata: withName(subdomain), spec: required() },
  V1IngressSpec: {
    ingressClassName: nonEmpty(subdomain),
    $: (spec) => spec.at('defaultBackend').present || required()(spec.at('rules')),
  },
  V1IngressTLS: { hosts: each(host), secretName: subdomain },
  V1IngressRule: { host },
  V1HTTPIngressRuleValue: { paths: required() },
  V1HTTPIngressPath: {
    pathType: required(oneOf('Prefix Exact ImplementationSpecific')),
    path: matching(/^\//, 'an absolute path'),
    backend: required(),
    $: (path) => path.at('pathType').value === 'ImplementationSpecific' || path.at('path').required(),
  },
  V1IngressBackend: { $: exactlyOne('service resource') },
  V1IngressServiceBackend: { name: required(serviceName), port: required(exactlyOne('name number')) },
  V1ServiceBackendPort: { name: portName, number: portNumber },
  V1NetworkPolicySpec: {
    policyTypes: all(
      each(oneOf('Ingress Egress')),
      (types) => types.items().length > 2 && types.fail('may have at most 2'),
    ),
  },
  V1NetworkPolicyPort: {
    port: nonEmpty(port),
    protocol: nonEmpty(protocol),
    $: (one) =>
      one.at('endPort').present && requireWithin(one.at('endPort'), one.at('port').required().integer(), 65_535),
  },
  V1NetworkPolicyPeer: {
    $: (peer) =>
      peer.at('podSelector').present
        ? exactlyOne('podSelector ipBlock')(peer)
        : exactlyOne('namespaceSelector ipBlock')(peer),
  },
  V1IPBlock: { cidr: required(network), except: each(network) },
  V1Role: { metadata: withName(pathSegment) },
  V1ClusterRole: { metadata: withName(pathSegment) },
  V1PolicyRule: {
    verbs: required(),
    $: (rule) =>
      rule.at('nonResourceURLs').items().length > 0 ||
      ['apiGroups', 'resources'].forEach((key) => required()(rule.at(key))),
  },
  V1RoleBinding: { metadata: withName(pathSegment), roleRef: required() },
  V1ClusterRoleBinding: {
    metadata: withName(pathSegment),
    roleRef: required((role) => oneOf('ClusterRole')(role.at('kind'))),
    subjects: each((subject) => subject.at('kind').value === 'ServiceAccount' && subject.at('namespace').required()),
  },
  V1RoleRef: {
    apiGroup: oneOf('rbac.authorization.k8s.io'),
    kind: required(oneOf('Role ClusterRole')),
    name: required(pathSegment),
  },
  RbacV1Subject: { kind: required(oneOf('ServiceAccount User Group')), name: required(), $: checkSubject },
  V1LimitRange: { metadata: withName(subdomain) },
  V1LimitRangeSpec: { limits: unique('type') },
  V1LimitRangeItem: {
    type: required((type) =>
      type.text().includes('/') ? qualifiedKey(type) : oneOf('Container Pod PersistentVolumeClaim')(type),
    ),
    $: checkBounds,
  },
  V1ResourceQuota: { metadata: withName(subdomain) },
  V1ResourceQuotaSpec: {
    hard: (hard) => readMilliList(hard).forEach((_, name) => requireLabelKey(hard.at(name), name)),
    scopes: each(oneOf(QUOTA_SCOPES)),
  },
  V1ScopedResourceSelectorRequirement: {
    scopeName: required(oneOf(QUOTA_SCOPES)),
    $: (requirement) => requirement.at('operator').text().endsWith('In') && required()(requirement.at('values')),
  },
  V1PriorityClass: {
    metadata: withName(subdomain),
    preemptionPolicy: nonEmpty(oneOf('PreemptLowerPriority Never')),
    $: (one) =>
      one.at('metadata').at('name').text().startsWith('system-') || requireWithin(one.at('value'), -(2 ** 31), 1e9),
  },
  V1StorageClass: {
    metadata: withName(subdomain),
    provisioner: required((name) => requireLabelKey(name, name.text().toLowerCase())),
    reclaimPolicy: retention,
    volumeBindingMode: nonEmpty(oneOf('Immediate WaitForFirstConsumer')),
  },
};

/** For an object that is known to be new. One that exists keeps these fields if the manifest leaves them out. */
export const NEW_OBJECT_RULES: Readonly<Record<string, Rules>> = {
  V1Secret: { $: checkSecret },
  V1Service: {
    spec: required(
      (spec) =>
        spec.at('type').value === 'ExternalName' ||
        spec.at('clusterIP').value === 'None' ||
        required()(spec.at('ports')),
    ),
  },
};

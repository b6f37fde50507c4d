// The kinds of operators that build their pods from fields. Each entry follows the source of its operator.
import { words } from '../../../util/text.ts';
import type { KindEntry, PodSetEntry } from '../kind-entry.ts';

/** Fields of a pod's spec that an object has under the same names. */
function passedOn(under: string, names: string): Record<string, string> {
  return Object.fromEntries(words(names).map((name) => [name, `${under}.${name}`]));
}

const RELOADER = "{'requests': {'cpu': '10m', 'memory': '50Mi'}, 'limits': {'cpu': '10m', 'memory': '50Mi'}}";
const STORAGE = 'spec.storage.volumeClaimTemplate';

/** `main` is the first container, and `more` are those that come after the reloader. */
function monitoring(kind: string, shortName: string, podSet: PodSetEntry, main: unknown, ...more: string[]): KindEntry {
  const name = kind.toLowerCase();
  const isOwn = `each.name in ['${name}', 'config-reloader', 'init-config-reloader', 'thanos-sidecar']`;
  return {
    group: 'monitoring.coreos.com',
    kind,
    shortName,
    like: 'StatefulSet',
    unsupported: {
      "resources that are merged into the operator's own containers": `(spec.?containers.orValue([]) +
        spec.?initContainers.orValue([])).exists(each, ${isOwn} && has(each.resources))`,
      'its ephemeral storage': 'spec.storage.ephemeral',
      "its claims' selector": `${STORAGE}.spec.selector`,
      'its additionalLabelSelectors': 'spec.topologySpreadConstraints.exists(each, has(each.additionalLabelSelectors))',
      'its shardingStrategy': 'spec.shardingStrategy',
    },
    podSets: [
      {
        count: 'spec.?replicas.orValue(1)',
        claims: [
          {
            name: `${STORAGE}.?metadata.name.orValue('${name}-' + metadata.name + '-db')`,
            size: `has(spec.storage.emptyDir) ? '' : ${STORAGE}.spec.resources.requests.storage`,
            storageClass: `${STORAGE}.spec.storageClassName`,
            accessModes: `${STORAGE}.spec.accessModes`,
          },
        ],
        ...podSet,
        labels: { 'app.kubernetes.io/name': `'${name}'`, [name]: 'metadata.name', ...podSet.labels },
        pod: {
          metadata: {
            labels: ['spec.podMetadata.labels', { 'app.kubernetes.io/instance': 'metadata.name' }],
            annotations: 'spec.podMetadata.annotations',
          },
          spec: {
            ...passedOn(
              'spec',
              `nodeSelector affinity tolerations topologySpreadConstraints priorityClassName schedulerName
                serviceAccountName hostNetwork`,
            ),
            securityContext: 'spec.?securityContext.orValue({})',
            initContainers: [
              { name: "'init-config-reloader'", resources: RELOADER },
              `spec.initContainers.filter(each, !(${isOwn}))`,
            ],
            containers: [
              main,
              { name: "'config-reloader'", resources: RELOADER },
              ...more,
              `spec.containers.filter(each, !(${isOwn}))`,
            ],
            volumes: [
              'spec.volumes',
              "spec.?storage.volumeClaimTemplate.hasValue() && !has(spec.storage.emptyDir) ? [] : [{'name': 'db', 'emptyDir': {}}]",
            ],
          },
        },
      },
    ],
  };
}

const PROMETHEUS = monitoring(
  'Prometheus',
  'prom',
  {
    each: 'range([spec.?shards.orValue(1), 1].max())',
    name: "'shard-' + key",
    podPrefix: "'prometheus-' + metadata.name + (item == 0 ? '' : '-shard-' + key)",
    labels: { 'operator.prometheus.io/shard': 'key' },
  },
  { name: "'prometheus'", image: 'spec.?image.orValue(spec.?version.orValue(""))', resources: 'spec.resources' },
  "has(spec.thanos) ? [{'name': 'thanos-sidecar', 'resources': spec.thanos.?resources.orValue({})}] : []",
);

const ALERTMANAGER = monitoring(
  'Alertmanager',
  'am',
  { podPrefix: "'alertmanager-' + metadata.name" },
  {
    name: "'alertmanager'",
    image: 'spec.?image.orValue(spec.?version.orValue(""))',
    resources: {
      requests: [{ memory: "'200Mi'" }, 'spec.resources.requests'],
      limits: 'spec.resources.limits',
    },
  },
);

const [REQUIRED, PREFERRED] = ['required', 'preferred'].map((each) => `${each}DuringSchedulingIgnoredDuringExecution`);
const APART = `{'topologyKey': spec.?affinity.topologyKey.orValue('kubernetes.io/hostname'), 'labelSelector': {'matchExpressions': [
  {'key': 'cnpg.io/cluster', 'operator': 'In', 'values': [metadata.name]},
  {'key': 'cnpg.io/podRole', 'operator': 'In', 'values': ['instance']}]}}`;

function keptApart(isRequired: boolean, term: string): string {
  return `spec.?affinity.enablePodAntiAffinity.orValue(true) &&
    (spec.?affinity.podAntiAffinityType.orValue('') == 'required') == ${isRequired} ? [${term}] : []`;
}

function postgresClaim(name: string, suffix: string, storage: string): string {
  return `{'name': ${name}, 'claimName': '$(pod)' + ${suffix},
    'size': has(${storage}.size) ? ${storage}.size : ${storage}.pvcTemplate.resources.requests.storage,
    'storageClass': ${storage}.?storageClass.orValue(${storage}.?pvcTemplate.storageClassName.orValue(''))}`;
}

const POSTGRES: KindEntry = {
  group: 'postgresql.cnpg.io',
  kind: 'Cluster',
  like: 'StatefulSet',
  movable: false,
  suspended: "metadata.annotations['cnpg.io/hibernation'] == 'on'",
  unsupported: {
    'what its plugins add to its pods': 'spec.plugins',
    'its podPatch': "metadata.annotations['cnpg.io/podPatch']",
    'its ephemeralVolumeSource': 'spec.ephemeralVolumeSource',
  },
  podSets: [
    {
      count: 'spec.?instances.orValue(1)',
      firstIndex: '1',
      labels: { 'cnpg.io/cluster': 'metadata.name', 'cnpg.io/podRole': "'instance'" },
      claims: [
        postgresClaim("'pgdata'", "''", 'spec.storage'),
        postgresClaim("'pg-wal'", "'-wal'", 'spec.walStorage'),
        `spec.tablespaces.map(each, ${postgresClaim("'tbs-' + each.name.split('_').join('-')", "'-tbs-' + each.name.split('_').join('-')", 'each.storage')})`,
      ],
      pod: {
        metadata: { labels: 'spec.inheritedMetadata.labels', annotations: 'spec.inheritedMetadata.annotations' },
        spec: {
          ...passedOn('spec', 'topologySpreadConstraints priorityClassName schedulerName serviceAccountName'),
          ...passedOn('spec.affinity', 'nodeSelector tolerations'),
          affinity: {
            nodeAffinity: 'spec.affinity.nodeAffinity',
            podAffinity: 'spec.affinity.additionalPodAffinity',
            podAntiAffinity: {
              [`${REQUIRED}`]: [keptApart(true, APART), `spec.affinity.additionalPodAntiAffinity.${REQUIRED}`],
              [`${PREFERRED}`]: [
                keptApart(false, `{'weight': 100, 'podAffinityTerm': ${APART}}`),
                `spec.affinity.additionalPodAntiAffinity.${PREFERRED}`,
              ],
            },
          },
          containers: [{ name: "'postgres'", image: 'spec.imageName', resources: 'spec.resources' }],
        },
      },
    },
  ],
};

function kafkaClaim(name: string, storage: string): string {
  return `{'name': ${name}, 'size': ${storage}.?size.orValue(''), 'storageClass': ${storage}.?class.orValue('')}`;
}

const KAFKA_NODE_POOL: KindEntry = {
  group: 'kafka.strimzi.io',
  kind: 'KafkaNodePool',
  shortName: 'knp',
  like: 'StatefulSet',
  movable: false,
  nameLabel: 'strimzi.io/pool-name',
  unsupported: {
    'the pod template or resources that it takes from its Kafka':
      '!spec.?template.pod.hasValue() || !has(spec.resources)',
    "its claims' selector": 'spec.storage.?volumes.orValue([spec.storage]).exists(each, has(each.selector))',
  },
  podSets: [
    {
      count: 'spec.replicas',
      podPrefix: "metadata.labels['strimzi.io/cluster'] + '-' + metadata.name",
      labels: {
        'strimzi.io/cluster': "metadata.labels['strimzi.io/cluster']",
        'strimzi.io/pool-name': 'metadata.name',
      },
      claims: [
        kafkaClaim("'data'", 'spec.storage'),
        `spec.storage.volumes.map(each, ${kafkaClaim("'data-' + string(each.id)", 'each')})`,
      ],
      pod: {
        metadata: {
          labels: [
            'spec.template.pod.metadata.labels',
            {
              'strimzi.io/kind': "'Kafka'",
              'strimzi.io/name': "metadata.labels['strimzi.io/cluster'] + '-kafka'",
              'app.kubernetes.io/name': "'kafka'",
              'app.kubernetes.io/instance': "metadata.labels['strimzi.io/cluster']",
            },
          ],
        },
        spec: {
          ...passedOn(
            'spec.template.pod',
            'affinity tolerations topologySpreadConstraints priorityClassName schedulerName volumes',
          ),
          containers: [{ name: "'kafka'", resources: 'spec.resources' }],
        },
      },
    },
  ],
};

export const STATEFUL_KINDS: readonly KindEntry[] = [
  PROMETHEUS,
  ALERTMANAGER,
  POSTGRES,
  KAFKA_NODE_POOL,
  {
    group: 'core.strimzi.io',
    kind: 'StrimziPodSet',
    shortName: 'sps',
    like: 'StatefulSet',
    movable: false,
    podSets: [
      {
        each: 'spec.pods',
        name: 'item.metadata.name',
        template: 'item',
        count: '1',
        podPrefix: 'metadata.name',
        firstIndex: "cel.bind(parts, item.metadata.name.split('-'), int(parts[size(parts) - 1]))",
        labels: { 'strimzi.io/pod-name': 'item.metadata.name' },
      },
    ],
  },
];

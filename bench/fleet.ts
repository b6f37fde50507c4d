// The clusters and workloads that are measured.
import type { JsonObject } from '../src/util/field.ts';
import * as make from '../test/support/objects.ts';
import { type Manifest, ZONE, times } from '../test/support/objects.ts';

const REPLICAS = 40;

const hardApart = (app: string): JsonObject => ({ affinity: { podAntiAffinity: make.required(make.podTerm(app)) } });
const softApart = (app: string): JsonObject => ({
  affinity: { podAntiAffinity: make.preferred(100, make.podTerm(app)) },
});
const overZones = (app: string, when: string): JsonObject => ({
  topologySpreadConstraints: [make.spread(app, ZONE, when, { maxSkew: 2 })],
});

export const WORKLOADS: Readonly<Record<string, (app: string) => JsonObject>> = {
  plain: () => ({}),
  soft: (app) => ({ ...softApart(app), ...overZones(app, 'ScheduleAnyway') }),
  hard: (app) => ({ ...hardApart(app), ...overZones(app, 'DoNotSchedule') }),
};

/** An expression, a cap and packing. */
export function everydayPolicy(moreScores: JsonObject = {}): JsonObject {
  return make.policy({
    filters: {
      Expression: { expression: "node.labels['capacity'] == 'spot'" },
      MaxPodsPerDomain: { topologyKey: ZONE, max: 40, groupBy: ['app'] },
    },
    scores: { NodeResourcesFit: { strategy: 'MostAllocated', weight: 10 }, ...moreScores },
  });
}

export function nodeName(index: number): string {
  return `ip-10-0-${index >> 8}-${index & 255}.eu-west-1.compute.internal`;
}

export function nodes(count: number): Manifest[] {
  return times(count, (index) =>
    make.node(nodeName(index), {
      cpu: '32',
      labels: {
        [ZONE]: `zone-${index % 3}`,
        capacity: index % 2 ? 'spot' : 'on-demand',
        fast: String(index % 10 === 0),
        rack: `rack-${Math.floor(index / 50)}`,
      },
    }),
  );
}

/** Applications of 40 replicas. A quarter of the pods carry soft anti-affinity, and one in twenty hard. */
export function placedPod(index: number, nodeCount: number, extra: (app: string) => JsonObject = () => ({})): Manifest {
  const app = `app-${Math.floor(index / REPLICAS)}`;
  const rules = index % 4 === 0 ? softApart(app) : index % 20 === 1 ? hardApart(app) : {};
  return make.pod(`${app}-${index}`, {
    nodeName: nodeName((index * 127) % nodeCount),
    labels: { app },
    ...rules,
    ...extra(app),
  });
}

/** What takes a pod to the size that real ones have. */
export function bulk(app: string): JsonObject {
  const probe = { httpGet: { path: '/healthz', port: 8080 }, periodSeconds: 10 };
  const common = Object.fromEntries(
    ['name', 'instance', 'part-of', 'version'].map((key) => [`app.kubernetes.io/${key}`, `${key}-of-${app}`]),
  );
  return {
    owner: app,
    labels: { app, ...common, 'pod-template-hash': `7c9d8f6b5-${app}` },
    annotations: {
      'checksum/config': app.padEnd(64, 'f'),
      'prometheus.io/scrape': 'true',
      'prometheus.io/port': '9090',
    },
    limits: { memory: '256Mi' },
    container: {
      image: `registry.example/team/${app}:1.24.3`,
      env: times(24, (index) => ({
        name: `SETTING_NUMBER_${index}`,
        value: `https://service-${index}.${app}.svc.cluster.local:8443/api`,
      })),
      ports: [{ containerPort: 8080 }, { containerPort: 9090 }],
      livenessProbe: probe,
      readinessProbe: probe,
      volumeMounts: times(3, (index) => ({ name: `config-${index}`, mountPath: `/etc/config/${index}` })),
    },
    volumes: times(3, (index) => ({ name: `config-${index}`, configMap: { name: `${app}-${index}` } })),
  };
}

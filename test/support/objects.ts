// Short ways to write Kubernetes objects.
import type { JsonObject } from '../../src/util/field.ts';

export const HOST = 'kubernetes.io/hostname';
export const ZONE = 'topology.kubernetes.io/zone';

type Labels = Readonly<Record<string, string | undefined>>;

/** As much of an object as the harness itself reads. */
export interface Manifest {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly uid?: string;
    readonly labels?: Labels;
    readonly annotations?: Labels;
    readonly [key: string]: unknown;
  };
  readonly spec?: { readonly nodeName?: string; readonly [key: string]: unknown };
  readonly status?: {
    readonly conditions?: readonly Readonly<Record<string, string>>[];
    readonly [key: string]: unknown;
  };
  readonly [key: string]: unknown;
}

interface Common extends JsonObject {
  readonly cpu?: string;
  readonly memory?: string;
  readonly labels?: Labels;
  readonly annotations?: Labels;
  readonly metadata?: JsonObject;
  readonly status?: Manifest['status'];
}

export function times<T>(count: number, make: (index: number) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(index));
}

export function object(
  apiVersion: string,
  kind: string,
  name: string,
  rest: JsonObject & Pick<Common, 'metadata'> = {},
): Manifest {
  return { apiVersion, kind, ...rest, metadata: { name, ...rest.metadata } };
}

/** Keys that are not named here go into the spec. */
export function node(name: string, options: Common & { readonly capacity?: Labels } = {}): Manifest {
  const { cpu = '4', memory = '16Gi', capacity, labels, annotations, metadata, status, ...spec } = options;
  return object('v1', 'Node', name, {
    metadata: { labels: { [HOST]: name, ...labels }, annotations, ...metadata },
    spec,
    status: {
      capacity: { cpu, memory, pods: '110', ...capacity },
      conditions: [{ type: 'Ready', status: 'True' }],
      ...status,
    },
  });
}

interface PodOptions extends Common {
  readonly namespace?: string;
  readonly requests?: Labels;
  readonly limits?: Labels;
  /** The name of a controlling ReplicaSet. */
  readonly owner?: string;
  readonly container?: JsonObject;
}

export function controller(kind: string, name: string): JsonObject {
  return { ownerReferences: [{ apiVersion: 'apps/v1', kind, name, uid: `uid-${name}`, controller: true }] };
}

/** Keys that are not named here go into the spec. */
export function pod(name: string, options: PodOptions = {}): Manifest {
  const { cpu = '100m', memory = '64Mi', namespace = 'default', requests = { cpu, memory }, ...rest } = options;
  const { limits, labels, annotations, owner, container, metadata, status, ...spec } = rest;
  return object('v1', 'Pod', name, {
    metadata: {
      namespace,
      labels,
      annotations,
      ...(owner !== undefined && controller('ReplicaSet', owner)),
      ...metadata,
    },
    spec: {
      terminationGracePeriodSeconds: 0,
      containers: [{ name: 'main', image: 'nginx:1.27', resources: { requests, limits }, ...container }],
      ...spec,
    },
    status,
  });
}

/** The pod `web-0` has the label `app: web`, and belongs to the ReplicaSet `web`. */
export function replica(name: string, nodeName: string, rest: PodOptions = {}): Manifest {
  const [app = ''] = name.split('-');
  return pod(name, { nodeName, owner: app, labels: { app }, ...rest });
}

export function podTerm(app: string, topologyKey = HOST, rest: JsonObject = {}): JsonObject {
  return { labelSelector: { matchLabels: { app } }, topologyKey, ...rest };
}

export function required(...terms: readonly JsonObject[]): JsonObject {
  return { requiredDuringSchedulingIgnoredDuringExecution: terms };
}

export function preferred(weight: number, podAffinityTerm: JsonObject): JsonObject {
  return { preferredDuringSchedulingIgnoredDuringExecution: [{ weight, podAffinityTerm }] };
}

export function spread(app: string, topologyKey: string, whenUnsatisfiable: string, rest: JsonObject = {}): JsonObject {
  return { maxSkew: 1, topologyKey, whenUnsatisfiable, labelSelector: { matchLabels: { app } }, ...rest };
}

export function priorityClass(name: string, value: number, rest: JsonObject = {}): Manifest {
  return object('scheduling.k8s.io/v1', 'PriorityClass', name, { value, ...rest });
}

export function budget(app: string, status?: JsonObject): Manifest {
  const spec = { minAvailable: 1, selector: { matchLabels: { app } } };
  return object('policy/v1', 'PodDisruptionBudget', app, { metadata: { namespace: 'default' }, spec, status });
}

export function list(items: readonly Manifest[]): JsonObject {
  return { apiVersion: 'v1', kind: 'List', items };
}

export function policy(...profiles: readonly JsonObject[]): JsonObject {
  return {
    apiVersion: 'berth/v1',
    kind: 'Policy',
    profiles: profiles.map((profile) => ({ name: 'default', ...profile })),
  };
}

export function workload(
  kind: string,
  name: string,
  replicas: number | undefined,
  template: PodOptions = {},
  rest: JsonObject = {},
): Manifest {
  const { metadata, spec } = pod(name, { ...template, labels: { app: name, ...template.labels } });
  return object('apps/v1', kind, name, {
    metadata: { namespace: metadata.namespace },
    spec: {
      replicas,
      selector: { matchLabels: { app: name } },
      template: { metadata: { labels: metadata.labels }, spec },
      ...rest,
    },
  });
}

export function service(app: string): Manifest {
  return object('v1', 'Service', app, { spec: { clusterIP: 'None', selector: { app } } });
}

export function nodeTerm(key: string, operator: string, ...values: readonly string[]): JsonObject {
  return { matchExpressions: [{ key, operator, values }] };
}

export function onNodes(...nodeSelectorTerms: readonly JsonObject[]): JsonObject {
  return { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
}

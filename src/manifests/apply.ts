// Applies manifests to a snapshot, as `kubectl apply`, the API server and the controllers together would.
import { KINDS } from '../model/kinds.ts';
import type { Node } from '../model/node.ts';
import { type Pod, pinnedTo, readPod } from '../model/pod.ts';
import { keepsOut } from '../model/taints.ts';
import { acceptsNode } from '../rules/upstream/node-affinity.ts';
import { ADMISSION_KINDS } from '../snapshot/admission-objects.ts';
import { type FileObject, isKind } from '../snapshot/documents.ts';
import { type Snapshot, addObject, refuseNearMiss } from '../snapshot/snapshot.ts';
import type { Warn } from '../util/errors.ts';
import type { Field } from '../util/field.ts';
import { type OnUnknownClass, admit } from './admission.ts';
import { type NewClaim, createClaim } from './claims.ts';
import { MOST_PODS, WORKLOAD_KINDS, type Workload, readWorkload } from './workloads.ts';

const CLAIMS = { kind: 'PersistentVolumeClaim', apiVersion: 'v1' };
const SPELLED_WITH_CARE = [...WORKLOAD_KINDS.map(({ kind }) => kind), 'PodDisruptionBudget', CLAIMS.kind, 'LimitRange'];

export interface ApplyOptions {
  /** For objects that name none. */
  readonly namespace: string;
  /** Make one pod of each workload, whatever its replicas, and leave a DaemonSet's free to go anywhere. */
  readonly onePodEach: boolean;
  readonly warn: Warn;
  /** By default an unknown class is an error, as it is to the API server. */
  readonly onUnknownClass?: OnUnknownClass;
}

export interface NewPod {
  readonly pod: Pod;
  /** As the API server would store it. */
  readonly json: unknown;
  /** The pod in the cluster that it is a new version of. */
  readonly replaces: Pod | undefined;
}

/** As the API server takes it in: with a namespace, and for a budget without the status that generators leave. */
function asCreated(object: FileObject, namespace: string): FileObject {
  if (object.kind === 'PodDisruptionBudget') delete object.value.status;
  const namespaced = [...KINDS, ...ADMISSION_KINDS].some((info) => info.namespaced && isKind(object, info));
  if (namespaced) object.read((field) => (field.at('metadata').object().namespace ||= namespace));
  return object;
}

function wantsDaemon(pod: Pod, node: Node): boolean {
  const tolerated = !node.taints.some((taint) => keepsOut(taint, pod.tolerations));
  return tolerated && acceptsNode(pod, node) && ['', node.name].includes(pod.nodeName);
}

class Applier {
  readonly #snapshot: Snapshot;
  readonly #options: ApplyOptions;
  readonly #prefixes = new Set<string>();

  constructor(snapshot: Snapshot, options: ApplyOptions) {
    this.#snapshot = snapshot;
    this.#options = options;
  }

  claim(claim: NewClaim): void {
    const supposed = createClaim(claim, this.#snapshot.cluster);
    if (!supposed) return;
    this.#options.warn(
      `new claims of class "${supposed.className}" bind at once; berth supposes that their volumes land where their pods fit`,
    );
  }

  /** Keeps the names of a StatefulSet's pods for it. */
  reserve({ namespace, name }: Workload): void {
    this.#prefixes.add(`${namespace}/${name}`);
  }

  /** A function to make each pod, so that they can be counted first. */
  plan(workload: Workload): (() => NewPod)[] {
    const { cluster } = this.#snapshot;
    const { kind, name, namespace, firstIndex, replicas, group } = workload;
    if (group) cluster.set(group);
    if (kind === 'Pod') return [() => this.#pod(workload, name, 0)];
    // Workloads of different kinds may share a name. Only a StatefulSet's pods really have these names.
    const taken = this.#prefixes.has(`${namespace}/${name}`) || cluster.stores.Pod.get(`${namespace}/${name}-0`);
    const prefix = taken && kind !== 'StatefulSet' ? `${name}-${kind.toLowerCase()}` : name;
    this.#prefixes.add(`${namespace}/${name}`);
    const make = (index: number): NewPod => this.#pod(workload, `${prefix}-${firstIndex + index}`, firstIndex + index);
    if (this.#options.onePodEach) return [() => make(0)];
    if (kind !== 'DaemonSet') return Array.from({ length: replicas }, (_, index) => () => make(index));

    const { pod: sample } = make(0);
    const running = new Map(Array.from(cluster.placements.siblingsOf(sample), ({ nodeName, pod }) => [nodeName, pod]));
    const nodes = cluster.nodes.all().filter((node) => wantsDaemon(sample, node.object));
    return nodes.map((node, index) => () => {
      const { pod, json } = make(index);
      return { pod: pinnedTo(pod, node.name), json, replaces: running.get(node.name) };
    });
  }

  #pod(workload: Workload, name: string, index: number): NewPod {
    const field = workload.pod(name, index);
    const { namespace } = workload;
    admit(field, this.#snapshot.admission, this.#options.onUnknownClass ?? this.#refuseClass);
    const pod = readPod(field);
    for (const template of workload.claimTemplates) {
      this.claim({ template, namespace, name: `${template.at('metadata').at('name').text()}-${name}` });
    }
    for (const volume of field.at('spec').at('volumes').items()) {
      const template = volume.at('ephemeral').at('volumeClaimTemplate');
      if (template.present)
        this.claim({ template, namespace, name: `${name}-${volume.at('name').text()}`, ownerUid: pod.uid });
    }
    return { pod, json: field.value, replaces: this.#snapshot.cluster.stores.Pod.get(pod.key) };
  }

  readonly #refuseClass: OnUnknownClass = (field, kind, problem) => {
    const lacking = `${problem}, and berth was given no ${kind} objects at all; add them to the dump or the manifests`;
    field.fail(this.#snapshot.cluster.kinds.has(kind) ? problem : lacking);
  };
}

/** Adds everything but the pods to the snapshot, and returns the pods. Kinds that do not bear on placement are passed over. */
export function applyManifests(objects: readonly FileObject[], snapshot: Snapshot, options: ApplyOptions): NewPod[] {
  const applier = new Applier(snapshot, options);
  const workloads = new Map<string, { object: FileObject; workload: Workload }>();
  const claims: FileObject[] = [];
  for (const object of objects) {
    if (WORKLOAD_KINDS.some((info) => isKind(object, info))) {
      const workload = object.read((field) => readWorkload(object.kind, field, options.namespace));
      const id = `${object.kind} ${workload.namespace}/${workload.name}`;
      if (workloads.has(id)) options.warn(`${id} is given twice; the later one counts`);
      if (object.kind === 'StatefulSet') applier.reserve(workload);
      workloads.set(id, { object, workload });
    } else if (isKind(object, CLAIMS)) {
      claims.push(asCreated(object, options.namespace));
    } else if (!addObject(snapshot, asCreated(object, options.namespace))) {
      refuseNearMiss(object, SPELLED_WITH_CARE);
      if (object.read(hasPodTemplate))
        options.warn(`berth does not know the kind ${object.kind}, so its pods are left out`);
    }
  }
  for (const object of claims) {
    object.read((template) => {
      const metadata = template.at('metadata');
      applier.claim({
        template,
        namespace: metadata.at('namespace').text(),
        name: metadata.at('name').required().text(),
      });
    });
  }
  let total = 0;
  const plans = Array.from(workloads.values(), ({ object, workload }) =>
    object.read((field) => {
      const makers = applier.plan(workload);
      total += makers.length;
      if (total > MOST_PODS) field.fail(`with it, the manifests make more than the limit of ${MOST_PODS} pods`);
      return { object, makers };
    }),
  );
  return plans.flatMap(({ object, makers }) => makers.map((make) => object.read(make)));
}

function hasPodTemplate(object: Field): boolean {
  return /"containers":\[/.test(JSON.stringify(object.at('spec').value ?? null));
}

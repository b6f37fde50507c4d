// The pods that a workload's controller would send to the API server.
import { keyOf } from '../model/meta.ts';
import type { Node } from '../model/nodes/node.ts';
import { keepsOut } from '../model/nodes/taints.ts';
import type { Pod } from '../model/pods/pod.ts';
import { renamedPod } from '../model/pods/replicas.ts';
import { selectorOf } from '../model/selector.ts';
import { kindNamed } from '../model/workloads/workload-kinds.ts';
import type { Workload } from '../model/workloads/workload.ts';
import { acceptsNode } from '../rules/upstream/node-affinity.ts';
import { Field, type JsonObject } from '../util/field.ts';
import { hashText } from '../util/hash.ts';
import { append } from './admission.ts';
import type { ApiServer, NewPod } from './api-server.ts';

export interface FactoryOptions {
  /** A pod of the revision that new pods join. Without one they start a revision of their own. */
  readonly like?: Pod;
  /** Runs work on the template, and gives its errors a file and line. */
  readonly locate?: <T>(work: () => T) => T;
  /** The template is the cluster's, and not a manifest's. */
  readonly isStored?: boolean;
}

function addDaemonTolerations(spec: Field): void {
  const tolerate = (effect: string, ...keys: string[]): JsonObject[] =>
    keys.map((key) => ({ key: `node.kubernetes.io/${key}`, operator: 'Exists', effect }));
  append(
    spec,
    'tolerations',
    ...tolerate('NoExecute', 'not-ready', 'unreachable'),
    ...tolerate('NoSchedule', 'disk-pressure', 'memory-pressure', 'pid-pressure', 'unschedulable'),
    ...(spec.at('hostNetwork').flag() ? tolerate('NoSchedule', 'network-unavailable') : []),
  );
}

function mountClaims(spec: Field, templates: readonly Field[], podName: string): void {
  const names = templates.map((template) => template.at('metadata').at('name').required().text());
  const others = spec
    .at('volumes')
    .items()
    .filter((volume) => !names.includes(volume.at('name').text()));
  const mounted = names.map((name) => ({ name, persistentVolumeClaim: { claimName: `${name}-${podName}` } }));
  if (names.length > 0) spec.object().volumes = [...others.map(({ value }) => value), ...mounted];
}

/** Whether a DaemonSet runs this pod on the node. */
export function wantsDaemon(pod: Pod, node: Node): boolean {
  const tolerated = !node.taints.some((taint) => keepsOut(taint, pod.tolerations));
  return tolerated && acceptsNode(pod, node) && ['', node.name].includes(pod.nodeName);
}

export class PodFactory {
  readonly #workload: Workload;
  readonly #template: Field;
  readonly #api: ApiServer;
  readonly #locate: NonNullable<FactoryOptions['locate']>;
  readonly #isStored: boolean;
  readonly #revision: string;
  readonly #owner: JsonObject & { readonly kind: string; readonly name: string };
  /** Set once it is known that all replicas are alike. */
  #model: NewPod | undefined;

  constructor(
    workload: Workload,
    template: Field,
    api: ApiServer,
    { like, locate = (work) => work(), isStored = false }: FactoryOptions = {},
  ) {
    const { type, name, digest } = workload;
    this.#workload = workload;
    this.#template = template;
    this.#api = api;
    this.#locate = locate;
    this.#isStored = isStored;
    this.#revision = like?.labels.get(type.revisionLabel ?? '') ?? (hashText(`${digest} ${name}`) >>> 0).toString(36);
    const { apiVersion, kind } = kindNamed(type.child ?? '') ?? type;
    const ownName = type.like === 'Deployment' && type.child ? `${name}-${this.#revision}` : name;
    this.#owner = { ...(like?.controller ?? { apiVersion, kind, name: ownName }), controller: true };
  }

  /** The pod as the API server would store it. This changes nothing. */
  preview(name: string, index = 0): NewPod & { readonly json: Field } {
    return this.#locate(() => {
      const json = this.#json(name, index);
      return { ...this.#api.admit(json, this.#isStored), json };
    });
  }

  /** The same, with its claims and the object that owns it added to the cluster. */
  make(name: string, index = 0): NewPod {
    if (this.#model) return { ...this.#model, pod: renamedPod(this.#model.pod, name) };
    const { pod, json, refusal } = this.preview(name, index);
    const { namespace, claimTemplates, type } = this.#workload;
    this.#addOwner();
    const claims = this.#locate(() => [
      ...claimTemplates.map((template) => ({
        template,
        namespace,
        name: `${template.at('metadata').at('name').text()}-${name}`,
      })),
      ...json
        .at('spec')
        .at('volumes')
        .items()
        .flatMap((volume) => {
          const template = volume.at('ephemeral').at('volumeClaimTemplate');
          return template.present
            ? { template, namespace, name: `${name}-${volume.at('name').text()}`, ownerUid: pod.uid }
            : [];
        }),
    ]);
    const refusals = this.#locate(() => claims.map((claim) => this.#api.createClaim(claim)));
    const made = { pod, refusal: refusal ?? refusals.find(Boolean) };
    if (claims.length === 0 && type.like !== 'StatefulSet') this.#model = made;
    return made;
  }

  #controllerLabels(podName: string, index: number): Record<string, string> {
    const { type, name } = this.#workload;
    if (type.like.endsWith('Job')) {
      const labels = Object.entries({ 'job-name': name, 'controller-uid': this.#revision });
      return Object.fromEntries([
        ...labels,
        ...labels.map(([key, value]) => [`batch.kubernetes.io/${key}`, value] as const),
      ]);
    }
    return {
      ...(type.revisionLabel && { [type.revisionLabel]: this.#revision }),
      ...(type.like === 'StatefulSet' && {
        'statefulset.kubernetes.io/pod-name': podName,
        'apps.kubernetes.io/pod-index': String(index),
      }),
    };
  }

  /** It is a copy, but it knows where in the file it came from. */
  #json(name: string, index: number): Field {
    const { type, namespace, claimTemplates } = this.#workload;
    const given = this.#template.at('metadata');
    const metadata = {
      name,
      namespace,
      labels: { ...Object.fromEntries(given.at('labels').textMap()), ...this.#controllerLabels(name, index) },
      annotations: Object.fromEntries(given.at('annotations').textMap()),
      ownerReferences: type.like === 'Pod' ? given.at('ownerReferences').value : [this.#owner],
    };
    const spec: unknown = JSON.parse(JSON.stringify(this.#template.at('spec').required().object()));
    const pod = Field.root({ metadata, spec }, 'manifest', this.#template.path);
    if (type.like === 'DaemonSet') addDaemonTolerations(pod.at('spec'));
    mountClaims(pod.at('spec'), claimTemplates, name);
    return pod;
  }

  /** kube-scheduler's default spreading looks the owner up. */
  #addOwner(): void {
    const { type, namespace, selector } = this.#workload;
    const { kind, name } = this.#owner;
    if (kind !== 'ReplicaSet' && kind !== 'StatefulSet' && kind !== 'ReplicationController') return;
    const key = keyOf(namespace, name);
    const ofRevision = selectorOf(type.child && type.revisionLabel ? [[type.revisionLabel, this.#revision]] : []);
    this.#api.snapshot.cluster.set({
      kind,
      key,
      uid: key,
      name,
      namespace,
      resourceVersion: '',
      selector: [...selector, ...ofRevision],
    });
  }
}

export function firstPodName({ kind, name, firstIndex }: Workload): string {
  return kind === 'Pod' ? name : `${name}-${firstIndex}`;
}

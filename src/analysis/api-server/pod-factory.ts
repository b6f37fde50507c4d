// The pods of one template, as the API server would store them.
import { selectorOwnerKindOf } from '../../cluster/model/groupings.ts';
import { keyOf } from '../../cluster/model/meta.ts';
import type { Node } from '../../cluster/model/nodes/node.ts';
import { keepsOut } from '../../cluster/model/nodes/taints.ts';
import { type Pod, renamedPod } from '../../cluster/model/pods/pod.ts';
import { readPod } from '../../cluster/model/pods/read-pod.ts';
import { selectorOf } from '../../cluster/model/selector.ts';
import { AdmissionHooks } from '../../cluster/snapshot/admission-hooks.ts';
import { type PodSet, claimNameOf } from '../../cluster/workloads/workload.ts';
import { acceptsNode } from '../../scheduling/rules/upstream/node-affinity.ts';
import { NONE } from '../../util/collections.ts';
import { Field } from '../../util/field.ts';
import type { ApiServer, NewPod, PodSource } from './api-server.ts';
import { type Revision, podJsonOf, revisionOf } from './pod-json.ts';

export interface FactoryOptions {
  /** A pod of the revision that new pods join. Without one they start a revision of their own. */
  readonly like?: Pod;
  /** Runs work on the template, and gives its errors a file and line. */
  readonly locate?: <T>(work: () => T) => T;
  /** The template is the cluster's, and not a manifest's. */
  readonly isStored?: boolean;
}

/** A pod as a DaemonSet's controller judges nodes by it, which is before admission adds anything. */
export function daemonSampleOf(podSet: PodSet): Pod {
  return readPod(podJsonOf(podSet, podSet.template ?? podSet.spec.at('template')));
}

/** Whether a DaemonSet runs this pod on the node. */
export function wantsDaemon(pod: Pod, node: Node): boolean {
  const tolerated = !node.taints.some((taint) => keepsOut(taint, pod.tolerations));
  return tolerated && acceptsNode(pod, node) && ['', node.name].includes(pod.nodeName);
}

export class PodFactory {
  readonly #podSet: PodSet;
  readonly #template: Field;
  readonly #api: ApiServer;
  readonly #locate: NonNullable<FactoryOptions['locate']>;
  readonly #source: PodSource;
  readonly #revision: Revision;
  /** What the real API server said against a pod of this template. */
  readonly #refusal: string | undefined;
  /** Set once it is known that all replicas are alike. */
  #model: NewPod | undefined;

  constructor(
    podSet: PodSet,
    template: Field,
    api: ApiServer,
    { like, locate = (work) => work(), isStored = false }: FactoryOptions = {},
  ) {
    const probe = api.dryRuns?.ofPod(podSet, isStored);
    this.#podSet = podSet;
    this.#template = probe?.code === 'accepted' ? Field.root(probe.object, 'manifest', template.path) : template;
    this.#api = api;
    this.#locate = locate;
    this.#source = probe?.code === 'accepted' ? 'server' : isStored ? 'stored' : 'manifest';
    this.#revision = revisionOf(podSet, like);
    this.#refusal = probe?.code === 'refused' ? `the API server said: ${probe.message}` : undefined;
  }

  /** Whether the real API server has said what its pods are given. */
  get isAdmitted(): boolean {
    return this.#source === 'server';
  }

  get hooks(): AdmissionHooks {
    return this.#api.snapshot.admission.hooks;
  }

  /** The pod as the API server would store it. This changes nothing. */
  preview(name: string, index = 0): NewPod & { readonly json: Field } {
    return this.#locate(() => {
      const json = podJsonOf(this.#podSet, this.#template, this.#revision, name, index);
      const admitted = this.#api.admit(json, this.#source);
      return {
        ...admitted,
        ...(this.#refusal !== undefined && { refusal: this.#refusal, hooks: NONE, isMendedIn: undefined }),
        json,
      };
    });
  }

  /** The same, with its claims and the object that owns it added to the cluster. */
  make(name: string, index = 0): NewPod {
    if (this.#model) return { ...this.#model, pod: renamedPod(this.#model.pod, name) };
    const { json, ...admitted } = this.preview(name, index);
    const { pod, refusal } = admitted;
    const { namespace, claimTemplates, type } = this.#podSet;
    this.#addOwner();
    const claims = this.#locate(() => [
      ...claimTemplates.map((template) => ({
        template,
        namespace,
        name: claimNameOf(template, name),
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
    const ofClaim = refusals.find(Boolean);
    const made = ofClaim === undefined ? admitted : { ...admitted, refusal: refusal ?? ofClaim, isMendedIn: undefined };
    if (claims.length === 0 && !type.like.keepsNames) this.#model = made;
    return made;
  }

  /** kube-scheduler's default spreading looks the owner up. */
  #addOwner(): void {
    const { type, namespace, selector, replicas = 1 } = this.#podSet;
    const { name } = this.#revision.owner;
    const kind = selectorOwnerKindOf(this.#revision.owner);
    if (kind === undefined) return;
    const key = keyOf(namespace, name);
    const ofRevision = selectorOf(type.child && type.revisionLabel ? [[type.revisionLabel, this.#revision.hash]] : []);
    this.#api.snapshot.cluster.set({
      kind,
      key,
      uid: key,
      name,
      namespace,
      resourceVersion: '',
      size: replicas,
      selector: [...selector, ...ofRevision],
    });
  }
}

// A plan takes a replacement to be like the pod that runs. Its template may say otherwise, as after a resize in place.
import { isDeepStrictEqual } from 'node:util';
import { ApiServer } from '../manifests/api-server.ts';
import { hasRevision } from '../manifests/diff.ts';
import { PodFactory } from '../manifests/pod-factory.ts';
import { type Pod, otherGates } from '../model/pod.ts';
import { amountOf, amountsOf } from '../model/resources.ts';
import type { Workload } from '../model/workload.ts';
import type { Snapshot } from '../snapshot/snapshot.ts';
import { entryOf } from '../util/collections.ts';
import { Field, FieldError } from '../util/field.ts';

/** Webhooks add to a pod, so a template that asks for less than the pod does is no sign of a change. */
function stricterPart(made: Pod, running: Pod): string | undefined {
  const [larger] = amountsOf(made.requests).find(([name, amount]) => amount > amountOf(running.requests, name)) ?? [];
  if (larger !== undefined) return `requests more ${larger}`;
  const lacks = <T>(wanted: readonly T[], had: readonly T[]): boolean =>
    wanted.some((each) => !had.some((other) => isDeepStrictEqual(each, other)));
  if (lacks([...made.nodeSelector], [...running.nodeSelector])) return 'has another nodeSelector';
  if (made.nodeAffinity && !isDeepStrictEqual(made.nodeAffinity, running.nodeAffinity))
    return 'has another node affinity';
  return made.podTerms.length > running.podTerms.length ? 'has more affinity terms' : undefined;
}

export class Templates {
  readonly #snapshot: Snapshot;
  readonly #api: ApiServer;
  /** The pod that each controller would make, or why it would make none. */
  readonly #made = new Map<Workload, Pod | string>();
  #unknownClass: string | undefined;

  constructor(snapshot: Snapshot) {
    this.#snapshot = snapshot;
    this.#api = new ApiServer(
      snapshot,
      () => undefined,
      (_field, kind, problem) => {
        if (snapshot.cluster.kinds.has(kind)) this.#unknownClass = problem;
      },
    );
  }

  /** Why the pod would not come back as it is, if its template shows a reason. */
  obstacleTo(pod: Pod): string | undefined {
    const controller = this.#snapshot.workloads.controllerOf(pod);
    if (!controller) return undefined;
    const { template, createFailure } = controller;
    if (createFailure !== undefined) return `its controller cannot create pods: ${createFailure}`;
    if (!hasRevision(pod, controller)) return 'its replacement would have a newer template';
    if (!template) return undefined;
    const made = entryOf(this.#made, controller, () => this.#make(controller, template, pod));
    if (typeof made === 'string') return made;
    const part = stricterPart(made, pod);
    return part && `its template ${part} than the pod`;
  }

  #make(controller: Workload, template: Field, like: Pod): Pod | string {
    this.#unknownClass = undefined;
    try {
      const { pod, refusal = this.#unknownClass } = new PodFactory(controller, template, this.#api, { like }).preview(
        like.name,
      );
      if (refusal !== undefined) return `its replacement would be refused: ${refusal}`;
      if (pod.nodeName !== '') return 'its template names its node';
      const [gate] = otherGates(pod);
      return gate === undefined ? pod : `its replacement would wait behind the scheduling gate ${gate}`;
    } catch (error) {
      if (!(error instanceof FieldError)) throw error;
      return `berth cannot read its template: ${error.message}`;
    }
  }
}

// Applies manifests to a snapshot, as `kubectl apply` would. What controllers then do is up to the caller.
import { KINDS } from '../model/kinds.ts';
import { readIdentity } from '../model/meta.ts';
import type { Pod } from '../model/pods/pod.ts';
import { BUILT_IN_WORKLOADS, POD_KIND, type WorkloadKind } from '../model/workloads/workload-kinds.ts';
import { MOST_PODS, type Workload, readWorkload, specOf, workloadKey } from '../model/workloads/workload.ts';
import { ADMISSION_KINDS } from '../snapshot/admission-objects.ts';
import { type FileObject, isKind } from '../snapshot/documents.ts';
import { addObject, refuseNearMiss } from '../snapshot/snapshot.ts';
import { WORKLOAD_COLLECTIONS, workloadKindOf } from '../snapshot/workload-objects.ts';
import type { Field } from '../util/field.ts';
import type { ApiServer } from './api-server.ts';
import { type HookPhase, phaseOf } from './helm-hooks.ts';
import { refuseMisspeltKeys } from './lint.ts';
import { PodFactory } from './pod-factory.ts';

const CLAIMS = { kind: 'PersistentVolumeClaim', apiVersion: 'v1' };
const SPELLED_WITH_CARE = [
  'Pod',
  ...BUILT_IN_WORKLOADS.map(({ kind }) => kind),
  'PodDisruptionBudget',
  CLAIMS.kind,
  'LimitRange',
  'ResourceQuota',
];

export interface WorkloadManifest {
  readonly workload: Workload;
  readonly phase: HookPhase;
  readonly factory: (like?: Pod) => PodFactory;
  /** Throws an error with the manifest's file and line. */
  readonly fail: (problem: string) => never;
}

export interface Applied {
  readonly workloads: readonly WorkloadManifest[];
  /** How many other objects bear on placement. They are in the snapshot now. */
  readonly others: number;
  /** The objects that hold pods, but whose controllers berth does not know. */
  readonly unjudged: readonly string[];
}

/** As the API server takes it in: with a namespace, and without the status that generators and exports leave. */
function asCreated(object: FileObject, namespace: string): FileObject {
  if (object.kind === 'PodDisruptionBudget' || object.kind === 'ResourceQuota') delete object.value.status;
  const namespaced = [...KINDS, ...ADMISSION_KINDS, ...WORKLOAD_COLLECTIONS].some(
    (info) => info.namespaced && isKind(object, info),
  );
  if (namespaced) object.read((field) => (field.at('metadata').object().namespace ||= namespace));
  return object;
}

function hasPodTemplate(object: Field): boolean {
  return /"containers":\[/.test(JSON.stringify(object.at('spec').value ?? null));
}

function readManifest(type: WorkloadKind, object: Field, namespace: string): Workload {
  const spec = specOf(type, object);
  // A custom resource has fields of its own beside the template.
  if (type === POD_KIND || BUILT_IN_WORKLOADS.includes(type))
    refuseMisspeltKeys(spec, type === POD_KIND ? 'spec' : 'workload');
  else refuseMisspeltKeys(spec.at('template'), 'template');
  for (const count of [spec.at('replicas'), spec.at('parallelism'), spec.at('ordinals').at('start')])
    if (count.integer() < 0 || count.integer() > MOST_PODS) count.fail(`must be from 0 to ${MOST_PODS}`);
  if (type.kind !== 'Rollout' && type !== POD_KIND) spec.at('template').required();
  return readWorkload(type, object, namespace);
}

/** Adds everything but the workloads to the snapshot. Kinds that do not bear on placement are passed over. */
export function applyManifests(objects: readonly FileObject[], api: ApiServer, namespace: string): Applied {
  const { snapshot, warn } = api;
  const workloads = new Map<string, { object: FileObject; workload: Workload; phase: HookPhase }>();
  const claims: FileObject[] = [];
  const unjudged: string[] = [];
  let others = 0;
  for (const object of objects) {
    const phase = object.read(phaseOf);
    const type = isKind(object, POD_KIND) ? POD_KIND : workloadKindOf(object);
    if (phase === 'never') continue;
    if (type) {
      delete object.value.status;
      const workload = object.read((field) => readManifest(type, field, namespace));
      if (workloads.has(workloadKey(workload))) warn(`${workloadKey(workload)} is given twice; the later one counts`);
      workloads.set(workloadKey(workload), { object, workload, phase });
    } else if (isKind(object, CLAIMS)) claims.push(asCreated(object, namespace));
    else if (addObject(snapshot, asCreated(object, namespace))) others++;
    else {
      refuseNearMiss(object, SPELLED_WITH_CARE);
      if (object.read(hasPodTemplate))
        unjudged.push(`${object.kind} ${object.read((field) => field.at('metadata').at('name').text())}`);
    }
  }
  for (const object of claims) {
    const refusal = object.read((template) => api.createClaim({ template, ...readIdentity(template, true) }));
    if (refusal !== undefined) object.read((field) => field.fail(`the API server would not create it: ${refusal}`));
  }

  const manifests = [...workloads.values()].flatMap(({ object, workload: given, phase }): WorkloadManifest[] => {
    // A Rollout may borrow the template of a Deployment.
    const lender = object.read((field) => ({
      ...given,
      kind: 'Deployment',
      name: field.at('spec').at('workloadRef').at('name').text(),
    }));
    const { template, digest } = given.template
      ? given
      : (workloads.get(workloadKey(lender))?.workload ?? snapshot.workloads.get(lender) ?? given);
    if (!template) {
      unjudged.push(`${given.kind} ${given.name}`);
      return [];
    }
    const workload = { ...given, template, digest };
    const locate = <T>(work: () => T): T => object.read(work);
    const factory = (like?: Pod): PodFactory => new PodFactory(workload, template, api, { like, locate });
    return [{ workload, phase, factory, fail: (problem) => object.read((field) => field.fail(problem)) }];
  });
  for (const name of unjudged) warn(`berth cannot tell which pods the ${name} makes, so they are left out`);
  return { workloads: manifests, others: others + claims.length, unjudged };
}

// Whether what a release's pods refer to is there when they need it: in the cluster, or from the same or an earlier step.
import { Cluster } from '../../cluster/cache/cluster.ts';
import type { FileObject } from '../../cluster/dumps/documents.ts';
import { keyOf } from '../../cluster/model/meta.ts';
import { dataKeysOf } from '../../cluster/snapshot/prerequisites.ts';
import { isOfKubernetes } from '../../cluster/snapshot/served-kinds.ts';
import type { Snapshot } from '../../cluster/snapshot/snapshot.ts';
import { workloadKey, type WorkloadName } from '../../cluster/workloads/workload.ts';
import { largest } from '../../util/collections.ts';
import { Field, valueAt } from '../../util/field.ts';
import { didYouMean } from '../../util/spelling.ts';
import { words } from '../../util/text.ts';
import { type ManifestNote, nameIn, noteOn } from '../api-server/manifest-note.ts';
import { type Need, needsOf } from '../api-server/references.ts';
import { existsAlready, isClaim } from './apply-object.ts';
import type { ApplyPlan, PlannedObject, Step } from './apply-plan.ts';
import type { PodSetManifest } from './pod-set-manifest.ts';

/** Kubernetes or OpenShift puts these into every namespace, and Istio into those of its mesh. */
const IN_EVERY_NAMESPACE = words('kube-root-ca.crt openshift-service-ca.crt istio-ca-root-cert');
const WRITES = words('create update patch *');

export interface NeedsVerdict {
  /** A later step makes what it needs, so the applier never gets there. */
  readonly deadlock?: string;
  /** The same, unless that exists already, which berth cannot tell. */
  readonly doubt?: string;
  readonly startProblem?: string;
}

function textsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(textsIn) : [];
}

/** The names that an object may ask a controller for, as a Certificate, an Ingress or an ExternalSecret does. */
function namesAskedBy(object: FileObject): string[] {
  const { value, kind } = object;
  const annotations = textsIn(valueAt(value, ['metadata', 'annotations']));
  return !isOfKubernetes(object) || kind === 'Ingress'
    ? [nameIn(object).name, ...annotations, ...textsIn(value.spec)]
    : annotations;
}

/** Build it before the release's objects are applied. */
export class ReleaseNeeds {
  readonly #plan: ApplyPlan;
  readonly #snapshot: Snapshot;
  /** By kind and key, each with whether the cluster has it already. */
  readonly #given: ReadonlyMap<string, PlannedObject & { readonly exists: boolean | undefined }>;
  #asked: ReadonlySet<string> | undefined;

  constructor(plan: ApplyPlan, snapshot: Snapshot) {
    this.#plan = plan;
    this.#snapshot = snapshot;
    this.#given = new Map(
      plan.objects.map((each) => [
        workloadKey(nameIn(each.object)),
        { ...each, exists: existsAlready(each.object, snapshot) },
      ]),
    );
  }

  /** `step` is that of the workload whose pods have this spec. */
  judge(spec: Field, namespace: string, step: Step): NeedsVerdict {
    const needs = needsOf(spec, namespace);
    const late = step.isAwaited ? needs.filter((need) => this.#isLate(need, step)) : [];
    const certain = late.find((need) => this.#exists(need) === false);
    const { title } = this.#plan.applier;
    const describe = ({ kind, name }: Need): string =>
      `it needs the ${kind} ${name}, which ${title} creates only after this ${title === 'Helm' ? 'hook has ended' : 'hook or wave is done'}`;
    return {
      deadlock: certain && describe(certain),
      doubt: late[0] && `${describe(late[0])}, unless it exists already`,
      startProblem: needs.map((need) => this.#whyMissing(need)).find(Boolean),
    };
  }

  /** Whether the cluster has it before the release. */
  #exists({ kind, namespace, name }: WorkloadName): boolean | undefined {
    const {
      cluster,
      prerequisites: { configMaps },
    } = this.#snapshot;
    if (kind === 'ServiceAccount' && name === 'default') return true;
    if (this.#given.get(workloadKey({ kind: 'Namespace', namespace: '', name: namespace }))?.exists === false)
      return false;
    if (kind === 'ConfigMap')
      return configMaps.group(namespace).size > 0 ? configMaps.get(keyOf(namespace, name)) !== undefined : undefined;
    if (kind === 'CSIDriver' && cluster.kinds.has(kind)) return cluster.stores.CSIDriver.get(name) !== undefined;
    return this.#given.get(workloadKey({ kind, namespace, name }))?.exists;
  }

  #isLate(need: Need, step: Step): boolean {
    const given = this.#given.get(workloadKey(need));
    return given !== undefined && given.step.index > step.index && !(this.#exists(need) ?? this.#plan.isUpgrade);
  }

  #whyMissing(need: Need): string | undefined {
    const { kind, namespace, name, key } = need;
    if (kind === 'CSIDriver')
      return this.#exists(need) === false ? `there is no CSIDriver ${name} for its volume` : undefined;
    if ((kind !== 'ConfigMap' && kind !== 'Secret') || IN_EVERY_NAMESPACE.includes(name)) return undefined;
    const given = this.#given.get(workloadKey(need))?.object;
    const live = kind === 'ConfigMap' ? this.#snapshot.prerequisites.configMaps.get(keyOf(namespace, name)) : undefined;
    const keys = given?.read(dataKeysOf) ?? live?.keys;
    const isMissing = keys ? key !== undefined && !keys.includes(key) : this.#exists(need) === false;
    if (!isMissing || this.#mayBeWritten(need, given)) return undefined;
    if (keys) return `the ${kind} ${name} has no key ${key}${didYouMean(key ?? '', keys)}`;
    const alike = [...this.#given.values()]
      .map(({ object }) => nameIn(object))
      .find((each) => each.kind === kind && each.name.startsWith(name));
    return `there is no ${kind} ${name} in the namespace ${namespace}${alike ? `; did you mean ${alike.name}?` : ''}`;
  }

  /** Whether the release has a role that lets one of its pods write it, or an object that may ask a controller to. */
  #mayBeWritten({ kind, name }: Need, given: FileObject | undefined): boolean {
    const { objects } = this.#plan;
    const allows = (rule: Field): boolean => {
      const names = rule.at('resourceNames').texts();
      return (
        rule
          .at('resources')
          .texts()
          .some((resource) => resource === `${kind.toLowerCase()}s` || resource === '*') &&
        rule
          .at('verbs')
          .texts()
          .some((verb) => WRITES.includes(verb)) &&
        (names.length === 0 || names.includes(name))
      );
    };
    // A controller fills in an object that the release leaves empty, such as a token or a bundle of certificates.
    if (given?.read(dataKeysOf).length === 0) return true;
    this.#asked ??= new Set(objects.flatMap(({ object }) => namesAskedBy(object)));
    return (
      (!given && this.#asked.has(name)) ||
      objects.some(
        ({ object }) => object.kind.endsWith('Role') && object.read((role) => role.at('rules').items().some(allows)),
      )
    );
  }
}

/** Argo CD waits for a claim to bind, and this one binds only once a pod of a later wave uses it. */
export function claimsThatHoldUp(
  { applier, objects }: ApplyPlan,
  workloads: readonly PodSetManifest[],
  { stores }: Cluster,
): ManifestNote[] {
  const lastStep = largest(
    objects.map(({ step }) => step.index),
    -Infinity,
  );
  return objects.flatMap(({ object, step }) => {
    if (!applier.awaitsHealth || !isClaim(object) || step.index === lastStep) return [];
    const { namespace, name } = nameIn(object);
    const claim = stores.PersistentVolumeClaim.get(keyOf(namespace, name));
    const usesIt = ({
      podSet: { template, type, namespace: own },
      step: { index },
      invalid,
    }: PodSetManifest): boolean =>
      index <= step.index &&
      own === namespace &&
      !type.like.isScheduled &&
      template !== undefined &&
      (invalid !== undefined ||
        needsOf(template.at('spec'), own).some((need) => need.kind === object.kind && need.name === name));
    const waits = claim && !claim.bound && stores.StorageClass.get(claim.className)?.waitsForConsumer;
    const reason = `it binds only once a pod uses it, and ${applier.title} starts no later wave until it is bound; give it the sync wave of its pods`;
    return waits && !workloads.some(usesIt) ? noteOn(object, reason) : [];
  });
}

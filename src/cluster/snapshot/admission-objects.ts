import type { Field, JsonObject } from '../../util/field.ts';
import { Store } from '../cache/store.ts';
import { type FileObject } from '../dumps/documents.ts';
import { collection, type Collection, isKind } from '../model/collection.ts';
import { type Identity, readIdentity } from '../model/meta.ts';
import { readToleration } from '../model/nodes/taints.ts';
import { type LimitRange, quantitiesOf, readLimitRange } from '../model/resources/limit-range.ts';
import { type ResourceQuota, readQuota } from '../model/resources/resource-quota.ts';
import { AdmissionHooks, HOOK_KINDS } from './admission-hooks.ts';

export interface PriorityClass {
  readonly name: string;
  readonly value: number;
  readonly globalDefault: boolean;
  readonly preemptionPolicy: string;
}

export interface RuntimeClass {
  readonly overhead: JsonObject | undefined;
  readonly nodeSelector: ReadonlyMap<string, string>;
  readonly tolerations: readonly JsonObject[];
}

export const ADMISSION_KINDS: readonly Collection[] = [
  collection('PriorityClass', 'scheduling.k8s.io/v1', 'cluster'),
  collection('RuntimeClass', 'node.k8s.io/v1', 'cluster'),
  collection('LimitRange', 'v1', 'namespaced'),
  collection('ResourceQuota', 'v1', 'namespaced'),
  { ...collection('ServiceAccount', 'v1', 'namespaced'), optional: true },
  ...HOOK_KINDS,
];

function systemClass(name: string, value: number): [string, PriorityClass] {
  return [name, { name, value, globalDefault: false, preemptionPolicy: 'PreemptLowerPriority' }];
}

/** The objects from which the API server completes a new pod. No rule reads them, so the server does not watch them. */
export class AdmissionObjects {
  readonly priorityClasses: Map<string, PriorityClass>;
  readonly runtimeClasses: Map<string, RuntimeClass>;
  readonly limitRanges: Store<LimitRange>;
  readonly quotas: Store<ResourceQuota>;
  readonly serviceAccounts: Store<Identity>;
  readonly hooks: AdmissionHooks;

  constructor(original?: AdmissionObjects) {
    this.priorityClasses = new Map(
      original?.priorityClasses ?? [
        systemClass('system-cluster-critical', 2_000_000_000),
        systemClass('system-node-critical', 2_000_001_000),
      ],
    );
    this.runtimeClasses = new Map(original?.runtimeClasses);
    this.limitRanges = new Store(original?.limitRanges, ({ namespace }) => namespace);
    this.quotas = new Store(original?.quotas, ({ namespace }) => namespace);
    this.serviceAccounts = new Store(original?.serviceAccounts);
    this.hooks = new AdmissionHooks(original?.hooks);
  }

  /** Returns false for an object of another kind. */
  add(object: FileObject): boolean {
    const info = ADMISSION_KINDS.find((each) => isKind(object, each));
    if (info) object.read((field) => this.#add(info, field));
    return info !== undefined;
  }

  #add({ kind, namespaced }: Collection, field: Field): void {
    const identity = readIdentity(field, namespaced);
    const { key, name } = identity;
    if (kind === 'ServiceAccount') {
      this.serviceAccounts.set(identity);
    } else if (HOOK_KINDS.some((each) => each.kind === kind)) {
      this.hooks.add(kind, field);
    } else if (kind === 'LimitRange') {
      this.limitRanges.set(readLimitRange(field));
    } else if (kind === 'ResourceQuota') {
      const quota = readQuota(field);
      // A manifest changes a quota's limits, and not what is in use.
      this.quotas.set({ ...quota, used: new Map([...(this.quotas.get(key)?.used ?? []), ...quota.used]) });
    } else if (kind === 'PriorityClass') {
      this.priorityClasses.set(name, {
        name,
        value: field.at('value').integer(),
        globalDefault: field.at('globalDefault').flag(),
        preemptionPolicy: field.at('preemptionPolicy').text('PreemptLowerPriority'),
      });
    } else {
      const tolerations = field.at('scheduling').at('tolerations').items();
      this.runtimeClasses.set(name, {
        overhead: field.at('overhead').at('podFixed').optional(quantitiesOf),
        nodeSelector: field.at('scheduling').at('nodeSelector').textMap(),
        tolerations: tolerations.filter(readToleration).map((item) => item.object()),
      });
    }
  }
}

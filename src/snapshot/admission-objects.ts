import { type Collection, collection } from '../model/kinds.ts';
import { readIdentity } from '../model/meta.ts';
import { readMilliList } from '../model/resources.ts';
import { readToleration } from '../model/taints.ts';
import type { Field, JsonObject } from '../util/field.ts';
import { type FileObject, isKind } from './documents.ts';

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

/** What a LimitRange gives a container that names no amount. */
export interface ContainerDefaults {
  readonly namespace: string;
  readonly requests: JsonObject;
  readonly limits: JsonObject;
}

export const ADMISSION_KINDS: readonly Collection[] = [
  collection('PriorityClass', 'scheduling.k8s.io/v1', 'cluster'),
  collection('RuntimeClass', 'node.k8s.io/v1', 'cluster'),
  collection('LimitRange', 'v1', 'namespaced'),
];

/** Checks a list of quantities, and returns it as written. */
export function quantitiesOf(field: Field): JsonObject {
  return readMilliList(field).size > 0 ? field.object() : {};
}

function readContainerDefaults(object: Field, namespace: string): ContainerDefaults {
  let [requests, limits]: [JsonObject, JsonObject] = [{}, {}];
  for (const item of object.at('spec').at('limits').items()) {
    if (item.at('type').value !== 'Container') continue;
    const ownLimits = { ...quantitiesOf(item.at('max')), ...quantitiesOf(item.at('default')) };
    limits = { ...limits, ...ownLimits };
    requests = {
      ...requests,
      ...quantitiesOf(item.at('min')),
      ...ownLimits,
      ...quantitiesOf(item.at('defaultRequest')),
    };
  }
  return { namespace, requests, limits };
}

function systemClass(name: string, value: number): [string, PriorityClass] {
  return [name, { name, value, globalDefault: false, preemptionPolicy: 'PreemptLowerPriority' }];
}

/** The objects from which the API server completes a new pod. No rule reads them, so the server does not watch them. */
export class AdmissionObjects {
  readonly priorityClasses: Map<string, PriorityClass>;
  readonly runtimeClasses: Map<string, RuntimeClass>;
  readonly containerDefaults: Map<string, ContainerDefaults>;

  constructor(original?: AdmissionObjects) {
    this.priorityClasses = new Map(
      original?.priorityClasses ?? [
        systemClass('system-cluster-critical', 2_000_000_000),
        systemClass('system-node-critical', 2_000_001_000),
      ],
    );
    this.runtimeClasses = new Map(original?.runtimeClasses);
    this.containerDefaults = new Map(original?.containerDefaults);
  }

  /** Returns false for an object of another kind. */
  add(object: FileObject): boolean {
    const info = ADMISSION_KINDS.find((each) => isKind(object, each));
    if (info) object.read((field) => this.#add(info, field));
    return info !== undefined;
  }

  #add({ kind, namespaced }: Collection, field: Field): void {
    const { key, name, namespace } = readIdentity(field, namespaced);
    if (kind === 'LimitRange') {
      this.containerDefaults.set(key, readContainerDefaults(field, namespace));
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

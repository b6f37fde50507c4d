// What a release depends on besides admission: ConfigMaps, custom kinds, and the namespaces that Argo CD creates.
import { Field, type JsonObject } from '../../util/field.ts';
import { words } from '../../util/text.ts';
import { Store } from '../cache/store.ts';
import { type FileObject } from '../dumps/documents.ts';
import { collection, type Collection, type GroupKind, isKind, isOfKind } from '../model/collection.ts';
import { type Identity, readIdentity } from '../model/meta.ts';
import { DEFINITIONS, ServedKinds } from './served-kinds.ts';

export const CONFIG_MAPS: Collection = { ...collection('ConfigMap', 'v1', 'namespaced'), optional: true };
export const APPLICATION: GroupKind = { group: 'argoproj.io', kind: 'Application' };

/** Of a ConfigMap, berth keeps only the names of its keys. */
export interface ConfigMapKeys extends Identity {
  readonly keys: readonly string[];
}

/** Of a ConfigMap or a Secret. */
export function dataKeysOf(object: Field): string[] {
  return words('data binaryData stringData').flatMap((part) => [
    ...object
      .at(part)
      .map(() => '')
      .keys(),
  ]);
}

export class Prerequisites {
  /** Those of the cluster, and not of manifests. */
  readonly configMaps: Store<ConfigMapKeys>;
  readonly served: ServedKinds;
  /** By name, the metadata of each namespace that an Application creates if it is missing. */
  readonly createdNamespaces: Map<string, JsonObject>;

  constructor(original?: Prerequisites) {
    this.configMaps = new Store(original?.configMaps, ({ namespace }) => namespace);
    this.served = new ServedKinds(original?.served);
    this.createdNamespaces = new Map(original?.createdNamespaces);
  }

  /** Returns false for an object of another kind. */
  add(object: FileObject): boolean {
    if (isKind(object, CONFIG_MAPS)) object.read((field) => this.#addConfigMap(field));
    else if (isOfKind(object, DEFINITIONS)) object.read((field) => this.served.addDefinition(field));
    else if (isOfKind(object, APPLICATION)) object.read((field) => this.#addApplication(field.at('spec')));
    else return false;
    return true;
  }

  #addConfigMap(field: Field): void {
    if (field.origin !== 'manifest') this.configMaps.set({ ...readIdentity(field, true), keys: dataKeysOf(field) });
  }

  #addApplication(spec: Field): void {
    const policy = spec.at('syncPolicy');
    const metadata = policy.at('managedNamespaceMetadata').optional((given) => given.object()) ?? {};
    if (policy.at('syncOptions').texts().includes('CreateNamespace=true'))
      this.createdNamespaces.set(spec.at('destination').at('namespace').text(), metadata);
  }
}

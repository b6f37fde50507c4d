// Which custom kinds the cluster has: as its API server lists them, or as its CustomResourceDefinitions say.
import { Field } from '../../util/field.ts';
import { ANY_KIND, type GroupKind, groupOf, type KindName } from '../model/collection.ts';

export const DEFINITIONS: GroupKind = { group: 'apiextensions.k8s.io', kind: 'CustomResourceDefinition' };

const OWN_GROUP =
  /^[^.]*$|^(?:admissionregistration|api\w+|auth(?:entic|oriz)ation|certificates|coordination|discovery|events|\w+\.apiserver|networking|node|rbac\.authorization|resource|scheduling|storage\w*)\.k8s\.io$/;

export function isOfKubernetes({ apiVersion }: KindName): boolean {
  return OWN_GROUP.test(groupOf(apiVersion));
}

/** As a snapshot has it, and as `add` takes it. */
export function servedName({ apiVersion, kind }: KindName): string {
  return `${apiVersion}/${kind}`;
}

export class ServedKinds {
  /** If not, a kind that is not here may be served all the same. */
  isComplete: boolean;
  readonly #names: Set<string>;

  constructor(original?: ServedKinds) {
    this.isComplete = original?.isComplete ?? false;
    this.#names = new Set(original && original.#names);
  }

  /** `names` are all that the API server lists. */
  addAll(names: readonly string[]): void {
    for (const name of names) this.#names.add(name);
    this.isComplete ||= names.length > 0;
  }

  /** A dump that has one of them is taken to have all. */
  addDefinition(definition: Field): void {
    const spec = definition.at('spec');
    const kind = spec.at('names').at('kind').text();
    for (const version of spec.at('versions').items()) {
      const name = servedName({ apiVersion: `${spec.at('group').text()}/${version.at('name').text()}`, kind });
      if (version.at('served').value === false) this.#names.delete(name);
      else this.#names.add(name);
    }
    this.isComplete ||= definition.origin !== 'manifest';
  }

  lacks(type: KindName): boolean {
    return (
      this.isComplete &&
      !isOfKubernetes(type) &&
      // OpenShift's own servers add kinds that have no definition.
      !groupOf(type.apiVersion).endsWith('.openshift.io') &&
      ![type.kind, ANY_KIND].some((kind) => this.#names.has(servedName({ ...type, kind })))
    );
  }
}

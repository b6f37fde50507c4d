// The kinds that make pods: berth's own table, and the policy's entries over it.
import { entryOf } from '../../util/collections.ts';
import { collection, type Collection, groupOf, type KindName } from '../model/collection.ts';
import { BEHAVIOURS, type Behaviour } from './behaviours.ts';
import type { KindEntry } from './kind-entry.ts';
import { BUILT_IN_KINDS, OPERATOR_KINDS } from './shipped/kinds.ts';

export interface WorkloadKind extends Collection, Omit<KindEntry, 'kind' | 'like' | 'child'> {
  readonly like: Behaviour;
  /** The kind of the objects that it makes for each revision, and that own its pods. */
  readonly child?: WorkloadKind;
  /** The API server itself validates it. */
  readonly isBuiltIn: boolean;
}

/** A kind as berth writes it. It has its group unless the name alone means this kind. */
export interface QualifiedKind {
  readonly kind: string;
  readonly group?: string;
}

/** Only the cluster or an object can tell the version of a custom kind. */
function kindOf({ like = 'ReplicaSet', child, ...entry }: KindEntry, builtIn: readonly WorkloadKind[]): WorkloadKind {
  return {
    ...entry,
    ...collection(entry.kind, entry.group === '' ? 'v1' : `${entry.group}/v1`, 'namespaced'),
    like: BEHAVIOURS[like],
    child: builtIn.find(({ kind }) => kind === child),
    isBuiltIn: !entry.group.includes('.'),
  };
}

export const POD_KIND: WorkloadKind = {
  ...kindOf({ group: '', kind: 'Pod', shortName: 'po' }, []),
  like: BEHAVIOURS.Pod,
};

export const BUILT_IN_WORKLOADS = BUILT_IN_KINDS.reduce<readonly WorkloadKind[]>(
  (earlier, entry) => [...earlier, kindOf(entry, earlier)],
  [],
);

/** Old releases had the built-in kinds in other groups, and a file written by hand may name none. */
function customGroupOf(apiVersion: string): string {
  const group = groupOf(apiVersion);
  return group.includes('.') ? group : '';
}

export class WorkloadKinds {
  /** An earlier one wins. */
  readonly all: readonly WorkloadKind[];
  /** Those whose pods have a label with the workload's name. */
  readonly labelled: readonly WorkloadKind[];
  readonly #byName = new Map<string, WorkloadKind[]>();
  readonly #entries: readonly KindEntry[];

  /** `own` are the policy's entries. */
  constructor(readonly own: readonly KindEntry[] = []) {
    const isFirst = (entry: KindEntry, index: number, all: readonly KindEntry[]): boolean =>
      all.findIndex(({ group, kind }) => group === entry.group && kind === entry.kind) === index;
    this.#entries = [...own, ...OPERATOR_KINDS].filter(isFirst);
    const custom = this.#entries.flatMap((entry) => (entry.like ? kindOf(entry, BUILT_IN_WORKLOADS) : []));
    this.all = [...BUILT_IN_WORKLOADS, ...custom];
    this.labelled = custom.filter(({ nameLabel }) => nameLabel);
    for (const each of this.all) entryOf(this.#byName, each.kind, () => []).push(each);
  }

  /** Undefined for a Pod, and for a kind whose pods berth cannot tell. */
  find({ apiVersion, kind }: KindName): WorkloadKind | undefined {
    const group = customGroupOf(apiVersion);
    const namesakes = this.#byName.get(kind);
    return group === '' ? namesakes?.[0] : namesakes?.find((each) => each.group === group);
  }

  /** The same, and a Pod is a workload too, as it is in a manifest. */
  findWithPods(name: KindName): WorkloadKind | undefined {
    return name.kind === POD_KIND.kind && customGroupOf(name.apiVersion) === '' ? POD_KIND : this.find(name);
  }

  /** Whether an entry says no more of the kind than that it makes pods. */
  isIndirect({ apiVersion, kind }: KindName): boolean {
    return this.#entries.some((each) => !each.like && each.kind === kind && each.group === groupOf(apiVersion));
  }

  /** The kind that kubectl takes a word for: Deployment, deployments.apps, deploy or jobs.batch.volcano.sh. */
  named(word: string): WorkloadKind | undefined {
    const [name = '', ...rest] = word.toLowerCase().split('.');
    const group = rest.join('.');
    const found = [POD_KIND, ...this.all].filter(({ kind, plural, shortName }) =>
      [kind.toLowerCase(), plural, shortName].includes(name),
    );
    return (
      found.find((each) => each.group !== '' && `.${group}`.endsWith(`.${each.group}`)) ??
      (rest.length > 2 ? undefined : found[0])
    );
  }
}

export const SHIPPED_KINDS = new WorkloadKinds();

export function qualify(name: KindName): QualifiedKind {
  const { kind, apiVersion } = name;
  const group = customGroupOf(apiVersion);
  return group === '' || SHIPPED_KINDS.find({ kind, apiVersion: '' })?.group === group ? { kind } : { kind, group };
}

/** Whether its pods' controllers have its template as it is. Operators and OpenShift add to it. */
export function copiesTemplate({ podSets, child }: WorkloadKind): boolean {
  return podSets === undefined && child?.kind !== 'ReplicationController';
}

/** As kubectl takes it. A custom kind always has its group, so that it cannot pass for a built-in one. */
export function qualifiedName({ apiVersion, kind }: KindName): string {
  const group = customGroupOf(apiVersion);
  return group === '' || /^[a-z]+\.k8s\.io$/.test(group) ? kind : `${kind}.${group}`;
}

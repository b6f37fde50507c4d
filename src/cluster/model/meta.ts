import { NO_ENTRIES } from '../../util/collections.ts';
import type { Field } from '../../util/field.ts';
import type { Behaviour } from '../workloads/behaviours.ts';
import { type QualifiedKind, SHIPPED_KINDS, qualify } from '../workloads/workload-kinds.ts';
import type { Labels } from './selector.ts';

export const HOSTNAME_LABEL = 'kubernetes.io/hostname';
export const ZONE_LABEL = 'topology.kubernetes.io/zone';
export const REGION_LABEL = 'topology.kubernetes.io/region';
export const BETA_ZONE_LABEL = 'failure-domain.beta.kubernetes.io/zone';
export const BETA_REGION_LABEL = 'failure-domain.beta.kubernetes.io/region';
export const ARCH_LABEL = 'kubernetes.io/arch';
export const OS_LABEL = 'kubernetes.io/os';
export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

export interface Identity {
  /** `namespace/name`, or the name alone for an object outside namespaces. */
  readonly key: string;
  readonly name: string;
  readonly namespace: string;
  /** The key stands in where a file gives no UID. */
  readonly uid: string;
  readonly resourceVersion: string;
}

export interface Owner extends QualifiedKind {
  readonly apiVersion: string;
  readonly name: string;
  readonly uid: string;
  /** Undefined if its kind has no entry. */
  readonly like: Behaviour | undefined;
}

export function keyOf(namespace: string, name: string): string {
  return namespace === '' ? name : `${namespace}/${name}`;
}

export function readIdentity(object: Field, namespaced: boolean): Identity {
  const metadata = object.at('metadata');
  const name = metadata.at('name').required().text();
  const namespace = namespaced ? metadata.at('namespace').text('default') : '';
  const key = keyOf(namespace, name);
  const version = metadata.at('resourceVersion').value;
  return {
    key,
    name,
    namespace,
    uid: metadata.at('uid').text(key),
    resourceVersion: typeof version === 'string' ? version : '',
  };
}

export function readController(metadata: Field): Owner | undefined {
  const owner = metadata
    .at('ownerReferences')
    .items()
    .find((item) => item.at('controller').flag());
  if (!owner) return undefined;
  const type = { apiVersion: owner.at('apiVersion').text(), kind: owner.at('kind').text() };
  const { kind, group } = qualify(type);
  const like = SHIPPED_KINDS.find(type)?.like;
  return { apiVersion: type.apiVersion, kind, group, name: owner.at('name').text(), uid: owner.at('uid').text(), like };
}

export function readAnnotations(metadata: Field, longest = Infinity): Labels {
  const all = metadata.at('annotations').textMap();
  if (all.size === 0) return all;
  const kept = [...all].filter(([key, value]) => key !== LAST_APPLIED && value.length <= longest);
  return kept.length === all.size ? all : kept.length === 0 ? NO_ENTRIES : new Map(kept);
}

/** Whether berth's own chart made the object that has these labels. */
export function hasChartLabel(labels: Labels): boolean {
  return labels.get('helm.sh/chart')?.startsWith('berth-') ?? false;
}

export function isOfChart(object: Field): boolean {
  return hasChartLabel(object.at('metadata').at('labels').textMap());
}

// Tells whether a manifest's pod template is the one in the cluster, although the API server has filled that one in.
import { createHash } from 'node:crypto';
import { type Field, type JsonObject, isObject } from '../../util/field.ts';
import { compareText, words } from '../../util/text.ts';
import { parseMilli } from '../model/resources/quantity.ts';
import type { WorkloadKind } from './workload-kinds.ts';

const each = (keys: string, value: unknown): [string, unknown][] => keys.split(/\s+/).map((key) => [key, value]);

/** Values that mean the same as leaving the key out: the API server's defaults, and the zeros that it does not store. */
const DEFAULT_VALUES = new Map<string, unknown>([
  ...each('readOnly hostNetwork hostPID hostIPC stdin stdinOnce tty optional', false),
  ...each('initialDelaySeconds hostPort partition', 0),
  ...Object.entries({
    dnsPolicy: 'ClusterFirst',
    schedulerName: 'default-scheduler',
    terminationGracePeriodSeconds: 30,
    terminationMessagePath: '/dev/termination-log',
    terminationMessagePolicy: 'File',
    protocol: 'TCP',
    apiVersion: 'v1',
    divisor: 0,
    timeoutSeconds: 1,
    periodSeconds: 10,
    successThreshold: 1,
    failureThreshold: 3,
    scheme: 'HTTP',
    path: '/',
    defaultMode: 0o644,
    expirationSeconds: 3600,
    volumeMode: 'Filesystem',
    iscsiInterface: 'default',
  }),
]);

/** The labels that controllers add to a template, and the annotation of `kubectl rollout restart`, which apply keeps. */
const ADDED =
  /^(?:(?:rollouts-)?pod-template-hash|(?:batch\.kubernetes\.io\/)?(?:job-name|controller-uid)|kubectl\.kubernetes\.io\/restartedAt)$/;
const USER_MAPS = new Set(['labels', 'annotations', 'nodeSelector', 'matchLabels', 'volumeAttributes']);
const QUANTITY_MAPS = new Set(['requests', 'limits', 'overhead']);
/** Empty, these select everything. Left out, they do not. */
const SELECTORS = new Set(['labelSelector', 'namespaceSelector']);

function usualPullPolicy(image: unknown): string {
  const name = typeof image === 'string' ? image : '';
  const [, tag] = /:([^:/]+)$/.exec(name.replace(/@.*/, '')) ?? [];
  return (tag ?? (name.includes('@') ? '' : 'latest')) === 'latest' ? 'Always' : 'IfNotPresent';
}

function isDefault(key: string, value: unknown, owner: JsonObject, under: string): boolean {
  if (USER_MAPS.has(under)) return under !== 'matchLabels' && ADDED.test(key);
  if (value === undefined || value === null || value === '') return true;
  if (Array.isArray(value)) return value.length === 0 && !SELECTORS.has(key);
  if (key === 'imagePullPolicy' || key === 'pullPolicy')
    return value === usualPullPolicy(owner.image ?? owner.reference);
  return (key === 'restartPolicy' && under === 'spec' ? 'Always' : DEFAULT_VALUES.get(key)) === value;
}

/** Objects become lists of pairs, in the order of their keys. */
function canonical(value: unknown, key: string, under: string): unknown {
  if (Array.isArray(value)) return value.map((item) => canonical(item, key, under));
  if (!isObject(value)) {
    const isQuantity = QUANTITY_MAPS.has(under) || key === 'sizeLimit' || key === 'divisor';
    return isQuantity && (typeof value === 'string' || typeof value === 'number') ? parseMilli(String(value)) : value;
  }
  const { serviceAccount, ...rest } = value;
  const owner = key === 'spec' ? { ...rest, serviceAccountName: rest.serviceAccountName ?? serviceAccount } : value;
  return Object.entries(owner)
    .map(([name, inner]) => [name, canonical(inner, name, key)] as const)
    .filter(([name, inner]) => !isDefault(name, inner, owner, key))
    .toSorted(([a], [b]) => compareText(a, b));
}

function digest(value: unknown): string {
  return createHash('sha256')
    .update(JSON.stringify(canonical(value, '', '')))
    .digest('hex')
    .slice(0, 16);
}

/** One digest of the whole template, so that no private field in it can be guessed by itself. */
export function digestOf(template: Field): string {
  const { metadata, spec } = template.object();
  return digest({ metadata, spec });
}

/** The fields of each kind's spec that the API server lets nobody change. */
const IMMUTABLE: Readonly<Record<string, readonly string[]>> = {
  Deployment: ['selector'],
  ReplicaSet: ['selector'],
  DaemonSet: ['selector'],
  StatefulSet: words('selector serviceName podManagementPolicy volumeClaimTemplates'),
  Job: words('completions completionMode podFailurePolicy backoffLimitPerIndex successPolicy managedBy template'),
};

function immutablePart(key: string, field: Field): unknown {
  if (key === 'podManagementPolicy') return field.text('OrderedReady');
  if (key === 'completionMode') return field.text('NonIndexed');
  if (key === 'podFailurePolicy')
    return field.at('rules').list((rule) => [rule.at('action').value, rule.at('onExitCodes').value]);
  if (key === 'volumeClaimTemplates')
    return field.list((claim) => ({ metadata: claim.at('metadata').value, spec: claim.at('spec').value }));
  if (key !== 'template') return field.value;
  // A Job that has not started may change where its pods go.
  const spec = field.at('spec');
  const affinity = { ...spec.at('affinity').optional((given) => given.object()), nodeAffinity: null };
  return {
    spec: {
      ...spec.optional((given) => given.object()),
      affinity,
      nodeSelector: null,
      tolerations: null,
      schedulingGates: null,
    },
  };
}

export function immutableDigests({ kind, isBuiltIn }: WorkloadKind, spec: Field): Record<string, string> {
  return Object.fromEntries(
    ((isBuiltIn && IMMUTABLE[kind]) || []).map((key) => [key, digest({ [key]: immutablePart(key, spec.at(key)) })]),
  );
}

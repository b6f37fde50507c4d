// Whether pods are alike. Every cache of work that is done for a pod takes its key from here.
import { entryOf } from '../../../util/collections.ts';
import type { Pod } from './pod.ts';

/** The fields that each question about a pod depends on. */
const ASPECTS = {
  /** Which nodes it may go to. */
  nodes: ['nodeSelector', 'nodeAffinity', 'tolerations'],
  size: ['requests'],
  /** What it asks of the pods beside it, and of their devices. */
  company: ['podTerms', 'spread', 'hostPorts', 'deviceClaims'],
  /** Whose it is, and how much it matters. */
  owner: ['namespace', 'controller', 'priority'],
  /** Which selectors count it. */
  labels: ['namespace', 'labels', 'terminating'],
} as const satisfies Record<string, readonly (keyof Pod)[]>;

/** Pods never change, so a signature is good for as long as its pod is held. */
const wholeSignatures = new WeakMap<Pod, string>();

function serialize(value: unknown): string {
  return JSON.stringify(value, (_, each: unknown) => (each instanceof Map ? [...each] : each));
}

/** Most fields are empty, and those need no JSON. */
function serializeField(value: unknown): string {
  const isEmpty =
    value === undefined || (value instanceof Map ? value.size === 0 : Array.isArray(value) && value.length === 0);
  return isEmpty ? String(value === undefined) : serialize(value);
}

function wholeSignature(pod: Pod): string {
  const { key: _key, name: _name, uid, resourceVersion: _version, unschedulable: _verdict, ...rest } = pod;
  // A nominated pod does not count against itself.
  return serialize([{ ...rest, createdAt: 0, waitingSince: 0 }, pod.nominatedNodeName && uid]);
}

/** Equal for pods that are alike in the aspects. With none given, it is equal for pods that differ only in name and age. */
export function signatureOf(pod: Pod, ...aspects: readonly (keyof typeof ASPECTS)[]): string {
  if (aspects.length === 0) return entryOf(wholeSignatures, pod, () => wholeSignature(pod));
  let signature = '';
  for (const aspect of aspects) for (const field of ASPECTS[aspect]) signature += `${serializeField(pod[field])},`;
  return signature;
}

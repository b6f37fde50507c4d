// The extender protocol's messages. Envelope keys match in any letter case, as in Go.
import { keyOf } from '../../cluster/model/meta.ts';
import { type Node, readNode } from '../../cluster/model/nodes/node.ts';
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { readPod } from '../../cluster/model/pods/read-pod.ts';
import { Field } from '../../util/field.ts';
import { parseJson, readBody } from './body.ts';
import { LIMITS } from './limits.ts';

export interface NodesCall {
  readonly pod: Pod;
  readonly names: readonly string[];
  /** Each node's JSON by name, if they were sent whole. */
  readonly whole: ReadonlyMap<string, Buffer> | undefined;
}

export interface BindCall {
  readonly key: string;
  readonly namespace: string;
  readonly name: string;
  readonly uid: string;
  readonly nodeName: string;
}

export interface Proposal {
  readonly nodeName: string;
  readonly victimUids: readonly string[];
  /** The victims themselves, if they were sent whole. */
  readonly sent: readonly Pod[];
  readonly violations: number;
}

export interface PreemptCall {
  readonly pod: Pod;
  readonly proposals: readonly Proposal[];
}

export type ExplainCall = { readonly pod: Pod } | { readonly key: string };

/** Why a node is refused, as the reply has it. */
export interface Refusal {
  readonly message: string;
  readonly resolvable: boolean;
}

export interface FilterResult {
  readonly passed: readonly string[];
  readonly refused: ReadonlyMap<string, Refusal>;
}

export interface HostScore {
  readonly Host: string;
  readonly Score: number;
}

function readCallPod(call: Field): Pod {
  const pod = call.atAnyCase('Pod').required();
  if (pod.at('kind').text('Pod') !== 'Pod') pod.at('kind').expected('Pod');
  return readPod(pod);
}

function readNames(field: Field): readonly string[] {
  const { value } = field;
  if (Array.isArray(value) && value.length > LIMITS.nodes) field.fail(`has more than ${LIMITS.nodes} nodes`);
  return Array.isArray(value) && value.every((name) => typeof name === 'string') ? value : field.texts();
}

export function readNodesCall(bytes: Buffer): NodesCall {
  const { call, wholeNodes } = readBody(bytes);
  const pod = readCallPod(call);
  const names = call.atAnyCase('NodeNames');
  const nodes = call.atAnyCase('Nodes');
  if (!nodes.present && !names.present) names.fail('is required, or else Nodes');
  const listed = readNames(names);
  if (listed.length > 0 || !nodes.present) return { pod, names: listed, whole: undefined };
  if (nodes.atAnyCase('items').items().length > 0) nodes.fail('cannot be read');
  const nameOf = (json: Buffer, index: number): string =>
    Field.root(parseJson(json), 'api', ['Nodes', 'items', index]).at('metadata').at('name').required().text();
  const whole = new Map(wholeNodes.map((json, index) => [nameOf(json, index), json]));
  return { pod, names: [...whole.keys()], whole };
}

export function readWholeNode(name: string, json: Buffer): Node {
  return readNode(Field.root(parseJson(json), 'api', ['Nodes', 'items', name]));
}

export function readBindCall(bytes: Buffer): BindCall {
  const { call } = readBody(bytes);
  const text = (key: string): string => call.atAnyCase(key).required().text();
  const name = text('PodName');
  const namespace = text('PodNamespace');
  return { key: keyOf(namespace, name), namespace, name, uid: text('PodUID'), nodeName: text('Node') };
}

export function readPreemptCall(bytes: Buffer): PreemptCall {
  const { call } = readBody(bytes);
  const pod = readCallPod(call);
  const whole = call.atAnyCase('NodeNameToVictims');
  const isWhole = whole.present && Object.keys(whole.object()).length > 0;
  const field = isWhole ? whole : call.atAnyCase('NodeNameToMetaVictims');
  const byNode = field.map((entry) => entry);
  if (byNode.size > LIMITS.nodes) field.fail(`has more than ${LIMITS.nodes} nodes`);
  const proposals = Array.from(byNode, ([nodeName, entry]): Proposal => {
    const victims = entry
      .atAnyCase('Pods')
      .items()
      .filter(({ present }) => present);
    const sent = isWhole ? victims.map((victim) => readPod(victim)) : [];
    const victimUids = isWhole
      ? sent.map(({ uid }) => uid)
      : victims.map((each) => each.atAnyCase('UID').required().text());
    return { nodeName, victimUids, sent, violations: entry.atAnyCase('NumPDBViolations').integer() };
  });
  return { pod, proposals };
}

export function readExplainCall(bytes: Buffer): ExplainCall {
  const { call } = readBody(bytes);
  if (call.atAnyCase('pod').present) return { pod: readCallPod(call) };
  const name = call.atAnyCase('name');
  return {
    key: keyOf(call.atAnyCase('namespace').text('default'), name.text() || name.fail('is required, or else pod')),
  };
}

function failedNodes(refused: FilterResult['refused'], resolvable: boolean): Record<string, string> {
  // V8 would give an ordinary object a new layout for each name.
  // oxlint-disable-next-line typescript/no-unsafe-assignment -- it is empty
  const messages: Record<string, string> = Object.create(null);
  for (const [name, refusal] of refused) if (refusal.resolvable === resolvable) messages[name] = refusal.message;
  return messages;
}

/** Answers in the form that was sent. */
export function writeFilterReply({ whole }: NodesCall, { passed, refused }: FilterResult): string | Buffer {
  const rest = {
    FailedNodes: failedNodes(refused, true),
    FailedAndUnresolvableNodes: failedNodes(refused, false),
    Error: '',
  };
  if (!whole) return JSON.stringify({ Nodes: null, NodeNames: passed, ...rest });
  const comma = Buffer.from(',');
  return Buffer.concat([
    Buffer.from('{"Nodes":{"metadata":{},"items":['),
    ...passed.flatMap((name) => [comma, whole.get(name) ?? Buffer.of()]).slice(1),
    Buffer.from(`]},"NodeNames":null,${JSON.stringify(rest).slice(1)}`),
  ]);
}

export function writePreemptReply(allowed: readonly Proposal[]): string {
  const entries = allowed.map(
    ({ nodeName, victimUids, violations }) =>
      [nodeName, { Pods: victimUids.map((UID) => ({ UID })), NumPDBViolations: violations }] as const,
  );
  return JSON.stringify({ NodeNameToMetaVictims: Object.fromEntries(entries) });
}

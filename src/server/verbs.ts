// From a verb's body to its reply, whichever way the call came in.
import type { Handle } from '../extender/handle.ts';
import { LIMITS, TooLarge, Unready } from '../extender/protocol/limits.ts';
import * as wire from '../extender/protocol/wire.ts';
import { bind } from '../extender/verbs/bind.ts';
import { filter } from '../extender/verbs/filter.ts';
import { preempt } from '../extender/verbs/preempt.ts';
import { prioritize } from '../extender/verbs/prioritize.ts';
import type { Result, Verb } from '../telemetry/metrics.ts';
import { InputError, messageOf } from '../util/errors.ts';
import { type Explainer, NotFound } from './explainer.ts';

const LARGEST_REMEMBERED = 2 ** 20;

export interface Reply {
  readonly status: number;
  readonly json: string | Buffer;
}

export interface Endpoint {
  readonly bodyLimit: number;
  /** Never rejects: a failure is a reply too. */
  answer(body: Buffer): Promise<Reply>;
  /** For a call that failed before its body was whole. */
  refuse(error: unknown): Reply;
}

/** By path. */
export type Endpoints = ReadonlyMap<string, Endpoint>;

interface Answer {
  readonly json: Reply['json'];
  readonly refused?: boolean;
}

interface Fault {
  readonly status: number;
  readonly result: Result;
  readonly message: string;
}

function faultOf(error: unknown): Fault {
  const message = messageOf(error);
  if (error instanceof Unready) return { status: 503, result: 'unready', message };
  if (error instanceof NotFound) return { status: 404, result: 'invalid', message };
  if (error instanceof TooLarge) return { status: 413, result: 'invalid', message };
  if (error instanceof InputError) return { status: 400, result: 'invalid', message };
  return { status: 500, result: 'error', message: `internal error: ${message}` };
}

function endpoint(
  { log, metrics }: Handle,
  verb: Verb,
  bodyLimit: number,
  work: (body: Buffer) => Promise<Answer>,
): [path: string, Endpoint] {
  function refuse(error: unknown, seconds = 0): Reply {
    const { status, result, message } = faultOf(error);
    if (result === 'error') log.error({ verb, err: error }, message);
    else log[verb === 'explain' ? 'debug' : 'warn']({ verb }, `call refused: ${message}`);
    metrics.call(verb, result, seconds);
    // kube-scheduler throws away the body of any status but 200, and only these two replies have an Error.
    const inBand = verb === 'filter' || verb === 'bind';
    return { status: inBand ? 200 : status, json: JSON.stringify({ Error: message }) };
  }
  async function answer(body: Buffer): Promise<Reply> {
    const start = performance.now();
    try {
      const { json, refused } = await work(body);
      metrics.call(verb, refused ? 'refused' : 'ok', (performance.now() - start) / 1000);
      return { status: 200, json };
    } catch (error) {
      return refuse(error, (performance.now() - start) / 1000);
    }
  }
  return [`/${verb}`, { bodyLimit, answer, refuse }];
}

/** When every node passes, prioritize gets the very bytes that filter got, and need not read them again. */
function rememberingLast(read: (body: Buffer) => wire.NodesCall): (body: Buffer) => wire.NodesCall {
  let last: { readonly body: Buffer; readonly call: wire.NodesCall } | undefined;
  return (body) => {
    if (last?.body.equals(body)) return last.call;
    const call = read(body);
    last = body.length <= LARGEST_REMEMBERED ? { body, call } : undefined;
    return call;
  };
}

export function createEndpoints(handle: Handle, explainer: Explainer): Endpoints {
  const readNodesCall = rememberingLast(wire.readNodesCall);
  return new Map([
    endpoint(handle, 'filter', LIMITS.bodyBytes, async (body) => {
      const call = readNodesCall(body);
      const result = await filter(handle, call);
      return { json: wire.writeFilterReply(call, result), refused: result.passed.length === 0 };
    }),
    endpoint(handle, 'prioritize', LIMITS.bodyBytes, async (body) => ({
      json: JSON.stringify(await prioritize(handle, readNodesCall(body))),
    })),
    endpoint(handle, 'bind', LIMITS.smallBodyBytes, async (body) => {
      const { refusal } = await bind(handle, wire.readBindCall(body));
      return { json: JSON.stringify({ Error: refusal ?? '' }), refused: refusal !== undefined };
    }),
    endpoint(handle, 'preempt', LIMITS.bodyBytes, async (body) => {
      const allowed = await preempt(handle, wire.readPreemptCall(body));
      return { json: wire.writePreemptReply(allowed), refused: allowed.length === 0 };
    }),
    endpoint(handle, 'explain', LIMITS.smallBodyBytes, async (body) => ({
      json: await explainer.json(wire.readExplainCall(body)),
    })),
  ]);
}

import type { FastifyError, FastifyInstance, FastifyReply } from 'fastify';
import { InputError, codeOf, messageOf } from '../model/errors.ts';
import { formatAmount } from '../model/quantity.ts';
import type { Result, Verb } from '../telemetry/metrics.ts';
import { bind } from './bind.ts';
import type { Desk } from './desk.ts';
import { type Explainer, NotFound } from './explainer.ts';
import { filter } from './filter.ts';
import { LIMITS, Unready } from './limits.ts';
import { preempt } from './preempt.ts';
import { prioritize } from './prioritize.ts';
import * as wire from './wire.ts';

const JSON_TYPE = 'application/json';
const LARGEST_REMEMBERED = 2 ** 20;

interface Answer {
  readonly body: string | Buffer;
  readonly refused?: boolean;
}

interface Fault {
  readonly status: number;
  readonly result: Result;
  readonly message: string;
}

function faultOf(error: unknown, bodyLimit: number): Fault {
  const message = messageOf(error);
  if (error instanceof Unready) return { status: 503, result: 'unready', message };
  if (error instanceof InputError) return { status: error instanceof NotFound ? 404 : 400, result: 'invalid', message };
  if (codeOf(error) === 'FST_ERR_CTP_BODY_TOO_LARGE') {
    return {
      status: 413,
      result: 'invalid',
      message: `the body is larger than ${formatAmount('memory', bodyLimit)} bytes`,
    };
  }
  const isHttpFault = error instanceof Error && 'statusCode' in error && Number(error.statusCode) < 500;
  return isHttpFault
    ? { status: 400, result: 'invalid', message }
    : { status: 500, result: 'error', message: `internal error: ${message}` };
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

export function addVerbs(app: FastifyInstance, desk: Desk, explainer: Explainer): void {
  const { log, metrics } = desk;
  const readNodesCall = rememberingLast(wire.readNodesCall);
  app.removeAllContentTypeParsers();
  for (const type of [JSON_TYPE, '*'])
    app.addContentTypeParser(type, { parseAs: 'buffer' }, (_request, body, done) => done(null, body));

  function route(verb: Verb, bodyLimit: number, answer: (body: Buffer) => Promise<Answer>): void {
    function fail(error: unknown, reply: FastifyReply, seconds: number): void {
      const { status, result, message } = faultOf(error, bodyLimit);
      if (result === 'error') log.error({ verb, err: error }, message);
      else log[verb === 'explain' ? 'debug' : 'warn']({ verb }, `call refused: ${message}`);
      metrics.call(verb, result, seconds);
      // kube-scheduler throws away the body of any status but 200, and only these two replies have an Error.
      const inBand = verb === 'filter' || verb === 'bind';
      void reply
        .code(inBand ? 200 : status)
        .type(JSON_TYPE)
        .send(JSON.stringify({ Error: message }));
    }
    const errorHandler = (error: FastifyError, _request: unknown, reply: FastifyReply): void => fail(error, reply, 0);

    app.post(`/${verb}`, { bodyLimit, errorHandler }, ({ body, headers }, reply) => {
      const start = performance.now();
      const seconds = (): number => (performance.now() - start) / 1000;
      // Any web page can make a browser post to loopback.
      if (headers.origin !== undefined && !headers.origin.endsWith(`://${headers.host}`)) {
        return fail(new InputError('calls from other web pages are not accepted'), reply, 0);
      }
      answer(Buffer.isBuffer(body) ? body : Buffer.of()).then(
        (result) => {
          // Past Fastify's reply pipeline, which has nothing to add to finished JSON.
          reply.hijack().raw.setHeader('content-type', JSON_TYPE).end(result.body);
          metrics.call(verb, result.refused ? 'refused' : 'ok', seconds());
        },
        (error: unknown) => fail(error, reply, seconds()),
      );
    });
  }

  route('filter', LIMITS.bodyBytes, async (body) => {
    const call = readNodesCall(body);
    const result = await filter(desk, call);
    return { body: wire.writeFilterReply(call, result), refused: result.passed.length === 0 };
  });
  route('prioritize', LIMITS.bodyBytes, async (body) => ({
    body: JSON.stringify(await prioritize(desk, readNodesCall(body))),
  }));
  route('bind', LIMITS.smallBodyBytes, async (body) => {
    const { refusal } = await bind(desk, wire.readBindCall(body));
    return { body: JSON.stringify({ Error: refusal ?? '' }), refused: refusal !== undefined };
  });
  route('preempt', LIMITS.bodyBytes, async (body) => {
    const allowed = await preempt(desk, wire.readPreemptCall(body));
    return { body: wire.writePreemptReply(allowed), refused: allowed.length === 0 };
  });
  route('explain', LIMITS.smallBodyBytes, async (body) => ({
    body: await explainer.json(wire.readExplainCall(body)),
  }));
}

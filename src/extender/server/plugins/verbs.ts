// The routes that kube-scheduler calls, and /explain.
import type { ServerResponse } from 'node:http';
import type { FastifyError, FastifyPluginCallback, FastifyReply } from 'fastify';
import type { Background } from '../../../util/background.ts';
import { InputError, NotFound, Unready } from '../../../util/errors.ts';
import type { Result, Verb } from '../../../util/telemetry/metrics.ts';
import { formatBytes } from '../../../util/text.ts';
import type { Handle } from '../../handle.ts';
import { LIMITS } from '../../protocol/limits.ts';
import * as wire from '../../protocol/wire.ts';
import { bind } from '../../verbs/bind.ts';
import { filter } from '../../verbs/filter.ts';
import { preempt } from '../../verbs/preempt.ts';
import { prioritize } from '../../verbs/prioritize.ts';
import type { Explainer } from '../explainer.ts';

const JSON_TYPE = 'application/json';

interface Answer {
  readonly json: string | Buffer;
  /** The call worked, and the answer is no. */
  readonly refused?: boolean;
}

function describeError(error: FastifyError, bodyLimit: number): [status: number, result: Result, message: string] {
  const { code, statusCode = 500, message } = error;
  if (error instanceof Unready) return [503, 'unready', message];
  if (error instanceof NotFound) return [404, 'invalid', message];
  if (code === 'FST_ERR_CTP_BODY_TOO_LARGE')
    return [413, 'invalid', `the body is larger than ${formatBytes(bodyLimit)} bytes`];
  if (error instanceof InputError || statusCode < 500) return [400, 'invalid', message];
  return [500, 'error', `internal error: ${message}`];
}

function hangUpOf(response: ServerResponse): Promise<void> {
  return new Promise((resolve) => {
    if (response.destroyed) resolve();
    response.once('close', () => response.writableEnded || resolve());
  });
}

interface VerbOptions {
  readonly handle: Handle;
  readonly explainer: Explainer;
  readonly background: Background;
}

export const verbs: FastifyPluginCallback<VerbOptions> = (app, { handle, explainer, background }, done) => {
  const { log, metrics } = handle;
  // Bodies stay bytes until the protocol's own reader has checked its limits.
  app.removeAllContentTypeParsers();
  for (const type of [JSON_TYPE, '*']) {
    app.addContentTypeParser(type, { parseAs: 'buffer' }, (_request, body, parsed) => parsed(null, body));
  }

  function route(
    verb: Verb,
    bodyLimit: number,
    work: (body: Buffer, response: ServerResponse) => Promise<Answer>,
  ): void {
    function refuse(error: FastifyError, reply: FastifyReply, seconds: number): FastifyReply {
      const [status, result, message] = describeError(error, bodyLimit);
      if (result === 'error') log.error({ verb, err: error }, message);
      else log[verb === 'explain' ? 'debug' : 'warn']({ verb }, `call refused: ${message}`);
      metrics.call(verb, result, seconds);
      // kube-scheduler throws away the body of any status but 200, and only these two replies have an Error.
      return reply.code(verb === 'filter' || verb === 'bind' ? 200 : status).send({ Error: message });
    }
    app.post(`/${verb}`, {
      bodyLimit,
      errorHandler: (error, _request, reply) => void refuse(error, reply, 0),
      handler({ body }, reply) {
        const start = performance.now();
        const seconds = (): number => (performance.now() - start) / 1000;
        work(Buffer.isBuffer(body) ? body : Buffer.of(), reply.raw).then(
          ({ json, refused }) => {
            if (verb !== 'explain') background.noteCall();
            metrics.call(verb, refused ? 'refused' : 'ok', seconds());
            void reply.type(JSON_TYPE).send(json);
          },
          (error: FastifyError) => void refuse(error, reply, seconds()),
        );
      },
    });
  }

  route('filter', LIMITS.bodyBytes, async (body) => {
    const call = wire.readNodesCall(body);
    const result = await filter(handle, call);
    return { json: wire.writeFilterReply(call, result), refused: result.passed.length === 0 };
  });
  route('prioritize', LIMITS.bodyBytes, async (body) => ({
    json: JSON.stringify(await prioritize(handle, wire.readNodesCall(body))),
  }));
  route('bind', LIMITS.smallBodyBytes, async (body, response) => {
    const { refusal } = await bind(handle, wire.readBindCall(body), hangUpOf(response));
    return { json: JSON.stringify({ Error: refusal ?? '' }), refused: refusal !== undefined };
  });
  route('preempt', LIMITS.bodyBytes, async (body) => {
    const allowed = await preempt(handle, wire.readPreemptCall(body));
    return { json: wire.writePreemptReply(allowed), refused: allowed.length === 0 };
  });
  route('explain', LIMITS.smallBodyBytes, async (body) => ({ json: await explainer.json(wire.readExplainCall(body)) }));
  done();
};

import type { FastifyError, FastifyInstance, FastifyReply } from 'fastify';
import { TooLarge } from '../extender/protocol/limits.ts';
import { formatAmount } from '../model/quantity.ts';
import { InputError } from '../util/errors.ts';
import type { Endpoints, Reply } from './verbs.ts';

const JSON_TYPE = 'application/json';

function send(reply: FastifyReply, { status, json }: Reply): FastifyReply {
  return reply.code(status).type(JSON_TYPE).send(json);
}

/** Fastify's complaints about a request are the caller's fault. */
function causeOf(error: FastifyError, bodyLimit: number): Error {
  if (error.code === 'FST_ERR_CTP_BODY_TOO_LARGE') {
    return new TooLarge(`the body is larger than ${formatAmount('memory', bodyLimit)} bytes`);
  }
  return (error.statusCode ?? 500) < 500 ? new InputError(error.message) : error;
}

export function addVerbs(app: FastifyInstance, endpoints: Endpoints): void {
  app.removeAllContentTypeParsers();
  for (const type of [JSON_TYPE, '*'])
    app.addContentTypeParser(type, { parseAs: 'buffer' }, (_request, body, done) => done(null, body));

  for (const [path, endpoint] of endpoints) {
    const { bodyLimit } = endpoint;
    const errorHandler = (error: FastifyError, _request: unknown, reply: FastifyReply): void =>
      void send(reply, endpoint.refuse(causeOf(error, bodyLimit)));
    app.post(path, { bodyLimit, errorHandler }, async ({ body, headers }, reply) => {
      // Any web page can make a browser post to loopback.
      if (headers.origin !== undefined && !headers.origin.endsWith(`://${headers.host}`)) {
        return send(reply, endpoint.refuse(new InputError('calls from other web pages are not accepted')));
      }
      return send(reply, await endpoint.answer(Buffer.isBuffer(body) ? body : Buffer.of()));
    });
  }
}

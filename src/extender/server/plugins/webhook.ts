// The routes that the API server calls for each new pod of a labelled namespace.
import type { FastifyPluginCallback } from 'fastify';
import { InputError, messageOf } from '../../../util/errors.ts';
import type { Metrics } from '../../../util/telemetry/metrics.ts';
import { readBody } from '../../protocol/body.ts';
import { LIMITS } from '../../protocol/limits.ts';
import { mutate } from '../../webhook/mutate.ts';

interface WebhookOptions {
  readonly schedulerName: string;
  readonly metrics: Metrics;
}

export const webhook: FastifyPluginCallback<WebhookOptions> = (app, { schedulerName, metrics }, done) => {
  app.removeAllContentTypeParsers();
  app.addContentTypeParser('application/json', { parseAs: 'buffer' }, (_request, body, parsed) => parsed(null, body));
  // The API server admits the pod unchanged after any status but 200.
  app.setErrorHandler((error, _request, reply) => {
    metrics.count('admissions_total', 'invalid');
    return error instanceof InputError ? reply.code(400).send({ Error: messageOf(error) }) : reply.send(error);
  });
  for (const [path, hasGate] of [
    ['/mutate', false],
    ['/mutate/gated', true],
  ] as const) {
    app.post(path, { bodyLimit: LIMITS.smallBodyBytes }, ({ body }) => {
      const answer = mutate(readBody(Buffer.isBuffer(body) ? body : Buffer.of()).call, { schedulerName, hasGate });
      metrics.count('admissions_total', 'ok');
      return answer;
    });
  }
  done();
};

// A validating admission webhook on loopback, for one test.
import { once } from 'node:events';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { Field, type JsonObject } from '../../src/util/field.ts';
import { Authority } from './certificates.ts';
import { object } from './objects.ts';
import { freePort, until } from './processes.ts';
import type { Stage } from './stage.ts';

const PROBE = 'webhook-probe';

/** `review` gets each request to create the resource, and returns why it is denied, if it is. Resolves once it is called. */
export async function startWebhook(
  stage: Stage,
  resource: string,
  review: (request: JsonObject) => string | undefined,
): Promise<void> {
  const authority = new Authority('webhook');
  let isCalled = false;
  const server = createServer(authority.server('webhook'), (incoming, response) => {
    void json(incoming).then((body) => {
      const request = Field.root(body).at('request').object();
      isCalled = true;
      const message = request.name === PROBE ? undefined : review(request);
      const verdict = { uid: request.uid, allowed: message === undefined, status: { message } };
      response.setHeader('content-type', 'application/json');
      return response.end(JSON.stringify({ ...Field.root(body).object(), request: undefined, response: verdict }));
    });
  });
  const port = await freePort();
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const webhook = {
    name: 'test.example.com',
    clientConfig: { url: `https://127.0.0.1:${port}`, caBundle: btoa(authority.root.cert) },
    rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: [resource, 'podtemplates'] }],
    sideEffects: 'NoneOnDryRun',
    admissionReviewVersions: ['v1'],
  };
  const configuration = object('admissionregistration.k8s.io/v1', 'ValidatingWebhookConfiguration', 'test', {
    webhooks: [webhook],
  });
  await stage.create(configuration);
  stage.keep({ stop: () => stage.plane.remove(configuration).finally(() => server.close().closeAllConnections()) });
  const probe = object('v1', 'PodTemplate', PROBE, { template: { spec: { containers: [{ name: 'c', image: 'c' }] } } });
  await until('the webhook to be called', () =>
    stage.plane.api('POST', '/api/v1/namespaces/default/podtemplates?dryRun=All', probe).then(() => isCalled),
  );
}

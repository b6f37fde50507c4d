// Admission webhooks on loopback, for one test.
import { once } from 'node:events';
import { createServer } from 'node:https';
import { json } from 'node:stream/consumers';
import { append } from '../../src/analysis/api-server/admission/defaults.ts';
import { Field, type JsonObject } from '../../src/util/field.ts';
import { Authority } from './certificates.ts';
import { ControlPlane } from './control-plane.ts';
import { object } from './objects.ts';
import { freePort, until } from './processes.ts';
import type { Stage } from './stage.ts';

const PROBE = 'webhook-probe';

interface Hook {
  readonly kind: 'Validating' | 'Mutating';
  readonly name: string;
  readonly resource: string;
  readonly respond: (request: JsonObject) => JsonObject;
  /** More fields of the webhook. */
  readonly rest?: JsonObject;
}

/** Resolves once the API server calls it. */
async function start(
  plane: ControlPlane,
  { kind, name, resource, respond, rest }: Hook,
): Promise<{ stop(): Promise<void> }> {
  const authority = new Authority('webhook');
  let isCalled = false;
  const server = createServer(authority.server('webhook'), (incoming, response) => {
    void json(incoming).then((body) => {
      const request = Field.root(body).at('request').object();
      isCalled = true;
      const verdict = { uid: request.uid, allowed: true, ...(request.name !== PROBE && respond(request)) };
      response.setHeader('content-type', 'application/json');
      return response.end(JSON.stringify({ ...Field.root(body).object(), request: undefined, response: verdict }));
    });
  });
  const port = await freePort();
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const webhookFor = (resources: string, more?: JsonObject): JsonObject => ({
    name: `${resources}.example.com`,
    clientConfig: { url: `https://127.0.0.1:${port}`, caBundle: btoa(authority.root.cert) },
    rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: [resources] }],
    sideEffects: 'NoneOnDryRun',
    admissionReviewVersions: ['v1'],
    ...more,
  });
  const configuration = object('admissionregistration.k8s.io/v1', `${kind}WebhookConfiguration`, name, {
    webhooks: [{ ...webhookFor(resource, rest), name: 'test.example.com' }, webhookFor('podtemplates')],
  });
  await plane.create(configuration);
  const probe = object('v1', 'PodTemplate', PROBE, { template: { spec: { containers: [{ name: 'c', image: 'c' }] } } });
  await until('the webhook to be called', () =>
    plane.api('POST', '/api/v1/namespaces/default/podtemplates?dryRun=All', probe).then(() => isCalled),
  );
  return { stop: () => plane.remove(configuration).finally(() => server.close().closeAllConnections()) };
}

/** `review` gets each request to create the resource, and returns why it is denied, if it is. */
export async function startWebhook(
  stage: Stage,
  resource: string,
  review: (request: JsonObject) => string | undefined,
): Promise<void> {
  const respond = (request: JsonObject): JsonObject => {
    const message = review(request);
    return { allowed: message === undefined, status: { message } };
  };
  stage.keep(await start(stage.plane, { kind: 'Validating', name: 'test', resource, respond }));
}

/** `change` gets each new pod, and changes its spec in place. */
export function startInjector(
  plane: ControlPlane,
  name: string,
  change: (pod: Field) => void,
  rest?: JsonObject,
): Promise<{ stop(): Promise<void> }> {
  const respond = (request: JsonObject): JsonObject => {
    const pod = Field.root(request.object);
    change(pod);
    return {
      patchType: 'JSONPatch',
      patch: btoa(JSON.stringify([{ op: 'replace', path: '/spec', value: pod.at('spec').value }])),
    };
  };
  return start(plane, { kind: 'Mutating', name, resource: 'pods', respond, rest });
}

/** What a mesh adds: a proxy, and a scratch volume for it. */
export function addSidecar(pod: Field, cpu: string): void {
  const spec = pod.at('spec');
  append(spec, 'containers', { name: 'proxy', image: 'proxy:1', resources: { requests: { cpu } } });
  append(spec, 'volumes', { name: 'proxy-socket', emptyDir: {} });
}

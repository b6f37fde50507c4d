// The listener for the admission webhook. The API server must reach it over TLS, and must not reach the verbs.
import { Server as HttpsServer } from 'node:https';
import type { TlsOptions } from 'node:tls';
import type { FastifyInstance } from 'fastify';
import type { ApiClient } from '../../cluster/kube/api-client.ts';
import { InputError } from '../../util/errors.ts';
import { type Runtime, keepRunning } from '../../util/telemetry/runtime.ts';
import { OwnCertificate } from '../webhook/own-certificate.ts';
import { newApp } from './app.ts';
import { webhook } from './plugins/webhook.ts';
import { type TlsFiles, loadTls } from './tls.ts';

/** Files that something else renews, or the name of the MutatingWebhookConfiguration to publish berth's own certificate in. */
export type WebhookCertificate = TlsFiles | { readonly configuration: string };

export interface WebhookServer {
  readonly app: FastifyInstance;
  /** Resolves after a first attempt to publish the certificate, so that a replica is trusted before it is ready. */
  start(signal: AbortSignal): Promise<void>;
  hasCertificate(): boolean;
}

export async function createWebhookServer(
  certificate: WebhookCertificate,
  [schedulerName, second]: readonly string[],
  api: ApiClient | undefined,
  runtime: Runtime,
): Promise<WebhookServer> {
  if (schedulerName === undefined || second !== undefined)
    throw new InputError('the webhook needs one --scheduler-name to give to pods');
  if (!api) throw new InputError('the webhook needs a live cluster, not a snapshot');
  const files = 'cert' in certificate ? await loadTls(certificate) : undefined;
  const app = newApp([], files?.options ?? {});
  void app.register(webhook, { schedulerName, metrics: runtime.metrics });
  const serve = (options: TlsOptions): void => {
    if (app.server instanceof HttpsServer) app.server.setSecureContext(options);
  };
  const own = 'cert' in certificate ? undefined : new OwnCertificate(api, certificate.configuration, runtime, serve);
  return {
    app,
    hasCertificate: () => own?.isTrusted ?? true,
    async start(signal) {
      files?.follow(serve, runtime.log, signal);
      await own?.refresh();
      if (own) keepRunning("the renewal of the webhook's certificate", () => own.run(signal), runtime, signal);
    },
  };
}

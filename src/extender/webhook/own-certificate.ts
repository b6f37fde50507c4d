// The webhook's certificate, where nothing else issues one. Each replica signs its own, keeps the key in memory, and adds
// the certificate to the caBundle of the webhook's configuration. It serves a new one only once that is trusted.
import { X509Certificate } from 'node:crypto';
import type { ApiClient } from '../../cluster/kube/api-client.ts';
import { accessError, hasStatus } from '../../cluster/kube/api-error.ts';
import { collection, pathOf } from '../../cluster/model/collection.ts';
import { messageOf } from '../../util/errors.ts';
import { Field } from '../../util/field.ts';
import type { Runtime } from '../../util/telemetry/runtime.ts';

const CONFIGURATIONS = collection('MutatingWebhookConfiguration', 'admissionregistration.k8s.io/v1', 'cluster');
/** The API server's clock may be behind. */
const BACKDATED_MS = 3_600_000;
/** Each restart leaves a certificate behind. A running replica whose own has been pushed out adds it again. */
const MOST_CERTIFICATES = 50;
const MOST_CONFLICTS = 5;
const TIMEOUT_MS = 5000;

export interface KeyPair {
  readonly cert: string;
  readonly key: string;
}

interface Issued extends KeyPair {
  readonly host: string;
  readonly renewAt: number;
}

function expiryOf(pem: string): number {
  try {
    return Date.parse(new X509Certificate(pem).validTo);
  } catch {
    return 0;
  }
}

function certificatesIn(clientConfig: Field): string[] {
  const bundle = Buffer.from(clientConfig.at('caBundle').text(), 'base64').toString();
  return bundle.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
}

function hostOf(clientConfig: Field): string {
  const service = clientConfig.at('service').required();
  return `${service.at('name').text()}.${service.at('namespace').text()}.svc`;
}

export class OwnCertificate {
  readonly #api: Pick<ApiClient, 'json' | 'write'>;
  readonly #path: string;
  readonly #runtime: Runtime;
  readonly #serve: (pair: KeyPair) => void;
  #serving: Issued | undefined;
  /** In the bundle since the last look, or about to be. */
  #next: Issued | undefined;
  #problem: string | undefined = 'the webhook has no certificate yet';

  /** `name` is that of the MutatingWebhookConfiguration. */
  constructor(api: Pick<ApiClient, 'json' | 'write'>, name: string, runtime: Runtime, serve: (pair: KeyPair) => void) {
    this.#api = api;
    this.#path = pathOf(CONFIGURATIONS, '', name);
    this.#runtime = runtime;
    this.#serve = serve;
  }

  /** Whether the last look found the certificate in use to be trusted. */
  get isTrusted(): boolean {
    return this.#problem === undefined;
  }

  /** It looks again and again, since a tool that applies the chart may empty the bundle. */
  async run(signal: AbortSignal): Promise<void> {
    const { pause, timing } = this.#runtime;
    for (; !signal.aborted; await pause(timing.certificateCheckMs, signal)) await this.refresh();
  }

  /** It never throws: the webhook fails open, and scheduling does not depend on it. */
  async refresh(conflicts = 0): Promise<void> {
    try {
      await this.#publish();
      this.#problem = undefined;
    } catch (error) {
      if (hasStatus(error, 409) && conflicts < MOST_CONFLICTS) return this.refresh(conflicts + 1);
      const problem = messageOf(accessError(error, 'get and patch', CONFIGURATIONS) ?? error);
      if (problem !== this.#problem) this.#runtime.log.warn(`cannot publish the webhook's certificate: ${problem}`);
      this.#problem = problem;
    }
  }

  async #publish(): Promise<void> {
    const configuration = Field.root(await this.#api.json({ path: this.#path, timeoutMs: TIMEOUT_MS }));
    const [webhook = configuration.at('webhooks').fail('is empty')] = configuration.at('webhooks').items();
    const clientConfig = webhook.at('clientConfig');
    const [host, listed, now] = [hostOf(clientConfig), certificatesIn(clientConfig), this.#runtime.now()];
    // Every API server has had a whole interval to see it.
    if (this.#next && listed.includes(this.#next.cert)) this.#switchTo(this.#next);
    if (this.#serving?.host !== host || now > this.#serving.renewAt) this.#next ??= await this.#issue(host, now);
    // With none in use there is no gap to avoid.
    if (this.#next && !this.#serving) this.#switchTo(this.#next);

    const own = [this.#serving, this.#next].flatMap((each) => each?.cert ?? []);
    if (own.every((cert) => listed.includes(cert))) return;
    const others = listed.filter((cert) => !own.includes(cert) && expiryOf(cert) > now);
    const bundle = `${[...others, ...own].slice(-MOST_CERTIFICATES).join('\n')}\n`;
    const body = [
      {
        op: 'replace',
        path: '/metadata/resourceVersion',
        value: configuration.at('metadata').at('resourceVersion').text(),
      },
      { op: 'add', path: '/webhooks/0/clientConfig/caBundle', value: Buffer.from(bundle).toString('base64') },
    ];
    await this.#api.write({ method: 'PATCH', path: this.#path, body, timeoutMs: TIMEOUT_MS });
  }

  #switchTo(issued: Issued): void {
    this.#serve(issued);
    [this.#serving, this.#next] = [issued, undefined];
  }

  async #issue(host: string, now: number): Promise<Issued> {
    const { certificateLifeMs } = this.#runtime.timing;
    const { default: selfsigned } = await import('selfsigned');
    const { cert, private: key } = await selfsigned.generate([{ name: 'commonName', value: 'berth' }], {
      keyType: 'ec',
      algorithm: 'sha256',
      notBeforeDate: new Date(now - BACKDATED_MS),
      notAfterDate: new Date(now + certificateLifeMs),
      extensions: [
        { name: 'extKeyUsage', serverAuth: true },
        { name: 'subjectAltName', altNames: [{ type: 2, value: host }] },
      ],
    });
    return { cert: cert.trim(), key, host, renewAt: now + certificateLifeMs / 3 };
  }
}

import { X509Certificate, createPrivateKey } from 'node:crypto';
import { type TlsOptions, createSecureContext } from 'node:tls';
import { InputError, messageOf } from '../../util/errors.ts';
import { watchContent } from '../../util/file-watch.ts';
import type { Logger } from '../../util/telemetry/logger.ts';
import { readText } from '../../util/text-file.ts';

export interface TlsFiles {
  readonly cert: string;
  readonly key: string;
  /** With this, every client must show a certificate that it signed. */
  readonly clientCa: string | undefined;
}

const SEPARATOR = '\0';

/** The files as one text, so that a certificate and its key change together. */
async function readBundle({ cert, key, clientCa }: TlsFiles): Promise<string> {
  const paths = clientCa === undefined ? [cert, key] : [cert, key, clientCa];
  return (await Promise.all(paths.map((path) => readText(path)))).join(SEPARATOR);
}

function optionsFrom(bundle: string, files: TlsFiles): TlsOptions {
  const [cert, key, ca] = bundle.split(SEPARATOR);
  const check = (what: string, test: () => unknown): void => {
    try {
      test();
    } catch (error) {
      throw new InputError(`${what} (${messageOf(error)})`, { cause: error });
    }
  };
  const notAPair = `${files.cert} and ${files.key} must be a PEM certificate and its key`;
  check(notAPair, () => {
    // A secure context takes a key of another type than the certificate's, and then fails every handshake.
    if (!new X509Certificate(cert ?? '').checkPrivateKey(createPrivateKey(key ?? '')))
      throw new Error('they do not match');
    createSecureContext({ cert, key });
  });
  // Node takes a file with no certificate in it, and then trusts the public authorities instead.
  if (ca !== undefined) check(`${files.clientCa} must hold a PEM certificate`, () => new X509Certificate(ca));
  return { cert, key, ca, requestCert: ca !== undefined, rejectUnauthorized: true, minVersion: 'TLSv1.2' };
}

export interface LiveTls {
  readonly options: TlsOptions;
  /** Calls `apply` whenever the files have changed to something usable. */
  follow(apply: (options: TlsOptions) => void, log: Logger, signal: AbortSignal): void;
}

export async function loadTls(files: TlsFiles): Promise<LiveTls> {
  const initial = await readBundle(files);
  return {
    options: optionsFrom(initial, files),
    follow(apply, log, signal) {
      const onChange = (bundle: string | Error): void => {
        try {
          if (bundle instanceof Error) throw bundle;
          apply(optionsFrom(bundle, files));
          log.info('TLS files reloaded');
        } catch (error) {
          log.error(`keeping the last good TLS files: ${messageOf(error)}`);
        }
      };
      watchContent(initial, () => readBundle(files), onChange, signal);
    },
  };
}

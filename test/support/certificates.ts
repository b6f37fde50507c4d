// Throw-away certificate authorities, made with openssl.
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Scratch } from './processes.ts';

export interface KeyPair {
  readonly certFile: string;
  readonly keyFile: string;
  readonly cert: string;
  readonly key: string;
}

function makePair(name: string, args: readonly string[]): KeyPair {
  const scratch = new Scratch();
  const [certFile, keyFile] = [join(scratch.path, 'tls.crt'), join(scratch.path, 'tls.key')];
  // The system's configuration would add extensions of its own.
  const config = scratch.write('openssl.cnf', '[req]\ndistinguished_name = names\n[names]\n');
  const request = ['req', '-x509', '-config', config, '-days', '2', '-subj', `/CN=${name}`, '-out', certFile];
  const newKey = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', keyFile];
  execFileSync('openssl', [...request, ...newKey, ...args], { stdio: 'pipe' });
  return { certFile, keyFile, cert: readFileSync(certFile, 'utf8'), key: readFileSync(keyFile, 'utf8') };
}

export class Authority {
  readonly root: KeyPair;

  /** With a parent, it is an intermediate authority. */
  constructor(name: string, parent?: Authority) {
    const issuer = parent ? ['-CA', parent.root.certFile, '-CAkey', parent.root.keyFile] : [];
    this.root = makePair(name, [
      ...issuer,
      '-addext',
      'basicConstraints=critical,CA:TRUE',
      '-addext',
      'keyUsage=keyCertSign',
    ]);
  }

  /** `altName` is in openssl's form, such as DNS:example.test. */
  server(name: string, altName = 'IP:127.0.0.1'): KeyPair {
    return this.#issue(name, ['extendedKeyUsage=serverAuth', `subjectAltName=${altName}`]);
  }

  client(name: string): KeyPair {
    return this.#issue(name, ['extendedKeyUsage=clientAuth']);
  }

  #issue(name: string, extensions: readonly string[]): KeyPair {
    const { certFile, keyFile } = this.root;
    return makePair(name, ['-CA', certFile, '-CAkey', keyFile, ...extensions.flatMap((each) => ['-addext', each])]);
  }
}

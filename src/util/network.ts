// Loads the HTTP client only for work that needs the network.
import type Undici from 'undici';
import { InputError } from './errors.ts';

/** undici parses HTTP in WebAssembly, for which V8 reserves 10 GB of addresses. Without them it would crash later. */
export async function loadUndici(): Promise<typeof Undici> {
  try {
    // oxlint-disable-next-line no-new -- only whether it throws matters
    new WebAssembly.Memory({ initial: 1 });
  } catch (error) {
    throw new InputError(
      'the HTTP client cannot start within the limit on virtual memory (ulimit -v); lift the limit, or set NODE_OPTIONS=--disable-wasm-trap-handler',
      { cause: error },
    );
  }
  return (await import('undici')).default;
}

// Node.js has it, but its types come only with those of browsers.
declare const WebAssembly: { readonly Memory: new (size: { readonly initial: number }) => unknown };

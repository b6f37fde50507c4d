// One request to the API server. It uses undici's callbacks, since a stream for each answer cost more than the rules.
import type { Dispatcher } from 'undici';
import { isObject } from '../util/field.ts';

/** The API server answered, with a refusal. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly retryAfterMs = 0,
  ) {
    super(message);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** Takes the body of a successful answer as it arrives. If it throws, the request ends with that error. */
export interface Receiver {
  onOpen?(): void;
  onData?(chunk: Buffer): void;
}

interface Refusal {
  readonly status: number;
  readonly retryAfter: unknown;
  readonly body: Buffer[];
}

function messageIn(body: readonly Buffer[]): string | undefined {
  try {
    const status: unknown = JSON.parse(Buffer.concat(body).toString());
    return isObject(status) && typeof status.message === 'string' ? status.message : undefined;
  } catch {
    return undefined;
  }
}

function errorFrom({ status, retryAfter, body }: Refusal): ApiError {
  return new ApiError(status, messageIn(body) ?? `status ${status}`, Math.min(60, Number(retryAfter) || 0) * 1000);
}

/** Resolves when the answer has ended, and rejects with an ApiError if it is a refusal. */
export function exchange(
  dispatcher: Dispatcher,
  options: Dispatcher.DispatchOptions,
  receiver: Receiver,
  signal?: AbortSignal,
): Promise<void> {
  return new Promise((resolve, reject) => {
    let started: Dispatcher.DispatchController | undefined;
    let refusal: Refusal | undefined;
    let accepted = false;
    const end = (error?: Error): void => {
      signal?.removeEventListener('abort', abort);
      const failure = refusal ? errorFrom(refusal) : error;
      if (failure) reject(failure);
      else resolve();
    };
    // A request that still waits for a connection is given up now, and aborted when it gets one.
    const abort = (): void => {
      const reason = signal?.reason instanceof Error ? signal.reason : new Error('the request was aborted');
      end(reason);
      started?.abort(reason);
    };
    signal?.throwIfAborted();
    signal?.addEventListener('abort', abort);
    dispatcher.dispatch(options, {
      onRequestStart(controller) {
        started = controller;
        if (signal?.aborted) abort();
      },
      onResponseStart(_controller, status, headers) {
        if (status >= 300) refusal = { status, retryAfter: headers['retry-after'], body: [] };
        accepted = status >= 200 && !refusal;
        if (accepted) receiver.onOpen?.();
      },
      onResponseData(_controller, chunk) {
        if (refusal) refusal.body.push(chunk);
        else receiver.onData?.(chunk);
      },
      onResponseEnd: () => end(),
      // A Binding is made once its status says so, whatever becomes of a body that nobody reads.
      onResponseError: (_controller, error) => end(accepted && !receiver.onData ? undefined : error),
    });
  });
}

import { constants } from 'node:buffer';
import { createReadStream } from 'node:fs';
import type { Readable } from 'node:stream';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { MaxBufferError, getStreamAsBuffer } from 'get-stream';
import { InputError, codeOf, messageOf } from './errors.ts';
import { formatBytes } from './text.ts';

export const STANDARD_INPUT = '-';

const FILE_FAULTS: Readonly<Record<string, string>> = {
  ENOENT: 'there is no such file; check the path',
  EISDIR: 'it is a folder; name a file',
  EACCES: 'permission denied; check its owner and mode',
};

export function nameOf(path: string): string {
  return path === STANDARD_INPUT ? 'standard input' : path;
}

export function fileError(path: string, error: unknown): InputError {
  return new InputError(`cannot read ${path}: ${FILE_FAULTS[codeOf(error) ?? ''] ?? messageOf(error)}`, {
    cause: error,
  });
}

/** Gives up as soon as there are too many. */
export async function readBytes(stream: Readable, limit: number): Promise<Buffer> {
  try {
    return await getStreamAsBuffer(stream, { maxBuffer: limit });
  } catch (error) {
    throw error instanceof MaxBufferError
      ? new Error(`it is larger than the limit of ${formatBytes(limit)} bytes`)
      : error;
  }
}

/** UTF-8, or UTF-16 with a byte-order mark, as PowerShell's redirect writes. */
export async function readText(path: string, limit: number = constants.MAX_STRING_LENGTH): Promise<string> {
  try {
    return legacyHookDecode(await readBytes(path === STANDARD_INPUT ? process.stdin : createReadStream(path), limit));
  } catch (error) {
    throw fileError(path, error);
  }
}

import { constants } from 'node:buffer';
import { createReadStream } from 'node:fs';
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

/** UTF-8, or UTF-16 with a byte-order mark, as PowerShell's redirect writes. */
export function decodeText(bytes: Buffer): string {
  const mark = bytes.toString('hex', 0, 2);
  return new TextDecoder(mark === 'fffe' ? 'utf-16le' : mark === 'feff' ? 'utf-16be' : 'utf-8').decode(bytes);
}

/** Gives up as soon as there are too many. */
export async function readBytes(chunks: AsyncIterable<Buffer>, limit: number): Promise<Buffer> {
  const parts: Buffer[] = [];
  let size = 0;
  for await (const chunk of chunks) {
    size += chunk.length;
    if (size > limit) throw new Error(`it is larger than the limit of ${formatBytes(limit)} bytes`);
    parts.push(chunk);
  }
  return Buffer.concat(parts);
}

export async function readText(path: string, limit: number = constants.MAX_STRING_LENGTH): Promise<string> {
  try {
    return decodeText(await readBytes(path === STANDARD_INPUT ? process.stdin : createReadStream(path), limit));
  } catch (error) {
    throw fileError(path, error);
  }
}

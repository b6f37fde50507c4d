import { constants } from 'node:buffer';
import { createReadStream } from 'node:fs';
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { type Readable, pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { TextDecoder, getBOMEncoding, legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { MaxBufferError, getStreamAsBuffer } from 'get-stream';
import { InputError, codeOf, messageOf } from './errors.ts';
import { formatBytes } from './text.ts';

export const STANDARD_INPUT = '-';
const CHUNK_BYTES = 2 ** 20;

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

/** The same text in pieces, however large. A file whose name ends in .gz is unpacked. */
export async function* streamText(path: string): AsyncGenerator<string> {
  const file = path === STANDARD_INPUT ? process.stdin : createReadStream(path, { highWaterMark: CHUNK_BYTES });
  const bytes: AsyncIterable<Buffer> = /\.gz$/i.test(path)
    ? pipeline(file, createGunzip({ chunkSize: CHUNK_BYTES }), () => undefined)
    : file;
  let decoder: InstanceType<typeof TextDecoder> | undefined;
  try {
    for await (const chunk of bytes) {
      decoder ??= new TextDecoder(getBOMEncoding(chunk) ?? 'utf-8');
      yield decoder.decode(chunk, { stream: true });
    }
  } catch (error) {
    throw fileError(path, error);
  }
}

/** The path itself, or for a folder the files in it and its subfolders whose names match. */
export async function filesAt(path: string, wanted: RegExp): Promise<string[]> {
  try {
    if (path === STANDARD_INPUT || !(await stat(path)).isDirectory()) return [path];
    const names = await readdir(path, { recursive: true });
    // Hidden entries are editors' leftovers, .git, or the second copy in a ConfigMap volume.
    return names
      .filter((name) => wanted.test(name) && !/(^|[\\/])\./.test(name))
      .toSorted()
      .map((name) => join(path, name));
  } catch (error) {
    throw fileError(path, error);
  }
}

// The one shape of HTTP in which kube-scheduler calls, and the reply to it.
import { STATUS_CODES } from 'node:http';
import type { Endpoint, Endpoints, Reply } from './verbs.ts';

const LONGEST_HEAD = 512;
/** Enough for the names of 5,000 nodes, and below every verb's limit. */
const LARGEST_BODY = 2 ** 20;

/** Headers that ask nothing of a server. A browser adds Origin, and so never gets past this. */
const INERT = [
  '(?:host|user-agent|accept-encoding): [ -~]*',
  'content-type: application/json',
  'connection: keep-alive',
];
const INERT_HEADERS = String.raw`(?:(?:${INERT.join('|')})\r\n)*`;
const HAS_HOST = String.raw`(?=(?:.+\r\n)*?host: )`;
/** Headers match in any case. The method and the version do not, so they are captured and compared. */
const PLAIN_HEAD = new RegExp(
  String.raw`^(\w+) (/\w+) (HTTP/1\.1)\r\n${HAS_HOST}${INERT_HEADERS}content-length: (\d{1,7})\r\n${INERT_HEADERS}\r\n`,
  'i',
);

export interface Head {
  readonly endpoint: Endpoint;
  readonly bodyStart: number;
  readonly bodyEnd: number;
}

/** Undefined unless the chunk starts with the whole head of such a call. */
export function plainHead(chunk: Buffer, endpoints: Endpoints): Head | undefined {
  const match = PLAIN_HEAD.exec(chunk.toString('latin1', 0, LONGEST_HEAD));
  if (match?.[1] !== 'POST' || match[3] !== 'HTTP/1.1') return undefined;
  const endpoint = endpoints.get(match[2] ?? '');
  const bodyStart = match[0].length;
  const size = Number(match[4]);
  if (!endpoint || size > LARGEST_BODY) return undefined;
  return { endpoint, bodyStart, bodyEnd: bodyStart + size };
}

export function replyBytes({ status, json }: Reply, isLast: boolean): string | Buffer {
  const headers = `content-type: application/json\r\ncontent-length: ${Buffer.byteLength(json)}\r\n`;
  const head = `HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\n${headers}${isLast ? 'connection: close\r\n' : ''}\r\n`;
  return typeof json === 'string' ? head + json : Buffer.concat([Buffer.from(head), json]);
}

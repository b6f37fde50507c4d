import { RE2JS } from 're2js';
import { z } from 'zod';
import { duration, text, wholeNumber } from '../model/schemas.ts';

const CPU_QUERY = '1 - avg by (instance) (rate(node_cpu_seconds_total{mode="idle"}[2m]))';
const MEMORY_QUERY = 'max by (instance) (1 - node_memory_MemAvailable_bytes / node_memory_MemTotal_bytes)';

function hasOneGroup(pattern: string): boolean {
  try {
    return RE2JS.compile(pattern).groupCount() === 1;
  } catch {
    return false;
  }
}

function hasNoPassword(url: string): boolean {
  return !URL.canParse(url) || new URL(url).username + new URL(url).password === '';
}

const atLeast100ms = duration.refine((ms) => ms >= 100 && ms <= 86_400_000, 'must be between 100ms and 1d');

const prometheus = z.strictObject({
  url: z
    .url({ protocol: /^https?$/, error: 'expected an http or https URL' })
    .refine(hasNoPassword, 'must not hold a user or password; use bearerTokenFile')
    .describe('The server, without /api/v1.'),
  bearerTokenFile: text.optional().describe('A file with a token, read for every poll.'),
  caFile: text.optional().describe("A PEM file with the authority of the server's certificate."),
  cpuQuery: text.default(CPU_QUERY).describe('PromQL for the fraction of cpu in use, from 0 to 1.'),
  memoryQuery: text.default(MEMORY_QUERY).describe('PromQL for the fraction of memory in use, from 0 to 1.'),
  nodeLabel: text.default('instance').describe("The series label with a node's name or address; a port is ignored."),
  nodePattern: text
    .max(200)
    .refine(hasOneGroup, 'expected an RE2 pattern with exactly one group')
    .optional()
    .describe("An RE2 pattern whose one group picks the node out of that label's value."),
  maxResponseBytes: wholeNumber(1, 2 ** 28)
    .default(16 * 2 ** 20)
    .describe('A longer answer is dropped.'),
});

export const loadSettings = z
  .strictObject({
    prometheus: prometheus.optional().describe('Left out: the metrics API of the cluster.'),
    interval: atLeast100ms.prefault('15s').describe('The time between polls.'),
    timeout: atLeast100ms.prefault('5s').describe('How long a poll may take.'),
    maxAge: atLeast100ms.prefault('2m').describe('An older sample counts as none.'),
  })
  .refine(({ interval, maxAge }) => maxAge > interval, { error: 'must be longer than interval', path: ['maxAge'] });

export type LoadSettings = z.output<typeof loadSettings>;
export type PrometheusSettings = z.output<typeof prometheus>;

// The cells of a trace, as people, spreadsheets and Slurm's sacct write them. Each reader throws what it expected.
import { parseMilli } from '../../cluster/model/resources/quantity.ts';
import { DURATION_PATTERN, parseDuration } from '../../util/duration.ts';

export class CellError extends Error {}

const NUMBER = /^\d+(?:\.\d+)?(?:e[+-]?\d+)?$/i;
const CLOCK = /^(?:(\d+)-)?(?:(\d+):)?(\d+):([0-5]\d(?:\.\d+)?)$/;
const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d?)(:\d\d(?::\d\d(?:\.\d+)?)?))? ?(Z|UTC|[+-]\d\d:?\d\d)?$/;
const NO_LIMIT = /^(?:unlimited|partition_limit|none)$/i;
/** A smaller amount of memory is one whose unit was forgotten. */
const LEAST_MEMORY = 2 ** 20;
/** About thirty years, beyond which milliseconds are no longer exact in sums. */
const LONGEST_SECONDS = 1e9;

function expected(what: string): never {
  throw new CellError(`expected ${what}`);
}

export function readCount(text: string, least: number, most: number): number {
  const count = /^-?\d+(?:\.0+)?$/.test(text) ? Number(text) : NaN;
  return count >= least && count <= most ? count : expected(`a whole number from ${least} to ${most}`);
}

/** In seconds. `isSlurm` says that 10:30 is minutes and seconds. A spreadsheet may mean hours and minutes by it. */
export function readSeconds(text: string, isSlurm: boolean): number {
  const [, days = '0', hours, minutes = '', seconds = ''] = CLOCK.exec(text) ?? [];
  const onClock = seconds !== '' && (hours !== undefined || (isSlurm && days === '0'));
  const total = onClock
    ? ((24 * Number(days) + Number(hours ?? 0)) * 60 + Number(minutes)) * 60 + Number(seconds)
    : NUMBER.test(text)
      ? Number(text)
      : DURATION_PATTERN.test(text)
        ? parseDuration(text) / 1000
        : NaN;
  return total <= LONGEST_SECONDS ? total : expected('seconds, or a duration such as 1h30m, 01:30:00 or 2-00:00:00');
}

export function readDeadline(text: string, isSlurm: boolean): number | undefined {
  return NO_LIMIT.test(text) ? undefined : readSeconds(text, isSlurm) || expected('a deadline above 0');
}

/** In seconds. A time without a zone is taken as UTC, so that the machine's own zone has no bearing. */
export function readMoment(text: string): { readonly seconds: number; readonly isDate: boolean } {
  if (NUMBER.test(text) && Number(text) <= 10 * LONGEST_SECONDS) return { seconds: Number(text), isDate: false };
  const [, day = '', hour = '0', rest = ':00', zone = 'Z'] = TIME.exec(text) ?? [];
  const ms = Date.parse(`${day}T${hour.padStart(2, '0')}${rest}${zone.replace('UTC', 'Z')}`);
  // Date.parse takes the 30th of February for a day in March.
  const isReal = ms >= 0 && new Date(`${day}T00:00Z`).toISOString().startsWith(day);
  return isReal ? { seconds: ms / 1000, isDate: true } : expected('seconds, or a time such as 2026-03-01T09:30:00');
}

/** In millicores. */
export function readCpu(text: string): number {
  const milli = parseMilli(text) ?? -1;
  return milli >= 0 ? milli : expected('a number of cpus, such as 8 or 500m');
}

/** In bytes. Slurm's G is Kubernetes' Gi. */
export function readMemory(text: string, isSlurm: boolean): number {
  const quantity = isSlurm ? text.replace(/(?<=\d)[KMGT]$/, '$&i') : text.replace(/ ?([kKMGT]i?)B$/, '$1');
  const bytes = (parseMilli(quantity) ?? -1) / 1000;
  return bytes === 0 || bytes >= LEAST_MEMORY ? bytes : expected('an amount with its unit, such as 16Gi');
}

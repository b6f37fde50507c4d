import type { Field } from '../../../util/field.ts';
import { BINARY_PREFIXES, formatBytes } from '../../../util/text.ts';

const QUANTITY = /^([+-]?)(\d*)(?:\.(\d*))?(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?\d{1,3}))?$/;
const DECIMAL: Readonly<Record<string, number>> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };
const LARGEST = 2 ** 63 * 1000;

/** Thousandths of a Kubernetes quantity, rounded away from zero as the API server does; undefined if it is none. */
export function parseMilli(text: string): number | undefined {
  const match = text.length <= 100 ? QUANTITY.exec(text.trim()) : null;
  if (!match) return undefined;
  const [, sign, whole = '', fraction = '', binary, decimal, exponent = '0'] = match;
  if (whole === '' && fraction === '') return undefined;

  const tens = 3 - fraction.length + (decimal === undefined ? Number(exponent) : (DECIMAL[decimal] ?? 0));
  const twos = binary === undefined ? 0 : 10 * (BINARY_PREFIXES.indexOf(binary) + 1);
  const milli = Math.min(LARGEST, scale(whole + fraction, tens, twos));
  return sign === '-' && milli > 0 ? -milli : milli;
}

function scale(digits: string, tens: number, twos: number): number {
  if (tens >= 0 && tens + digits.length <= 15) return Number(digits) * 10 ** tens * 2 ** twos;
  const numerator = (BigInt(digits) << BigInt(twos)) * 10n ** BigInt(Math.max(0, tens));
  const denominator = 10n ** BigInt(Math.max(0, -tens));
  return Number((numerator + denominator - 1n) / denominator);
}

export function readMilli(field: Field): number {
  const { value } = field;
  if (!field.present) return 0;
  const milli = typeof value === 'string' || typeof value === 'number' ? parseMilli(String(value)) : undefined;
  if (milli === undefined) return field.expected('a quantity such as 500m, 2 or 1Gi');
  return milli < 0 ? field.fail('must not be negative') : milli;
}

export function readWhole(field: Field): number {
  return Math.ceil(readMilli(field) / 1000);
}

export function isMeasuredInBytes(resource: string): boolean {
  return resource === 'memory' || resource.endsWith('storage') || resource.startsWith('hugepages-');
}

/** Writes millicores for cpu and whole units for the rest. */
export function formatAmount(resource: string, amount: number): string {
  if (resource === 'cpu') return amount % 1000 === 0 ? String(amount / 1000) : `${amount}m`;
  return isMeasuredInBytes(resource) ? formatBytes(amount) : String(amount);
}

const THREE_DIGITS = new Intl.NumberFormat('en', {
  maximumSignificantDigits: 3,
  maximumFractionDigits: 0,
  roundingPriority: 'morePrecision',
  roundingMode: 'trunc',
  useGrouping: false,
});

/** For figures that stand side by side: always cores and Gi. It rounds down, so that a pod of that size still fits. */
export function formatRounded(resource: string, amount: number): string {
  if (resource === 'cpu') return THREE_DIGITS.format(amount / 1000);
  return isMeasuredInBytes(resource) ? `${THREE_DIGITS.format(amount / 2 ** 30)}Gi` : String(amount);
}

/** As `formatAmount`, from thousandths. A quota's name for a resource, such as requests.cpu, will do. */
export function formatMilli(name: string, milli: number): string {
  const resource = name.replace(/^(?:requests|limits)\./, '');
  return formatAmount(resource, resource === 'cpu' ? milli : Math.ceil(milli / 1000));
}

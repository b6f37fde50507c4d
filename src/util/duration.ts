const UNIT_MS: Readonly<Record<string, number>> = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };

export const DURATION_PATTERN = /^(?:\d{1,12}(?:\.\d{1,9})?(?:ms|s|m|h|d)){1,5}$/;

/** Milliseconds of a duration such as `90s` or `1h30m`, which must match DURATION_PATTERN. */
export function parseDuration(text: string): number {
  let total = 0;
  for (const [, amount, unit = ''] of text.matchAll(/([\d.]+)(ms|s|m|h|d)/g)) {
    total += Number(amount) * (UNIT_MS[unit] ?? 0);
  }
  return total;
}

export function formatDuration(ms: number): string {
  const parts: string[] = [];
  let rest = Math.max(0, ms);
  for (const [unit, size] of Object.entries(UNIT_MS)) {
    if (rest >= size && (unit !== 'ms' || parts.length === 0)) parts.push(`${Math.floor(rest / size)}${unit}`);
    rest %= size;
  }
  return parts.slice(0, 2).join('') || '0s';
}

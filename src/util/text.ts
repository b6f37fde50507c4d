export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** "a, b, c and 4 more" */
export function someOf(names: readonly string[], shown = 3): string {
  const head = names.slice(0, shown).join(', ');
  return names.length > shown ? `${head} and ${names.length - shown} more` : head;
}

/** Quotes a user's value for a message, cut to a readable length. */
export function quote(value: string): string {
  return JSON.stringify(value.length > 80 ? `${value.slice(0, 80)}…` : value);
}

/** Orders by code unit, as Go does, whatever the locale. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

export const BINARY_PREFIXES = ['Ki', 'Mi', 'Gi', 'Ti', 'Pi', 'Ei'];

/** With the largest binary prefix that loses less than one percent. It rounds down. */
export function formatBytes(bytes: number): string {
  for (let power = BINARY_PREFIXES.length; power > 0; power--) {
    const count = bytes / 1024 ** power;
    if (count >= 100 || (count >= 1 && Number.isInteger(count)))
      return `${Math.floor(count)}${BINARY_PREFIXES[power - 1]}`;
  }
  return String(bytes);
}

export function words(text: string): string[] {
  return text.split(/\s+/).filter(Boolean);
}

/** How an answer is coloured. */
export type Tone = 'good' | 'unsure' | 'bad';

/** A fault in what the user gave or set up. Its message is complete, so it is shown without a stack. */
export class InputError extends Error {}

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && error.errors.length > 0) return messageOf(error.errors[0]);
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as ENOENT. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && typeof error.code === 'string' ? error.code : undefined;
}

/** Tells the user of something that does not stop the work. */
export type Warn = (message: string) => void;

/** berth is not in a state to answer. The same call may work later. */
export class Unready extends Error {}

export class NotFound extends InputError {}

const MOST_WARNINGS = 20;

/** Passes each message on once, and only the first few. */
export function onceEach(warn: Warn): Warn {
  const said = new Set<string>();
  return (message) => {
    if (said.size >= MOST_WARNINGS || said.has(message)) return;
    said.add(message);
    warn(message);
  };
}

import { styleText } from 'node:util';

type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'blue' | 'magenta' | 'cyan';

/** Control and direction characters, with which a name or a reason could redraw the terminal. */
const UNSAFE = /[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;

function escape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

export function asText(text: string): string {
  return text.replace(UNSAFE, escape);
}

/** A piece of a line. */
export type Span = string | readonly [style: Style, text: string];

export function wantsColour(stream: { readonly isTTY?: boolean }, env: NodeJS.ProcessEnv): boolean {
  if (env.NO_COLOR) return false;
  return env.FORCE_COLOR ? env.FORCE_COLOR !== '0' : stream.isTTY === true && env.TERM !== 'dumb';
}

/** Collects lines for a terminal. Everything passes through `asText`, so only its own styles are escape codes. */
export class Screen {
  readonly #lines: string[] = [];
  readonly #colour: boolean;

  constructor(colour: boolean) {
    this.#colour = colour;
  }

  line(...spans: Span[]): void {
    const paint = (span: Span): string => {
      if (typeof span === 'string') return asText(span);
      return this.#colour ? styleText(span[0], asText(span[1]), { validateStream: false }) : asText(span[1]);
    };
    this.#lines.push(spans.map(paint).join('').trimEnd());
  }

  /** An empty line, except at the top. */
  gap(): void {
    if (this.#lines.length > 0) this.line();
  }

  heading(text: string): void {
    this.gap();
    this.line(['bold', text]);
  }

  /** Indented, with every column but the last padded. */
  table(rows: readonly (readonly Span[])[]): void {
    const textOf = (span: Span): string => asText(typeof span === 'string' ? span : span[1]);
    const widths: number[] = [];
    for (const row of rows)
      row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, textOf(cell).length)));
    for (const row of rows) {
      this.line(
        ...row.flatMap((cell, column) => ['  ', cell, ' '.repeat((widths[column] ?? 0) - textOf(cell).length)]),
      );
    }
  }

  toString(): string {
    return this.#lines.map((line) => `${line}\n`).join('');
  }
}

export function print(draw: (screen: Screen) => void): void {
  const screen = new Screen(wantsColour(process.stdout, process.env));
  draw(screen);
  process.stdout.write(screen.toString());
}

export function printJson(value: unknown): void {
  const json = JSON.stringify(value, undefined, 2);
  process.stdout.write(
    `${json.replace(UNSAFE, (character) => (character === '\n' ? character : escape(character)))}\n`,
  );
}

/** To standard error, so that it never mixes with a result. */
export function tell(message: string): void {
  process.stderr.write(`${message.split('\n').map(asText).join('\n')}\n`);
}

export const COLOURS = { good: 'green', unsure: 'yellow', bad: 'red' } as const;

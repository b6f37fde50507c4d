const NEWLINE = 0x0a;

/** Cuts chunks into lines, wherever they were cut before. Blank lines are skipped. */
export class LineReader {
  readonly #onLine: (line: string) => void;
  readonly #partial: Buffer[] = [];

  constructor(onLine: (line: string) => void) {
    this.#onLine = onLine;
  }

  get isMidLine(): boolean {
    return this.#partial.length > 0;
  }

  push(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(NEWLINE); end >= 0; end = chunk.indexOf(NEWLINE, start)) {
      const line = this.isMidLine
        ? Buffer.concat([...this.#partial.splice(0), chunk.subarray(start, end)]).toString()
        : chunk.toString('utf8', start, end);
      start = end + 1;
      if (line.trim() !== '') this.#onLine(line);
    }
    if (start < chunk.length) this.#partial.push(chunk.subarray(start));
  }
}

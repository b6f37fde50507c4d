// Markdown for a pull request. All text is escaped, so that a name or a message cannot become markup, a link or a mention.
import { asText } from './terminal.ts';

const WORD_JOINER = '&#8288;';

function escape(text: string): string {
  return asText(text)
    .replace(/[&<>]/g, (character) => `&${{ '&': 'amp', '<': 'lt', '>': 'gt' }[character]};`)
    .replace(/[\\`*_[\]|~$]/g, '\\$&')
    .replace(/[@#](?=\w)|:(?=\/\/)|www(?=\.)/gi, `$&${WORD_JOINER}`);
}

export class Markdown {
  readonly #blocks: string[] = [];

  heading(text: string): void {
    this.#blocks.push(`### ${escape(text)}`);
  }

  /** The label comes first, so that the text never starts a line. */
  paragraph(label: string, text: string): void {
    this.#blocks.push(`**${escape(label)}:** ${escape(text)}`);
  }

  /** Nothing if there are no rows. A comment has a limit, so only the first rows are shown. */
  table(head: readonly string[], rows: readonly (readonly string[])[], most = 40): void {
    if (rows.length === 0) return;
    const line = (cells: readonly string[]): string =>
      `| ${cells.map((cell) => escape(cell.slice(0, 600))).join(' | ')} |`;
    this.#blocks.push([head, head.map(() => '---'), ...rows.slice(0, most)].map(line).join('\n'));
    if (rows.length > most) this.#blocks.push(`And ${rows.length - most} more; \`-o json\` lists all.`);
  }

  /** A table that is folded. */
  details(title: string, head: readonly string[], rows: readonly (readonly string[])[]): void {
    if (rows.length === 0) return;
    this.#blocks.push(`<details><summary>${escape(title)}</summary>`);
    this.table(head, rows, 15);
    this.#blocks.push('</details>');
  }

  toString(): string {
    return `${this.#blocks.join('\n\n')}\n`;
  }
}

export function printMarkdown(warnings: readonly string[], write: (page: Markdown) => void): void {
  const page = new Markdown();
  write(page);
  page.details(
    `Warnings (${warnings.length})`,
    ['Warning'],
    warnings.map((warning) => [warning]),
  );
  process.stdout.write(page.toString());
}

import { type Document, type LineCounter, type Node, isAlias, isMap, isNode, isScalar, isSeq } from 'yaml';
import type { Path } from './field.ts';

export interface Position {
  readonly line: number;
  readonly column: number;
}

export function positionAt(lines: LineCounter, offset: number): Position {
  const { line, col } = lines.linePos(offset);
  return { line: Math.max(1, line), column: col };
}

/** Where a path leads in a document, or the nearest place above it. A plain value is pointed at, else its key. */
export function positionOf(document: Document, lines: LineCounter, path: Path, part: 'key' | 'value'): Position {
  let node: unknown = document.contents;
  let found: Node | null = document.contents;
  for (const [depth, step] of path.entries()) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node)
      ? node.items.find(({ key }) => isScalar(key) && String(key.value) === String(step))
      : undefined;
    node = isSeq(node) ? node.items[Number(step)] : pair?.value;
    const atValue = !pair || (part === 'value' && depth === path.length - 1 && isScalar(node) && node.value !== null);
    const next = atValue ? node : pair.key;
    if (!isNode(next)) break;
    found = next;
  }
  return positionAt(lines, found?.range?.[0] ?? 0);
}

import type { ComponentChildren, VNode } from 'preact';
import { Some } from './some.tsx';

interface TableProps<T> {
  readonly columns: readonly string[];
  readonly rows: readonly T[];
  readonly keyOf: (row: T) => string;
  readonly first?: number;
  readonly children: (row: T) => readonly ComponentChildren[];
}

/** On a narrow screen each row becomes a block, and its cells name their columns. */
export function Table<T>({ columns, rows, keyOf, first = 20, children }: TableProps<T>): VNode {
  return (
    <Some id={columns.join()} of={rows} first={first}>
      {(shown) => (
        <table>
          <thead>
            <tr>
              {columns.map((column) => (
                <th>{column}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((row) => (
              <tr key={keyOf(row)}>
                {children(row).map((cell, index) => (
                  <td data-column={columns[index]}>{cell}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </Some>
  );
}

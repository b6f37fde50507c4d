/**
 * The numbers that every decision reads of every node, side by side in one cache line.
 * As fields of objects they lie all over the heap, and fetching them was most of a decision's time.
 */
export const Figure = {
  allocatable: 0,
  requested: 2,
  scored: 4,
  /** Added to one of the three above. */
  cpu: 0,
  memory: 1,
  pods: 6,
  maxPods: 7,
} as const;

const FIGURES_PER_NODE = 8;
const NODES_PER_PAGE = 512;

export interface Row {
  readonly page: Float64Array;
  readonly start: number;
}

export class FigureTable {
  readonly #pages: Float64Array[] = [];

  /** A slot's row, set to zero. */
  row(slot: number): Row {
    const page = (this.#pages[Math.floor(slot / NODES_PER_PAGE)] ??= new Float64Array(
      NODES_PER_PAGE * FIGURES_PER_NODE,
    ));
    const start = (slot % NODES_PER_PAGE) * FIGURES_PER_NODE;
    return { page: page.fill(0, start, start + FIGURES_PER_NODE), start };
  }
}

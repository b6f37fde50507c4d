const KEPT = 200;

export interface Decision {
  readonly at: number;
  /** `namespace/name` */
  readonly pod: string;
  readonly outcome: 'bound' | 'refused' | 'vetoed' | 'woken';
  readonly text: string;
}

/** The latest decisions, in a ring. */
export class Decisions {
  readonly #ring: Decision[] = [];
  #count = 0;

  add(decision: Decision): void {
    this.#ring[this.#count++ % KEPT] = decision;
  }

  newestFirst(): Decision[] {
    const oldest = this.#count % KEPT;
    return [...this.#ring.slice(oldest), ...this.#ring.slice(0, oldest)].toReversed();
  }
}

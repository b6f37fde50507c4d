import { mixHashes } from '../../src/util/hash.ts';
import { times } from './objects.ts';

/** Seeded randomness. */
export class Dice {
  readonly #seed: number;
  #throws = 0;

  constructor(seed: number) {
    this.#seed = mixHashes(seed, 1);
  }

  between(low: number, high: number): number {
    return low + (mixHashes(this.#seed, ++this.#throws) % (high - low + 1));
  }

  pick<T>(...options: readonly T[]): T {
    return options.reduce((chosen, option, index) => (this.between(0, index) === 0 ? option : chosen));
  }

  /** What `make` gives, this many times in a hundred. */
  maybe<T>(percent: number, make: () => T): T | undefined {
    return this.between(1, 100) <= percent ? make() : undefined;
  }

  several<T>(most: number, make: (index: number) => T): T[] {
    return times(this.between(1, most), make);
  }
}

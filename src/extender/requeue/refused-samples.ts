// Under which profiles the policy refuses most of the samples that kube-scheduler offers.

/** How much the latest attempt counts. */
const WEIGHT = 0.2;
/** Only the replica that kube-scheduler is calling may nominate, as no other knows what is reserved. */
const CALLED_WITHIN_MS = 1000;

export class RefusedSamples {
  /** By the name of the profile, a moving average. */
  readonly #shares = new Map<string, number>();
  #calledAt = -Infinity;

  /** `isRefused` is unset for a call that offered no sample. */
  noteCall(profile: string, isRefused: boolean | undefined, now: number): void {
    this.#calledAt = now;
    const share = this.#shares.get(profile) ?? 0;
    if (isRefused !== undefined) this.#shares.set(profile, share + WEIGHT * (Number(isRefused) - share));
  }

  /** The names of those profiles. */
  profiles(now: number): string[] {
    if (now - this.#calledAt > CALLED_WITHIN_MS) return [];
    return [...this.#shares].filter(([, share]) => share > 0.5).map(([name]) => name);
  }
}

/** The cluster did not do what the plan expects, in a way that could do harm. The run stops, and undoes its reservations. */
export class ValidationError extends Error {
  override readonly name = 'ValidationError';
}

/** No berth has acknowledged a reservation, so nothing was evicted for it. */
export class NoAcknowledgement extends ValidationError {}

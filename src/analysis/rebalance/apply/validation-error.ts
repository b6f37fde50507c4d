/** The cluster did not do, or no longer is, what the plan expects. The run stops, and undoes its reservations. */
export class ValidationError extends Error {
  override readonly name = 'ValidationError';
}

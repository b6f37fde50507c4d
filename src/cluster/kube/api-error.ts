import { InputError } from '../../util/errors.ts';
import type { Collection } from '../model/collection.ts';

/** The API server answered with an error status. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
    readonly retryAfterMs = 0,
    /** The request went over plain HTTP, and so without the user's credentials. */
    readonly lackedCredentials = false,
  ) {
    super(message);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** Admission refuses with a 403 too, and no right would change that. */
const BY_ADMISSION = /admission webhook|AdmissionPolicy|is being terminated/;

/** What to tell the user if the error means that berth is not let in. */
export function accessError(
  error: unknown,
  verbs: string,
  { plural }: Pick<Collection, 'plural'>,
): InputError | undefined {
  if (hasStatus(error, 401, 403) && error.lackedCredentials)
    return new InputError(
      `the server answered ${error.status}: like kubectl, berth sends no credentials to an http:// server; use https:// in the kubeconfig`,
    );
  if (hasStatus(error, 401))
    return new InputError('the API server does not accept the credentials; renew them or log in again');
  if (!hasStatus(error, 403) || BY_ADMISSION.test(error.message)) return undefined;
  return new InputError(`missing permission: grant ${verbs} on ${plural} in a ClusterRole (${error.message})`);
}

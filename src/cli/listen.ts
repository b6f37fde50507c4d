import type { FastifyInstance } from 'fastify';
import { InputError, codeOf, messageOf } from '../util/errors.ts';

/** `flag` is the one that chooses the port. */
export async function listen(app: FastifyInstance, host: string, port: number, flag: string): Promise<void> {
  try {
    await app.listen({ host, port });
  } catch (error) {
    throw new InputError(
      codeOf(error) === 'EADDRINUSE'
        ? `port ${port} on ${host} is in use; stop what uses it or choose another with ${flag}`
        : `cannot listen on ${host}:${port} (${messageOf(error)}); choose another address`,
    );
  }
}

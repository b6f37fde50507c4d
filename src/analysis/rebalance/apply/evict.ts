// One call of the Eviction API.
import { ApiError, accessError, hasStatus } from '../../../cluster/kube/api-error.ts';
import { pathOf } from '../../../cluster/model/collection.ts';
import { PODS } from '../../../cluster/model/kinds.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { messageOf } from '../../../util/errors.ts';
import type { StuckCause } from '../planner/causes.ts';
import type { RunContext } from './run-context.ts';
import { ValidationError } from './validation-error.ts';

/** An operator's webhook may refuse an eviction, and delete the pod itself. The watch gets this long to show that. */
const WATCH_LAG_MS = 2000;

/** The eviction got no answer, and the pod is still there. */
export class EvictionInDoubt extends ValidationError {
  constructor(
    readonly uid: string,
    message: string,
  ) {
    super(message);
  }
}

/** Why a move cannot be made just now. */
export interface Obstacle {
  readonly cause: StuckCause;
  readonly mayPass: boolean;
}

async function hasGone({ uid }: Pod, { current, now, pause }: RunContext): Promise<boolean> {
  for (const deadline = now() + WATCH_LAG_MS; now() < deadline; await pause(100))
    if (current.cluster.placements.of(uid)?.pod.terminating ?? true) return true;
  return false;
}

/** Resolves with the API server's refusal, if there is one. */
export async function evict(pod: Pod, run: RunContext, { dryRun = false } = {}): Promise<Obstacle | undefined> {
  const { namespace, name, uid, key } = pod;
  // A run that was stalled may have lost its turn.
  await run.lease.renew();
  run.signal.throwIfAborted();
  // Webhooks are told of a dry run only if the URL says so.
  const path = `${pathOf(PODS, namespace, name)}/eviction${dryRun ? '?dryRun=All' : ''}`;
  const deleteOptions = { preconditions: { uid }, dryRun: dryRun ? ['All'] : undefined };
  const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { namespace, name }, deleteOptions };
  try {
    await run.api.write({ method: 'POST', path, body });
    return undefined;
  } catch (error) {
    const denied = accessError(error, 'create', { plural: 'pods/eviction' });
    if (denied) throw denied;
    if (!dryRun && !hasStatus(error, 404, 409) && (await hasGone(pod, run))) return undefined;
    if (hasStatus(error, 404, 409)) return { cause: { code: 'podGone' }, mayPass: false };
    if (dryRun || (error instanceof ApiError && error.status < 500))
      return { cause: { code: 'evictionRefused', detail: messageOf(error) }, mayPass: hasStatus(error, 429) };
    throw new EvictionInDoubt(
      uid,
      `the eviction of ${key} got no answer, and may have taken effect: ${messageOf(error)}`,
    );
  }
}

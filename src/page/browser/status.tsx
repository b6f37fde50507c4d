// Where the data is from, and every reason not to trust it.
import type { VNode } from 'preact';
import type { PageStatus } from '../view.ts';
import { Warnings } from './parts/warnings.tsx';
import { useAge } from './use-age.ts';
import { useAnswer } from './use-answer.ts';

/** This question takes berth no work, so a longer silence means that it is stopped or out of reach. */
const TIMEOUT_MS = 2500;

function Origin({ origin, age }: Pick<PageStatus, 'origin'> & { readonly age: string | undefined }): VNode {
  if (origin.kind === 'live')
    return age === undefined ? <b class="good">Live</b> : <b class="unsure">Read {age} ago</b>;
  const { takenAt } = origin;
  return (
    <b class="unsure">
      Snapshot{' '}
      {takenAt === undefined
        ? 'of unknown time'
        : `from ${new Date(takenAt).toISOString().slice(0, 19).replace('T', ' ')} UTC`}
    </b>
  );
}

export function StatusBar(): VNode {
  const { data, at = 0, error } = useAnswer<PageStatus>('status', { timeoutMs: TIMEOUT_MS });
  const isCurrent = data && error === undefined && data.ageMs === undefined;
  const age = useAge(data && !isCurrent ? at - (data.ageMs ?? 0) : undefined);
  const since = age === undefined ? '' : ` The data is ${age} old.`;
  return (
    <>
      <p class="status soft">
        {data && (
          <>
            {(age !== undefined || data.problem === undefined) && <Origin origin={data.origin} age={age} />} Policy:{' '}
            {data.policy}
          </>
        )}
      </p>
      <Warnings of={data?.warnings} />
      <div class="banners" role="alert">
        {error !== undefined && (
          <p>
            <b>{error}.</b>
            <span aria-live="off">{since}</span>
          </p>
        )}
        {error === undefined && data?.problem !== undefined && (
          <p>
            <b>berth is not in step with the cluster:</b> {data.problem}.<span aria-live="off">{since}</span>
          </p>
        )}
        {data?.policyProblem !== undefined && (
          <div>
            <b>The policy is broken, so the last good one is in force.</b>
            <pre>{data.policyProblem}</pre>
          </div>
        )}
      </div>
    </>
  );
}

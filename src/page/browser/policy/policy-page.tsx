import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { plural } from '../../../util/text.ts';
import type { CheckView, ReportView } from '../../view.ts';
import { Findings } from '../parts/findings.tsx';
import { Answered, Panel } from '../parts/panel.tsx';
import { Table } from '../parts/table.tsx';
import { type Answer, useAnswer } from '../use-answer.ts';
import { Profiles } from './profiles.tsx';
import { Refusals } from './refusals.tsx';

/** On a large cluster a plan waits its turn behind every call of kube-scheduler's. */
const PLAN_TIMEOUT_MS = 900_000;
/** A plan for more pods than this is worked out only when it is asked for. */
const MOST_UNASKED = 20;

function Plan(): VNode {
  return (
    <Answered answer={useAnswer<ReportView>('plan', { timeoutMs: PLAN_TIMEOUT_MS })}>
      {(plan) => (
        <>
          <Findings report={plan} />
          <p class="soft">
            The page changes nothing. <code>berth rebalance -A --apply</code> plans afresh and makes the moves.
          </p>
        </>
      )}
    </Answered>
  );
}

function PlanIfNeeded({ check }: { readonly check: Answer<CheckView> }): VNode {
  const [isAsked, setAsked] = useState(false);
  const { violations = [], splits = [] } = check.data ?? {};
  const pods = [...violations.map(([, count]) => count), ...splits.map(({ drift }) => drift)].reduce(
    (sum, each) => sum + each,
    0,
  );
  if (pods === 0) return <Answered answer={check}>{() => <p class="good">The check found no violation.</p>}</Answered>;
  if (isAsked || pods <= MOST_UNASKED) return <Plan />;
  return (
    <button type="button" onClick={() => setAsked(true)}>
      Plan the moves
    </button>
  );
}

function Splits({ splits }: Pick<CheckView, 'splits'>): VNode {
  return (
    <Table
      columns={['Split', 'Pods', 'Drift']}
      rows={splits}
      keyOf={({ name, shares }) => `${name} ${shares}`}
      first={10}
    >
      {({ name, shares, drift }) => [
        name,
        shares,
        drift > 0 ? <span class="unsure">{plural(drift, 'pod')}</span> : 'holds',
      ]}
    </Table>
  );
}

export function PolicyPage(): VNode {
  const answer = useAnswer<CheckView>('check');
  const check = { ...answer, at: answer.at && answer.at - (answer.data?.ageMs ?? 0) };
  return (
    <div class="columns">
      <div>
        <Refusals check={check.error === undefined ? check.data : undefined} />
        <Panel title="Running pods">
          <Answered answer={check}>
            {(report) => (
              <>
                <Findings report={report} />
                {report.splits.length > 0 && <Splits splits={report.splits} />}
              </>
            )}
          </Answered>
        </Panel>
        <Panel title="Rebalance plan">
          <PlanIfNeeded check={check} />
        </Panel>
      </div>
      <div>
        <Profiles />
      </div>
    </div>
  );
}

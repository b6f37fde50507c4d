import type { VNode } from 'preact';
import { plural } from '../../../../util/text.ts';
import type { CheckView, ReportView } from '../../view.ts';
import { Findings } from '../parts/findings.tsx';
import { Answered, Panel } from '../parts/panel.tsx';
import { Table } from '../parts/table.tsx';
import { useAnswer } from '../use-answer.ts';
import { Profiles } from './profiles.tsx';
import { Refusals } from './refusals.tsx';

function Plan(): VNode {
  return (
    <Answered answer={useAnswer<ReportView>('plan')}>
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
          <Answered
            answer={{
              data: check.data && { ...check.data, warnings: [] },
              error: check.data ? undefined : check.error,
            }}
          >
            {({ violations, splits }) =>
              // Planning costs as much as checking again, so it is asked for only when there is something to mend.
              violations.length > 0 || splits.some(({ drift }) => drift > 0) ? (
                <Plan />
              ) : (
                <p class="good">The check found nothing to mend.</p>
              )
            }
          </Answered>
        </Panel>
      </div>
      <div>
        <Profiles />
      </div>
    </div>
  );
}

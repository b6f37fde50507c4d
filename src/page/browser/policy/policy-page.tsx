import type { VNode } from 'preact';
import { sumOf } from '../../../util/collections.ts';
import { plural } from '../../../util/text.ts';
import type { CheckView, PlanView } from '../../view.ts';
import { Command } from '../parts/command.tsx';
import { Findings } from '../parts/findings.tsx';
import { MOST_PODS_UNASKED, OnRequest } from '../parts/on-request.tsx';
import { Answered, Panel } from '../parts/panel.tsx';
import { Table } from '../parts/table.tsx';
import { useWaivers } from '../parts/waivers.tsx';
import { type Answer, useAnswer, useLongAnswer } from '../use-answer.ts';
import { Profiles } from './profiles.tsx';
import { Refusals } from './refusals.tsx';

/** A plan for more pods than this is worked out only when it is asked for. */
const MOST_UNASKED = 20;

function Plan({ path }: { readonly path: 'plan' | 'preview' }): VNode {
  // The other two waivers are about freeing nodes.
  const [waivers, boxes] = useWaivers(['downtime']);
  return (
    <>
      {boxes}
      <Answered answer={useLongAnswer<PlanView>(path, waivers)}>
        {(plan) => (
          <>
            <Findings report={plan} />
            <Command {...plan.command}>
              prints this plan{path === 'plan' && ', and on a live cluster --apply makes the moves'}.
            </Command>
          </>
        )}
      </Answered>
    </>
  );
}

function Plans({ check }: { readonly check: Answer<CheckView> }): VNode {
  const { violations = [], audit = [], splits = [] } = check.data ?? {};
  const pods = sumOf(violations, ([, count]) => count) + sumOf(splits, ({ drift }) => drift);
  const audited = sumOf(audit, ([, count]) => count);
  return (
    <>
      <Panel title="Rebalance plan">
        {pods === 0 ? (
          <Answered answer={{ ...check, data: check.data && {} }}>
            {() => <p class="soft">No rule in force needs a move.</p>}
          </Answered>
        ) : (
          <OnRequest label="Plan the moves" isCheap={pods <= MOST_UNASKED}>
            <Plan path="plan" />
          </OnRequest>
        )}
      </Panel>
      {audited > 0 && (
        <Panel title="Plan as if enforced">
          <OnRequest label="Plan the moves as if enforced" isCheap={pods + audited <= MOST_UNASKED}>
            <Plan path="preview" />
          </OnRequest>
        </Panel>
      )}
    </>
  );
}

function SoftRules(): VNode {
  return (
    <Answered answer={useLongAnswer<PlanView>('soft')}>
      {(report) => (
        <>
          <Findings report={report} />
          {report.lists.length > 0 && <Command {...report.command}>prints the moves that would help.</Command>}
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
    <>
      <Refusals check={check.error === undefined ? check.data : undefined} />
      <div class="columns">
        <div>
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
          <Plans check={check} />
          {check.data && (
            <Panel title="Soft rules">
              <OnRequest label="Check the soft rules" isCheap={check.data.podCount <= MOST_PODS_UNASKED}>
                <SoftRules />
              </OnRequest>
            </Panel>
          )}
        </div>
        <div>
          <Profiles />
        </div>
      </div>
    </>
  );
}

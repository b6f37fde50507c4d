import type { VNode } from 'preact';
import { increment } from '../../../util/collections.ts';
import type { CheckView, CountsByRule, PendingView, RefusalsView } from '../../view.ts';
import { Answered, Panel } from '../parts/panel.tsx';
import { Table } from '../parts/table.tsx';
import { hrefOf } from '../route.ts';
import { useAnswer } from '../use-answer.ts';

type Column = readonly [title: string, counts: CountsByRule | undefined];

const PENDING = 'Pending pods';

function pendingByRule({ groups }: PendingView, which: 'rules' | 'auditRules'): CountsByRule {
  const counts = new Map<string, number>();
  for (const group of groups) for (const rule of group[which]) increment(counts, rule, group.pods.length);
  return [...counts];
}

/** A column whose answer is missing is left out, so that it does not read as zeros. */
function Counts({ columns }: { readonly columns: readonly Column[] }): VNode {
  const known = columns.flatMap(([title, counts]) => (counts ? [[title, new Map(counts)] as const] : []));
  const rules = [...new Set(known.flatMap(([, counts]) => [...counts.keys()]))].toSorted();
  if (rules.length === 0) return <p class="soft">No rule has refused anything.</p>;
  return (
    <Table columns={['Rule', ...known.map(([title]) => title)]} rows={rules} keyOf={(rule) => rule}>
      {(rule) => [
        rule,
        ...known.map(([title, counts]) => {
          const count = counts.get(rule) ?? 0;
          return title.startsWith(PENDING) && count > 0 ? (
            <a href={hrefOf({ view: 'pending', search: rule })}>{count}</a>
          ) : (
            count
          );
        }),
      ]}
    </Table>
  );
}

export function Refusals({ check }: { readonly check: CheckView | undefined }): VNode {
  const counts = useAnswer<RefusalsView>('refusals').data?.counts;
  return (
    <Panel title="What each rule refuses">
      <Answered answer={useAnswer<PendingView>('pending')}>
        {(pending) => (
          <>
            <Counts
              columns={[
                ['Refusals', counts?.refused],
                ['Refusals in audit', counts?.audited],
                [PENDING, pendingByRule(pending, 'rules')],
                [`${PENDING} in audit`, pendingByRule(pending, 'auditRules')],
                ['Violations', check?.violations],
                ['Violations in audit', check?.audit],
              ]}
            />
            <p class="soft">
              {counts
                ? 'A refusal is one node in one call, since this berth started. '
                : 'Only berth serve counts refusals. '}
              A pending pod counts for each rule that keeps it off some node. Audit is what a rule would refuse if it
              were enforced.
            </p>
          </>
        )}
      </Answered>
    </Panel>
  );
}

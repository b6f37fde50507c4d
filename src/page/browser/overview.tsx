import type { VNode } from 'preact';
import type { Overview } from '../view.ts';
import { Nodes } from './nodes/nodes.tsx';
import { Search } from './parts/controls.tsx';
import { PodLink } from './parts/links.tsx';
import { Answered, Panel } from './parts/panel.tsx';
import { Some } from './parts/some.tsx';
import { Pending } from './pods/pending.tsx';
import type { Refine, Route } from './route.ts';
import { useAnswer } from './use-answer.ts';

interface PageProps {
  readonly route: Route;
  readonly refine: Refine;
}

function RecentDecisions({ decisions }: Pick<Overview, 'decisions'>): VNode {
  if (!decisions) return <p class="soft">Only the page of berth serve has its decisions.</p>;
  if (decisions.length === 0) return <p class="soft">None yet. Only the leader is asked.</p>;
  return (
    <Some id="decisions" of={decisions} first={8}>
      {(shown) => (
        <ul>
          {shown.map(({ at, pod, outcome, text }) => (
            <li key={`${at} ${pod} ${outcome}`}>
              <span class="soft">{new Date(at).toTimeString().slice(0, 8)}</span> <PodLink pod={pod} />{' '}
              <span class={outcome}>{outcome}</span> {text}
            </li>
          ))}
        </ul>
      )}
    </Some>
  );
}

export function OverviewPage(address: PageProps): VNode {
  const answer = useAnswer<Overview>('overview');
  const [oldest] = answer.data?.pending ?? [];
  return (
    <div class="columns">
      <div>
        <Pending first={5}>
          {oldest && oldest.waited !== '0s' && (
            <p>
              Waiting longest: <PodLink pod={oldest.pod} />, for {oldest.waited}.
            </p>
          )}
        </Pending>
        <Panel title="Recent decisions">
          <Answered answer={answer}>{({ decisions }) => <RecentDecisions decisions={decisions} />}</Answered>
        </Panel>
      </div>
      <div>
        <Panel title="Nodes">
          <Answered answer={answer}>{(overview) => <Nodes overview={overview} {...address} />}</Answered>
        </Panel>
      </div>
    </div>
  );
}

export function NodesPage(address: PageProps): VNode {
  return (
    <Panel title="Nodes">
      <Answered answer={useAnswer<Overview>('overview')}>
        {(overview) => <Nodes overview={overview} isWhole {...address} />}
      </Answered>
    </Panel>
  );
}

export function PendingPage(address: PageProps): VNode {
  return (
    <Pending first={50} search={address.route.search}>
      <div class="controls">
        <Search label="Search by pod, workload, cause, rule or label" name="search" {...address} />
      </div>
    </Pending>
  );
}

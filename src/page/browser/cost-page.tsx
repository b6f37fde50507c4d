import type { VNode } from 'preact';
import { plural } from '../../util/text.ts';
import type { CostView, Overview } from '../view.ts';
import { Command } from './parts/command.tsx';
import { NodeLink, PodLink } from './parts/links.tsx';
import { LONG_TIMEOUT_MS, OnRequest } from './parts/on-request.tsx';
import { Answered, Panel } from './parts/panel.tsx';
import { Some } from './parts/some.tsx';
import { Table } from './parts/table.tsx';
import { useWaivers } from './parts/waivers.tsx';
import { hrefOf } from './route.ts';
import { useAnswer } from './use-answer.ts';

/** For more pods than this the savings are worked out only when they are asked for. */
const MOST_UNASKED = 2000;

function Blocker({ subject, reason, pods, nodes, release }: CostView['blockers'][number]): VNode {
  return (
    <li>
      <b>{subject}</b> keeps {plural(nodes.length, 'node')}: {reason}
      <p>{release}</p>
      <p class="links">
        <Some id={`pods ${subject} ${reason}`} of={pods} first={3}>
          {(shown) => shown.map((pod) => <PodLink key={pod} pod={pod} />)}
        </Some>
        <Some id={`nodes ${subject} ${reason}`} of={nodes} first={3}>
          {(shown) => shown.map((node) => <NodeLink key={node} node={node} />)}
        </Some>
      </p>
    </li>
  );
}

function Savings({ headline, policy, rows, notes, waivers, pools, blockers, blockerNotes, command }: CostView): VNode {
  return (
    <>
      <Panel title="Savings">
        <p class="headline">{headline}</p>
        <Table columns={['When', 'Nodes and cost', 'Meaning']} rows={rows} keyOf={({ name }) => name}>
          {({ name, value, meaning }) => [name, value, meaning || undefined]}
        </Table>
        {[`Pods are placed anew under ${policy}.`, ...notes].map((note) => (
          <p class="soft">{note}</p>
        ))}
        {waivers.length > 0 && (
          <Table columns={['Waiver', 'Would save besides']} rows={waivers} keyOf={({ flags }) => flags}>
            {({ flags, saving }) => [flags, saving]}
          </Table>
        )}
        <Command {...command}>is the next step.</Command>
      </Panel>
      <Panel title="Pools">
        <Table
          columns={['Pool', 'Size', 'Free', 'Stranded (an estimate)', 'Largest pod that fits']}
          rows={pools}
          keyOf={({ name }) => name}
        >
          {({ name, isLabel, size, free, stranded, largestFree }) => [
            isLabel ? <a href={hrefOf({ view: 'nodes', pool: name })}>{name}</a> : name,
            size,
            free,
            stranded,
            largestFree,
          ]}
        </Table>
      </Panel>
      <Panel title="In the way">
        {blockers.length === 0 && <p class="soft">No pod or rule keeps a node that could otherwise be freed.</p>}
        <ul class="groups">
          {blockers.map((blocker) => (
            <Blocker key={`${blocker.subject} ${blocker.reason}`} {...blocker} />
          ))}
        </ul>
        {blockerNotes.map((note) => (
          <p class="soft">{note}</p>
        ))}
      </Panel>
    </>
  );
}

function Cost(): VNode {
  const [waivers, boxes] = useWaivers();
  const answer = useAnswer<CostView>('cost', { waivers, timeoutMs: LONG_TIMEOUT_MS });
  return (
    <>
      {boxes}
      <Answered answer={answer}>{(cost) => <Savings {...cost} />}</Answered>
    </>
  );
}

export function CostPage(): VNode {
  const { data, error } = useAnswer<Overview>('overview');
  if (!data) return <Answered answer={{ error }}>{() => null}</Answered>;
  return (
    <OnRequest label="Work out the savings" isCheap={data.podCount <= MOST_UNASKED}>
      <Cost />
    </OnRequest>
  );
}

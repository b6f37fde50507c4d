import type { VNode } from 'preact';
import { plural } from '../../util/text.ts';
import type { CostView, Overview } from '../view.ts';
import { Command } from './parts/command.tsx';
import { NodeLink, PodLink } from './parts/links.tsx';
import { MOST_PODS_UNASKED, OnRequest } from './parts/on-request.tsx';
import { Answered, Panel } from './parts/panel.tsx';
import { Some } from './parts/some.tsx';
import { Table } from './parts/table.tsx';
import { useWaivers } from './parts/waivers.tsx';
import { hrefOf } from './route.ts';
import { useAnswer, useLongAnswer } from './use-answer.ts';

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

function Savings({
  headline,
  next,
  steps,
  policy,
  rows,
  notes,
  waivers,
  namespaces,
  rightsized,
  pools,
  blockers,
  blockerNotes,
}: CostView): VNode {
  return (
    <>
      <Panel title="Savings">
        <p class="headline">{headline}</p>
        {next ? (
          <Command {...next}>{next.effect}</Command>
        ) : (
          <p class="soft">berth knows no step that would save anything.</p>
        )}
        {steps.length > 0 && (
          <Table columns={['To save more', 'Step']} rows={steps} keyOf={({ step }) => step}>
            {({ saves, step }) => [saves, step]}
          </Table>
        )}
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
      </Panel>
      <Panel title="By namespace">
        <Table columns={['Namespace', 'Cost', 'Share']} rows={namespaces} keyOf={([name = '']) => name}>
          {(row) => [...row]}
        </Table>
      </Panel>
      {rightsized.length > 0 && (
        <Panel title="Where recommendations matter most">
          <Table
            columns={['Workload', 'Requested', 'Recommended', 'Saves']}
            rows={rightsized}
            keyOf={([name = '']) => name}
          >
            {(row) => [...row]}
          </Table>
        </Panel>
      )}
      <Panel title="Pools">
        <Table
          columns={['Pool', 'Size', 'Free', 'Stranded (an estimate)', 'Largest pod that fits']}
          rows={pools}
          keyOf={({ name }) => name}
        >
          {({ name, size, free, stranded, largestFree }) => [
            <a href={hrefOf({ view: 'nodes', pool: name })}>{name}</a>,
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
  const answer = useLongAnswer<CostView>('cost', waivers);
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
    <OnRequest label="Work out the savings" isCheap={data.podCount <= MOST_PODS_UNASKED}>
      <Cost />
    </OnRequest>
  );
}

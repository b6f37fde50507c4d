import type { VNode } from 'preact';
import type { DrainView, NodeDetails } from '../../view.ts';
import { Findings } from '../parts/findings.tsx';
import { Meter } from '../parts/fullness.tsx';
import { PodLink } from '../parts/links.tsx';
import { Answered, Panel } from '../parts/panel.tsx';
import { Some } from '../parts/some.tsx';
import { Table } from '../parts/table.tsx';
import { hrefOf } from '../route.ts';
import { useAnswer } from '../use-answer.ts';

function Drain({ name }: { readonly name: string }): VNode {
  return (
    <Panel title="If it were drained">
      <Answered answer={useAnswer<DrainView>('drain', { name })}>
        {(drain) => (
          <>
            <Findings report={drain} />
            {drain.workloads.length > 0 && <h3>Workloads ({drain.workloads.length})</h3>}
            <Some id="workloads" of={drain.workloads} first={10}>
              {(shown) => (
                <ul>
                  {shown.map(({ name: workload, result, verdict, fix }) => (
                    <li key={workload}>
                      {result !== 'ok' && (
                        <b class={result === 'failed' ? 'bad' : 'unsure'}>
                          {result === 'failed' ? 'Fails: ' : 'Not judged: '}
                        </b>
                      )}
                      <b>{workload}</b>: {verdict}
                      {fix && <p class="detail">Fix: {fix}</p>}
                    </li>
                  ))}
                </ul>
              )}
            </Some>
          </>
        )}
      </Answered>
    </Panel>
  );
}

function Tags({ title, tags }: { readonly title: string; readonly tags: readonly string[] }): VNode {
  return (
    <Panel title={title}>
      {tags.length === 0 ? (
        <p class="soft">None.</p>
      ) : (
        <ul class="tags">
          {tags.map((tag) => (
            <li key={tag}>{tag}</li>
          ))}
        </ul>
      )}
    </Panel>
  );
}

function Details({ name, zone, pool, troubles, resources, pods, taints, labels, devices }: NodeDetails): VNode {
  return (
    <>
      <p class="links">
        {troubles.map((trouble) => (
          <b class="bad">{trouble}</b>
        ))}
        {zone && <a href={hrefOf({ view: 'nodes', zone })}>Zone {zone}</a>}
        {pool && <a href={hrefOf({ view: 'nodes', pool })}>Pool {pool}</a>}
      </p>
      <div class="columns">
        <div>
          <Panel title="Resources">
            <Table columns={['Resource', 'Requested', 'Full']} rows={resources} keyOf={(each) => each.name}>
              {(each) => [each.name, `${each.requested} of ${each.allocatable}`, <Meter percent={each.percent} />]}
            </Table>
          </Panel>
          <Panel title="Pods">
            {pods.length === 0 ? (
              <p class="soft">None.</p>
            ) : (
              <Table columns={['Pod', 'Workload', 'Requests']} rows={pods} keyOf={({ pod }) => pod}>
                {({ pod, owner, requests, state }) => [
                  <>
                    <PodLink pod={pod} /> <span class="unsure">{state}</span>
                  </>,
                  owner || undefined,
                  requests || undefined,
                ]}
              </Table>
            )}
          </Panel>
          {devices.length > 0 && (
            <Panel title="Devices">
              <Table columns={['Device', 'Claim']} rows={devices} keyOf={({ id }) => id}>
                {({ id, claim = 'free' }) => [id, claim]}
              </Table>
            </Panel>
          )}
        </div>
        <div>
          <Drain name={name} />
          <Tags title="Taints" tags={taints} />
          <Tags title="Labels" tags={labels} />
        </div>
      </div>
    </>
  );
}

export function NodePage({ name }: { readonly name: string }): VNode {
  return <Answered answer={useAnswer<NodeDetails>('node', { name })}>{(node) => <Details {...node} />}</Answered>;
}

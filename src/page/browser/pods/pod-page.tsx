import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { CauseView, PodDetails } from '../../view.ts';
import { PodLists } from '../parts/findings.tsx';
import { NodeLink } from '../parts/links.tsx';
import { Answered, Panel } from '../parts/panel.tsx';
import { Some } from '../parts/some.tsx';
import { useAnswer } from '../use-answer.ts';
import { Scores } from './scores.tsx';

function Causes({ title, causes }: { readonly title: string; readonly causes: readonly CauseView[] }): VNode | null {
  if (causes.length === 0) return null;
  return (
    <Panel title={title}>
      <Some id={title} of={causes} first={10}>
        {(shown) =>
          shown.map(({ key, title: cause, details, detailCount }) => (
            <div key={key}>
              <h3>{cause}</h3>
              <Some id={key} of={details} first={3} count={detailCount}>
                {(lines) => lines.map((line) => <p class="detail">{line}</p>)}
              </Some>
            </div>
          ))
        }
      </Some>
    </Panel>
  );
}

function Lines({ title, lines }: { readonly title: string; readonly lines: readonly string[] }): VNode | null {
  return lines.length === 0 ? null : (
    <Panel title={title}>
      {lines.map((line) => (
        <p>{line}</p>
      ))}
    </Panel>
  );
}

function Then({ node, ago, record, reasons }: NonNullable<PodDetails['placement']>): VNode {
  return (
    <Panel title="Why it went there">
      <p>
        It was bound to <NodeLink node={node} />
        {ago && ` ${ago} ago`}.
      </p>
      {reasons.map((reason) => (
        <p>{reason}</p>
      ))}
      {record?.runnerUp && (
        <p class="soft">
          The other node: <NodeLink node={record.runnerUp.node} />
        </p>
      )}
      {!record && <p class="soft">There is no record of why. berth leaves one when it binds a pod itself.</p>}
    </Panel>
  );
}

function Details({
  pod,
  owner,
  tone,
  headline,
  waitsFor,
  placement,
  summary,
  about,
  notes,
  causes,
  audit,
  best,
  advice,
  siblings,
}: PodDetails): VNode {
  return (
    <>
      <p class={`headline ${tone}`} role="status">
        It {headline}
      </p>
      <p class="soft">{owner ? `${pod}, of ${owner}` : pod}</p>
      <div class="columns">
        <div>
          {siblings.length > 0 && (
            <Panel title="Its workload">
              <PodLists lists={siblings} />
            </Panel>
          )}
          <Lines title="What it waits for" lines={waitsFor} />
          {placement && <Then {...placement} />}
          {summary !== '' && (
            <Panel title={placement ? 'How it would fare now' : 'Whether it fits'}>
              {placement && <p>{placement.today}</p>}
              <p>{summary}</p>
              {best.length > 0 && <Scores best={best} own={placement?.node} />}
              <p class="soft">{about}</p>
            </Panel>
          )}
          <Lines title="What would make it fit" lines={advice} />
          <Lines title="Notes" lines={notes} />
        </div>
        <div>
          <Causes title={placement ? 'Nodes that would not fit now' : 'Nodes that do not fit'} causes={causes} />
          <Causes title="Not enforced (audit, or past maxWait)" causes={audit} />
        </div>
      </div>
    </>
  );
}

/** Longer than kube-scheduler's longest back-off. */
const RETRY_MS = 12_000;

function CurrentDetails(pod: PodDetails): VNode {
  const [hasWaited, setWaited] = useState(false);
  const mayBeStale = pod.meanwhile !== undefined;
  useEffect(() => {
    setWaited(false);
    const timer = mayBeStale ? setTimeout(() => setWaited(true), RETRY_MS) : undefined;
    return () => clearTimeout(timer);
  }, [mayBeStale]);
  return <Details {...pod} {...(hasWaited ? {} : pod.meanwhile)} />;
}

export function PodPage({ name }: { readonly name: string }): VNode {
  return <Answered answer={useAnswer<PodDetails>('pod', { name })}>{(pod) => <CurrentDetails {...pod} />}</Answered>;
}

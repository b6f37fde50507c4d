import type { VNode } from 'preact';
import type { PodLine, ReportView } from '../../view.ts';
import { NodeLink, PodLink } from './links.tsx';
import { Some } from './some.tsx';

function Line({ pod, node, to, text }: PodLine): VNode {
  return (
    <li>
      <PodLink pod={pod} />
      {node && (
        <>
          {' '}
          {to ? 'from' : 'on'} <NodeLink node={node} />
        </>
      )}
      {to && (
        <>
          {' '}
          to <NodeLink node={to} />
        </>
      )}
      {text && <span class="soft">: {text}</span>}
    </li>
  );
}

export function PodLists({ lists }: Pick<ReportView, 'lists'>): VNode {
  return (
    <>
      {lists.map(({ title, count, lines, isWhole }) => (
        <div key={title}>
          <h3>
            {title} ({count})
          </h3>
          <Some id={title} of={lines} first={isWhole ? count : 10} count={count}>
            {(shown) => (
              <ul>
                {shown.map((line) => (
                  <Line key={`${line.pod} ${line.to} ${line.text}`} {...line} />
                ))}
              </ul>
            )}
          </Some>
        </div>
      ))}
    </>
  );
}

export function Findings({ report: { tone, headline, lists } }: { readonly report: ReportView }): VNode {
  return (
    <>
      <p class={`headline ${tone}`}>{headline}</p>
      <PodLists lists={lists} />
    </>
  );
}

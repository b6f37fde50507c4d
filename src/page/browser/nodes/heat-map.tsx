import type { VNode } from 'preact';
import { useMemo, useState } from 'preact/hooks';
import { groupBy } from '../../../util/collections.ts';
import { plural } from '../../../util/text.ts';
import { Scale, shadeOf } from '../parts/fullness.tsx';
import { hrefOf } from '../route.ts';
import { type SelectedNode, distinct, statesOf } from './selection.ts';

/** Up to this many nodes, a cell has room for its name. */
const MOST_NAMED = 40;

interface HeatMapProps {
  readonly nodes: readonly SelectedNode[];
  readonly resource: string;
  readonly by: 'zone' | 'pool';
}

function describe(node: SelectedNode, resource: string): string {
  const shares = Array.from(new Set([resource, 'cpu', 'memory']), (each) => `${each} ${node.requested.get(each)}%`);
  return `${node.name}: ${[...shares, plural(node.pods, 'pod'), ...statesOf(node)].join(', ')}`;
}

/** Tab stops once in each group. The arrow keys move within it. */
function moveFocus(event: KeyboardEvent): void {
  const { target, key } = event;
  if (!(target instanceof HTMLElement) || !target.parentElement) return;
  const cells = [...target.parentElement.children];
  const columns = getComputedStyle(target.parentElement).gridTemplateColumns.split(' ').length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[key];
  const next = step === undefined ? undefined : cells[cells.indexOf(target) + step];
  if (!(next instanceof HTMLElement)) return;
  event.preventDefault();
  next.focus();
}

function Groups({ nodes, resource, by }: HeatMapProps): VNode {
  const groups = groupBy(nodes, (node) => node[by]);
  return (
    <>
      {distinct([...groups.keys()]).map((name) => (
        <div key={name}>
          <h3>
            {name} <span class="soft">({groups.get(name)?.length})</span>
          </h3>
          <div class="cells" onKeyDown={moveFocus}>
            {groups.get(name)?.map((node, index) => (
              <a
                key={node.name}
                href={hrefOf({ node: node.name })}
                class={`${shadeOf(node.percent)}${node.cordoned ? ' cordoned' : ''}${node.ready && node.pressures.length === 0 ? '' : ' unready'}`}
                tabIndex={index === 0 ? 0 : -1}
                aria-label={describe(node, resource)}
                data-node={node.name}
              >
                {nodes.length <= MOST_NAMED && (
                  <>
                    <b>{node.name}</b>
                    {node.percent}%
                  </>
                )}
              </a>
            ))}
          </div>
        </div>
      ))}
    </>
  );
}

export function HeatMap({ nodes, resource, by }: HeatMapProps): VNode {
  const [pointedAt, setPointedAt] = useState<string>();
  const point = ({ target }: Event): void =>
    setPointedAt(target instanceof Element ? target.closest('a')?.dataset.node : undefined);
  const pointed = nodes.find(({ name }) => name === pointedAt);
  // Pointing must not redraw 5,000 cells.
  const groups = useMemo(() => <Groups nodes={nodes} resource={resource} by={by} />, [nodes, resource, by]);
  const size = nodes.length > 1000 ? 'tiny' : nodes.length > MOST_NAMED ? 'small' : 'named';
  return (
    <>
      <Scale />
      <div
        class={`map ${size}`}
        onMouseOver={point}
        onFocusIn={point}
        onMouseLeave={() => setPointedAt(undefined)}
        onFocusOut={() => setPointedAt(undefined)}
      >
        {groups}
      </div>
      <p class="pointed soft">
        {pointed
          ? describe(pointed, resource)
          : nodes.length > 0
            ? 'Point at a node for its figures, or open it. The arrow keys move between nodes.'
            : 'There is no node to show.'}
      </p>
    </>
  );
}

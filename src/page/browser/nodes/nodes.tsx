import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { plural } from '../../../util/text.ts';
import type { Overview } from '../../view.ts';
import { Choice, type Choices, Search } from '../parts/controls.tsx';
import { Meter } from '../parts/fullness.tsx';
import { NodeLink } from '../parts/links.tsx';
import { Table } from '../parts/table.tsx';
import type { Refine, Route } from '../route.ts';
import { HeatMap } from './heat-map.tsx';
import { distinct, rowsOf, selectNodes, statesOf } from './selection.ts';

const SORTS: Choices = [
  ['', 'name'],
  ['fullest', 'fullest first'],
  ['emptiest', 'emptiest first'],
  ['zone', 'zone'],
  ['pool', 'pool'],
];
const LEASTS: Choices = [['', 'any'], ...['50', '75', '90'].map((least) => [least, `${least}% or more`] as const)];
const GROUPINGS: Choices = [
  ['', 'zone'],
  ['pool', 'pool'],
];

interface NodesProps {
  readonly overview: Overview;
  readonly route: Route;
  readonly refine: Refine;
  /** With every filter, and a table. */
  readonly isWhole?: boolean;
}

function choicesOf(values: readonly string[]): Choices {
  return [['', 'all'], ...distinct(values).map((value) => [value, value] as const)];
}

export function Nodes({ overview, isWhole, ...address }: NodesProps): VNode {
  const { route } = address;
  const { resource = 'cpu' } = route;
  const rows = useMemo(() => rowsOf(overview), [overview]);
  const nodes = useMemo(() => selectNodes(rows, route), [rows, route]);
  const resources = new Set(['cpu', 'memory', ...rows.flatMap(({ requested }) => [...requested.keys()])]);
  return (
    <>
      <div class="controls">
        <Choice label="Resource" name="resource" choices={Array.from(resources, (each) => [each, each])} {...address} />
        <Choice label="Group by" name="by" choices={GROUPINGS} {...address} />
        <Choice label="Sort by" name="sort" choices={SORTS} {...address} />
        {isWhole && (
          <>
            <Choice label="Fullness" name="least" choices={LEASTS} {...address} />
            <Choice label="Zone" name="zone" choices={choicesOf(rows.map(({ zone }) => zone))} {...address} />
            <Choice label="Pool" name="pool" choices={choicesOf(rows.map(({ pool }) => pool))} {...address} />
            <Search label="Name" name="search" {...address} />
          </>
        )}
      </div>
      <p class="soft">
        {nodes.length < rows.length && `${nodes.length} of `}
        {plural(rows.length, 'node')}, shaded by requested {resource}. The cluster has{' '}
        {plural(overview.podCount, 'pod')}.
      </p>
      <HeatMap nodes={nodes} resource={resource} by={route.by === 'pool' ? 'pool' : 'zone'} />
      {isWhole && nodes.length > 0 && (
        <Table columns={['Node', resource, 'Pods', 'Zone', 'Pool', 'State']} rows={nodes} keyOf={({ name }) => name}>
          {(node) => [
            <NodeLink node={node.name} />,
            <Meter percent={node.percent} />,
            node.pods,
            node.zone,
            node.pool,
            statesOf(node).join(', ') || undefined,
          ]}
        </Table>
      )}
    </>
  );
}

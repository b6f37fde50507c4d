// A replay as one HTML page that needs no script and no other file.
import { type ComponentChildren, type VNode, h } from 'preact';
import { render } from 'preact-render-to-string';
import type { Moment, PolicyReplay, ReplayReport } from '../../analysis/replay/report.ts';
import { type ReplayTable, formatWait, replayHeadline, replayTables, sidesOf } from '../../analysis/replay/text.ts';
import { largest } from '../../util/collections.ts';

const [WIDTH, HEIGHT, LEFT, BOTTOM] = [860, 190, 56, 22];
const MOST_ROWS = 200;
const STYLE = `
:root { color-scheme: light dark; --a: light-dark(#1f5fbf, #7db1ff); --b: light-dark(#b8500f, #ffab70) }
body { font: 15px/1.5 system-ui, sans-serif; max-width: 900px; margin: 2rem auto; padding: 0 1rem }
h2 { font-size: 1.1rem; margin: 2rem 0 .5rem }
table { border-collapse: collapse }
th, td { padding: .2rem .8rem; text-align: right; border-bottom: 1px solid #8884 }
th:first-child, td:first-child { text-align: left; padding-left: 0 }
svg { width: 100% } svg text { font-size: 12px; fill: currentColor } svg line { stroke: #8884 }
polyline { fill: none; stroke: currentColor; stroke-width: 1.5 } rect { fill: currentColor }
.side0 { color: var(--a) } .side1 { color: var(--b) } polyline.side1 { stroke-dasharray: 5 2 }`;

function section(title: string, ...content: ComponentChildren[]): VNode {
  return h('section', null, h('h2', null, title), ...content);
}

function chart(title: string, height: number, ...content: ComponentChildren[]): VNode {
  return section(title, h('svg', { viewBox: `0 0 ${WIDTH} ${height}`, role: 'img', 'aria-label': title }, ...content));
}

function lineChart(
  title: string,
  sides: readonly PolicyReplay[],
  valueOf: (moment: Moment) => number,
  top: number,
  format: (value: number) => string,
): VNode {
  const moments = sides[0]?.timeline ?? [];
  const xOf = (index: number): number => LEFT + ((WIDTH - LEFT - 30) * index) / Math.max(1, moments.length - 1);
  const yOf = (value: number): number => 8 + (HEIGHT - BOTTOM - 8) * (1 - value / top);
  const levels = [0, top / 2, top].map((value) => [
    h('line', { x1: LEFT, x2: xOf(moments.length - 1), y1: yOf(value), y2: yOf(value) }),
    h('text', { x: LEFT - 8, y: yOf(value) + 4, 'text-anchor': 'end' }, format(value)),
  ]);
  const times = [0, 0.25, 0.5, 0.75, 1].map((part) => {
    const index = Math.round(part * (moments.length - 1));
    const seconds = (moments[index]?.at ?? 0) - (moments[0]?.at ?? 0);
    const label = seconds > 3 * 86_400 ? `day ${Math.round(seconds / 86_400)}` : formatWait(seconds);
    return h('text', { x: xOf(index), y: HEIGHT - 4, 'text-anchor': 'middle' }, label);
  });
  const lines = sides.map(({ timeline }, side) =>
    h('polyline', {
      class: `side${side}`,
      points: timeline.map((each, index) => `${xOf(index).toFixed(1)},${yOf(valueOf(each)).toFixed(1)}`).join(' '),
    }),
  );
  return chart(title, HEIGHT, levels, times, lines);
}

function waitChart(sides: readonly PolicyReplay[]): VNode {
  const [barHeight, left] = [16, 130];
  const rowHeight = barHeight * sides.length + 10;
  const sizes = sides[0]?.waits.bySize ?? [];
  const longest = largest(
    sides.flatMap(({ waits }) => waits.bySize.map(({ mean }) => mean)),
    1,
  );
  const rows = sizes.map(({ size }, row) => [
    h('text', { x: left - 8, y: row * rowHeight + rowHeight / 2, 'text-anchor': 'end' }, size),
    sides.map(({ waits }, side) => {
      const { mean = 0, jobs = 0 } = waits.bySize[row] ?? {};
      const [y, width] = [row * rowHeight + side * barHeight, ((WIDTH - left - 80) * mean) / longest];
      return [
        h('rect', { class: `side${side}`, x: left, y, width, height: barHeight - 2 }),
        h('text', { x: left + width + 6, y: y + 11 }, jobs > 0 ? formatWait(mean) : 'none started'),
      ];
    }),
  ]);
  return chart('Mean wait by size', sizes.length * rowHeight, rows);
}

function table({ title, columns, rows }: ReplayTable, sides: readonly PolicyReplay[]): VNode {
  const policies = sides.map(({ policy }, side) => h('th', { class: `side${side}`, colSpan: columns.length }, policy));
  const names = sides.flatMap(() => columns.map((column) => h('th', null, column)));
  const header = [policies, ...(columns.some(Boolean) ? [names] : [])].map((cells) =>
    h('tr', null, h('td', null), cells),
  );
  const body = rows.slice(0, MOST_ROWS).map((cells) =>
    h(
      'tr',
      null,
      cells.map((cell) => h('td', null, cell)),
    ),
  );
  return section(title, h('table', null, header, body), rest(rows.length));
}

function rest(rows: number): VNode | undefined {
  return rows > MOST_ROWS ? h('p', null, `There are ${rows - MOST_ROWS} more, which -o json has.`) : undefined;
}

export function replayPage(report: ReplayReport, warnings: readonly string[]): string {
  const sides = sidesOf(report);
  const percent = (part: number): string => `${Math.round(100 * part)}%`;
  const longestQueue =
    2 *
    Math.ceil(
      largest(
        sides.flatMap(({ timeline }) => timeline.map(({ waiting }) => waiting)),
        1,
      ) / 2,
    );
  const never = sides
    .filter(({ neverStarted }) => neverStarted.length > 0)
    .map(({ policy, neverStarted }) => {
      const items = neverStarted
        .slice(0, MOST_ROWS)
        .map(({ namespace, name, reason }) => h('li', null, `${namespace}/${name}: ${reason}`));
      return section(`Never started under ${policy}`, h('ul', null, items), rest(neverStarted.length));
    });
  const head = h(
    'head',
    null,
    h('meta', { charset: 'utf-8' }),
    h('meta', { name: 'viewport', content: 'width=device-width' }),
    h('title', null, 'berth replay'),
    h('style', { dangerouslySetInnerHTML: { __html: STYLE } }),
  );
  const body = h(
    'body',
    null,
    h('h1', null, 'berth replay'),
    sides.map((side, index) => h('p', { class: `side${index}` }, replayHeadline(side))),
    warnings.map((warning) => h('p', null, `Warning: ${warning}`)),
    waitChart(sides),
    lineChart('Jobs that wait', sides, ({ waiting }) => waiting, longestQueue, String),
    sides.some(({ use }) => use.gpus > 0) && lineChart('GPUs in use', sides, ({ gpus }) => gpus, 1, percent),
    lineChart('cpu in use', sides, ({ cpu }) => cpu, 1, percent),
    replayTables(report).map((each) => table(each, sides)),
    never,
  );
  return `<!doctype html>\n${render(h('html', { lang: 'en' }, head, body))}\n`;
}

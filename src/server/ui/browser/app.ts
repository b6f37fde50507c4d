// The page's script. Everything from the cluster goes in as text, never as markup.
import type { CauseView, NodeCell, Overview, PodView } from '../view.ts';

const REFRESH_MS = 3000;
const RULE_COLOURS = ['#4477aa', '#ee7733', '#228833', '#aa3377', '#66ccee', '#ccbb44', '#ee6677', '#888888'];

type Content = Node | string;

function element(tag: string, className: string, ...children: readonly Content[]): HTMLElement {
  const created = document.createElement(tag);
  created.className = className;
  created.append(...children);
  return created;
}

function find<T extends HTMLElement>(id: string, type: new () => T): T {
  const found = document.getElementById(id);
  if (found instanceof type) return found;
  throw new Error(`the page has no ${id}`);
}

const drawn = new Map<string, string>();

/** Redraws only what changed, so that a refresh keeps the selection, focus and scroll position. */
function fill(id: string, data: unknown, draw: () => readonly Content[]): void {
  const json = JSON.stringify(data);
  if (drawn.get(id) !== json) find(id, HTMLElement).replaceChildren(...draw());
  drawn.set(id, json);
}

function say(id: string, text: string): void {
  fill(id, text, () => [text]);
}

async function load<T>(path: string): Promise<T> {
  const response = await fetch(path);
  // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- the server builds it from the same types
  const body = (await response.json()) as T & { readonly Error?: string };
  if (!response.ok) throw new Error(body.Error);
  return body;
}

function podLink(pod: string): HTMLElement {
  const link = element('a', '', pod);
  link.setAttribute('href', `#${new URLSearchParams({ pod }).toString()}`);
  return link;
}

function cell([name, cpu, memory, pods, cordoned]: NodeCell, resource: string): HTMLElement {
  const share = Math.min(100, resource === 'cpu' ? cpu : memory);
  const box = element('i', cordoned ? 'cordoned' : '');
  box.style.backgroundColor = `hsl(${205 + 0.4 * share} 70% ${90 - 0.64 * share}%)`;
  box.title = `${name}: cpu ${cpu}%, memory ${memory}%, ${pods} pods${cordoned ? ', cordoned' : ''}`;
  return box;
}

function drawOverview({ problem, policy, podCount, zones, pendingCount, pending, decisions }: Overview): void {
  const nodeCount = zones.reduce((count, { nodes }) => count + nodes.length, 0);
  const resource = find('resource', HTMLSelectElement).value;
  say('status', `${nodeCount} nodes, ${podCount} pods; policy: ${policy}`);
  say('problem', problem === undefined ? '' : `Not ready: ${problem}`);
  say(
    'pending-title',
    `Pending pods (${pendingCount > pending.length ? `the oldest ${pending.length} of ` : ''}${pendingCount})`,
  );
  find('zones', HTMLElement).style.setProperty('--size', `${nodeCount > 1000 ? 7 : nodeCount > 200 ? 13 : 24}px`);
  fill('zones', [resource, zones], () =>
    zones.flatMap(({ name, nodes }) => [
      element('h3', '', name || 'no zone', element('span', 'soft', ` (${nodes.length})`)),
      element('div', 'cells', ...nodes.map((node) => cell(node, resource))),
    ]),
  );
  fill('pending', pending, () =>
    pending.map(({ pod, waited }) => element('li', '', podLink(pod), element('span', 'soft', waited))),
  );
  fill('decisions', decisions, () =>
    decisions.map(({ at, pod, outcome, text }) => {
      const time = element('span', 'soft', new Date(at).toTimeString().slice(0, 8));
      return element('li', '', time, podLink(pod), element('span', outcome, outcome), element('span', '', text));
    }),
  );
}

function titled(title: string, parts: readonly HTMLElement[]): HTMLElement[] {
  return parts.length === 0 ? [] : [element('h3', '', title), ...parts];
}

function causeLines({ title, details }: CauseView): HTMLElement[] {
  return [element('p', '', title), ...details.map((detail) => element('p', 'detail', detail))];
}

function scoreBars(best: PodView['best']): HTMLElement[] {
  const rules = [
    ...new Set(best.flatMap(({ points }) => points.filter(([, amount]) => amount > 0).map(([rule]) => rule))),
  ];
  const top = Math.max(1, ...best.map(({ total }) => total));
  const swatch = (rule: string): HTMLElement => {
    const box = element('i', '');
    box.style.backgroundColor = RULE_COLOURS[rules.indexOf(rule) % RULE_COLOURS.length] ?? '';
    return box;
  };
  const segment = ([rule, amount]: readonly [string, number]): HTMLElement => {
    const box = swatch(rule);
    box.style.width = `${(100 * amount) / top}%`;
    box.title = `${rule}: ${amount}`;
    return box;
  };
  const rows = best.flatMap(({ name, total, points }) => [
    element('span', '', name),
    element('div', 'bar', ...points.filter(([, amount]) => amount > 0).map(segment)),
    element('span', '', String(total)),
  ]);
  const key = rules.map((rule) => element('span', '', swatch(rule), rule));
  return best.length === 0 ? [] : [element('div', 'scores', ...rows), element('div', 'key', ...key)];
}

function explanationParts({ summary, about, notes, causes, audit, best, advice }: PodView): HTMLElement[] {
  return [
    element('p', best.length > 0 ? 'bound' : 'refused', summary),
    element('p', 'soft', about),
    ...notes.map((note) => element('p', '', note)),
    ...titled('Best nodes', scoreBars(best)),
    ...titled('Nodes that do not fit', causes.flatMap(causeLines)),
    ...titled('Not enforced (audit, or past maxWait)', audit.flatMap(causeLines)),
    ...titled(
      'What would make it fit',
      advice.map((line) => element('p', '', line)),
    ),
  ];
}

function chosenPod(): string | null {
  return new URLSearchParams(location.hash.slice(1)).get('pod');
}

async function explain(): Promise<void> {
  const name = chosenPod();
  if (!name) return;
  find('pod', HTMLInputElement).value = name;
  const parts = await load<PodView>(`ui/pod?${new URLSearchParams({ name }).toString()}`).then(
    explanationParts,
    (error: Error) => [element('p', 'problem', error.message)],
  );
  if (name === chosenPod()) find('explanation', HTMLElement).replaceChildren(...parts);
}

async function refresh(): Promise<void> {
  await load<Overview>('ui/overview').then(drawOverview, () =>
    say('problem', 'berth does not answer; this is the last known state'),
  );
}

find('ask', HTMLFormElement).addEventListener('submit', (event) => {
  event.preventDefault();
  const pod = find('pod', HTMLInputElement).value.trim();
  if (pod === chosenPod()) void explain();
  else location.hash = new URLSearchParams({ pod }).toString();
});
find('zones', HTMLElement).addEventListener('mouseover', ({ target }) => {
  if (target instanceof HTMLElement && target.title) say('hover', target.title);
});
find('resource', HTMLSelectElement).addEventListener('change', () => void refresh());
addEventListener('hashchange', () => void explain());
setInterval(() => document.hidden || void refresh(), REFRESH_MS);
await Promise.all([refresh(), explain()]);

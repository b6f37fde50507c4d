// The one page. Its script and style are inline, and the browser is told to run nothing else.
import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';

const STYLE = `
:root { color-scheme: light dark; --ink: light-dark(#1b2430, #e4e9f0); --soft: light-dark(#5b6675, #97a3b3);
  --paper: light-dark(#f4f6f9, #12161c); --card: light-dark(#fff, #1b212a); --line: light-dark(#dde3ea, #2c3542);
  --link: light-dark(#0b5cad, #7db8f5); --good: light-dark(#17703a, #6fd195); --bad: light-dark(#b3261e, #ff8f87); }
* { box-sizing: border-box; }
body { margin: 0; font: 14px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper); overflow-wrap: anywhere; }
header { display: flex; flex-wrap: wrap; gap: 4px 16px; align-items: baseline; padding: 14px 20px 0; }
h1 { margin: 0; font-size: 22px; } h2 { margin: 0 0 8px; font-size: 15px; } h3 { margin: 12px 0 4px; font-size: 13px; }
main { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(460px, 100%), 1fr)); gap: 14px; padding: 14px 20px; align-items: start; }
main > div { display: grid; gap: 14px; }
section { background: var(--card); border: 1px solid var(--line); border-radius: 8px; padding: 12px 14px; }
p { margin: 4px 0; } ul { margin: 0; padding: 0; list-style: none; } a { color: var(--link); }
.soft { color: var(--soft); } .bound { color: var(--good); } .refused, .vetoed, .problem { color: var(--bad); }
.title { display: flex; justify-content: space-between; gap: 12px; align-items: baseline; }
.scroll { max-height: 220px; overflow-y: auto; } #zones { max-height: 520px; overflow-y: auto; }
.scroll li { display: flex; gap: 10px; padding: 2px 0; } .scroll li > :not(:last-child) { flex: none; max-width: 45%; }
.cells { display: grid; grid-template-columns: repeat(auto-fill, var(--size)); gap: 1px; }
.cells i { height: var(--size); border-radius: 2px; }
.cells .cordoned { background-image: linear-gradient(135deg, transparent 42%, #ff9d2e 42% 58%, transparent 58%); }
#scale { display: inline-block; width: 90px; height: 9px; background: linear-gradient(90deg, hsl(205 70% 90%), hsl(225 70% 58%), hsl(245 70% 26%)); }
form { display: flex; gap: 8px; margin-bottom: 8px; } input { flex: 1; min-width: 0; } input, button, select { font: inherit; padding: 3px 8px; }
.detail { margin-left: 16px; color: var(--soft); }
.scores { display: grid; grid-template-columns: fit-content(35%) 1fr auto; gap: 4px 10px; align-items: center; }
.bar { display: flex; gap: 1px; height: 16px; }
.key { display: flex; flex-wrap: wrap; gap: 2px 14px; margin-top: 8px; font-size: 12px; }
.key i { display: inline-block; width: 10px; height: 10px; margin-right: 5px; }
`;

const BODY = `
<header><h1>berth</h1><span id="status" class="soft"></span><span id="problem" class="problem" role="alert"></span></header>
<main>
  <div>
    <section>
      <div class="title"><h2>Nodes</h2>
        <label class="soft">0 <span id="scale"></span> 100% requested of
          <select id="resource"><option>cpu</option><option>memory</option></select></label></div>
      <div id="zones"></div>
      <p id="hover" class="soft">Point at a node for its figures. A slash marks a cordon.</p>
    </section>
    <section><h2 id="pending-title">Pending pods</h2><ul id="pending" class="scroll"></ul></section>
    <section><h2>Recent decisions</h2><ul id="decisions" class="scroll"></ul></section>
  </div>
  <section>
    <h2>Explain a pod</h2>
    <form id="ask"><input id="pod" placeholder="namespace/name" aria-label="Pod" required><button>Explain</button></form>
    <div id="explanation" aria-live="polite"><p class="soft">Choose a pod from a list, or type its name.</p></div>
  </section>
</main>`;

export interface Page {
  readonly html: string;
  readonly contentSecurityPolicy: string;
}

function hashOf(text: string): string {
  return `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
}

export async function loadPage(): Promise<Page> {
  const script = await readFile(new URL('browser/app.js', import.meta.url), 'utf8');
  const head = `<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>berth</title><link rel="icon" href="data:,">`;
  return {
    html: `<!doctype html><html lang="en">${head}<style>${STYLE}</style>${BODY}<script type="module">${script}</script></html>`,
    contentSecurityPolicy: `default-src 'none'; connect-src 'self'; img-src data:; script-src ${hashOf(script)}; style-src ${hashOf(STYLE)}; frame-ancestors 'none'`,
  };
}

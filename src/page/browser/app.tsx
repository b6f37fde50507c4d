import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useRef, useState } from 'preact/hooks';
import { CostPage } from './cost-page.tsx';
import { useScrollRestoration } from './history.ts';
import { NodePage } from './nodes/node-page.tsx';
import { NodesPage, OverviewPage, PendingPage } from './overview.tsx';
import { PodPage } from './pods/pod-page.tsx';
import { PolicyPage } from './policy/policy-page.tsx';
import { hrefOf, useRoute } from './route.ts';
import { StatusBar } from './status.tsx';

const VIEWS = [
  { view: undefined, title: 'Overview', Content: OverviewPage },
  { view: 'nodes', title: 'Nodes', Content: NodesPage },
  { view: 'pending', title: 'Pending pods', Content: PendingPage },
  { view: 'policy', title: 'Policy', Content: PolicyPage },
  { view: 'cost', title: 'Cost', Content: CostPage },
] as const;

function PodFinder(): VNode {
  const [pod, setPod] = useState('');
  const open = (event: Event): void => {
    event.preventDefault();
    location.hash = hrefOf({ pod: pod.trim() });
  };
  return (
    <form onSubmit={open}>
      <input
        aria-label="Pod"
        placeholder="namespace/pod or deployment/web"
        required
        value={pod}
        onInput={({ currentTarget }) => setPod(currentTarget.value)}
      />
      <button>Explain</button>
    </form>
  );
}

/** As after a link to another page, reading and the keyboard start again from the top of the view. */
function Main({
  title,
  isNamed,
  children,
}: {
  readonly title: string;
  readonly isNamed: boolean;
  readonly children: ComponentChildren;
}): VNode {
  const heading = useRef<HTMLHeadingElement>(null);
  const isFirst = useRef(true);
  useEffect(() => {
    document.title = `${title} · berth`;
    if (!isFirst.current) heading.current?.focus({ preventScroll: true });
    isFirst.current = false;
  }, [title]);
  return (
    <main>
      <h1 ref={heading} tabIndex={-1} class={isNamed ? undefined : 'unseen'}>
        {title}
      </h1>
      <div key={title}>{children}</div>
    </main>
  );
}

export function App(): VNode {
  const [route, refine] = useRoute();
  const { pod, node } = route;
  useScrollRestoration();
  const current = pod || node ? undefined : (VIEWS.find(({ view }) => view === route.view) ?? VIEWS[0]);
  return (
    <>
      <header>
        <b class="name">berth</b>
        <nav>
          {VIEWS.map((each) => (
            <a href={hrefOf({ view: each.view })} aria-current={each === current ? 'page' : undefined}>
              {each.title}
            </a>
          ))}
        </nav>
        <PodFinder />
      </header>
      <StatusBar />
      <Main title={current?.title ?? (pod ? `Pod ${pod}` : `Node ${node}`)} isNamed={!current}>
        {current ? (
          <current.Content route={route} refine={refine} />
        ) : pod ? (
          <PodPage name={pod} />
        ) : (
          <NodePage name={node ?? ''} />
        )}
      </Main>
    </>
  );
}

import type { FastifyPluginCallback } from 'fastify';
import type { OpenedCluster } from '../analysis/opening/open.ts';
import { WAIVERS, withWaivers } from '../analysis/rebalance/waivers.ts';
import type { Background } from '../util/background.ts';
import { InputError, NotFound, Unready, messageOf } from '../util/errors.ts';
import { Field } from '../util/field.ts';
import type { Runtime } from '../util/telemetry/runtime.ts';
import type { Clock } from '../util/timers.ts';
import { Answers, inBackground, type SharedAnswer, type Work } from './answers.ts';
import { LONG_VIEWS, type LongView, longView, type View, withWarnings } from './long-views.ts';
import { type Page, loadPage } from './page.ts';
import type { PageSource } from './source.ts';
import { ViewProcesses } from './view-processes.ts';
import type { PageStatus } from './view.ts';
import { nodeView } from './views/node.ts';
import { overviewOf } from './views/overview.ts';
import { pendingView } from './views/pending.ts';
import { keyOfTyped } from './views/pod-search.ts';
import { deletedPodView, finishedPodView, podView } from './views/pod.ts';
import { profilesView } from './views/profiles.ts';
import { checkView, refusalsView } from './views/rules.ts';
import { drainView } from './views/what-if.ts';

interface PageOptions {
  readonly source: PageSource;
  readonly background: Background;
  /** Without it, the long views too are worked out on this thread. */
  readonly processes?: ViewProcesses;
  readonly runtime: Clock & Pick<Runtime, 'log'>;
}

interface RouteOptions {
  readonly judges: boolean;
  readonly long?: LongView;
  readonly otherwise?: (opened: OpenedCluster, name: string) => Promise<object | undefined>;
}

function statusOf(source: PageSource, now: number): PageStatus {
  const { currentAt, warnings = [], ...state } = source.state();
  const ageMs = currentAt === undefined ? undefined : now - currentAt;
  return { ...state, ageMs, warnings, policy: source.opened().policy.source };
}

function statusCodeOf(error: unknown): number {
  if (error instanceof Unready) return 503;
  return error instanceof InputError ? 404 : 500;
}

export const ui: FastifyPluginCallback<PageOptions> = (app, { source, background, processes, runtime }, done) => {
  const answers = new Answers(background, runtime);
  let page: Promise<Page> | undefined;

  /**
   * An old cache still answers, with its age. One that was never filled does not, if the view judges pods. `otherwise`
   * is asked when the view finds nothing of that name.
   */
  function route(path: string, view: View, { judges, long, otherwise }: RouteOptions): void {
    app.get(`/ui/${path}`, async ({ query }, reply) => {
      await source.refresh?.();
      const { problem, currentAt } = source.state();
      if (judges && problem !== undefined && currentAt === undefined)
        throw new Unready(`berth is not ready: ${problem}`);
      const name = Field.root(query).at('name').text();
      const given = WAIVERS.filter((waiver) => Field.root(query).at(waiver).text() === 'true');
      const opened = source.opened();
      const waivers = withWaivers(given);
      const { file, source: policySource } = opened.policy;
      const policy = file && { text: file.text, source: policySource };
      const work: Work =
        long && processes
          ? (isWanted) => processes.answer({ view: long, waivers, flags: source.flags, policy }, isWanted)
          : inBackground(background, () => withWarnings(view, opened, name, waivers));
      const ask = (): Promise<SharedAnswer> =>
        answers.to(`${path} ${opened.policy.hash} ${given.join()} ${name}`, work, () => reply.raw.destroyed);
      const { json, at } = await ask().catch(async (error: unknown) => {
        const found = error instanceof NotFound ? await otherwise?.(opened, name) : undefined;
        if (!found) throw error;
        return { json: found, at: runtime.now() };
      });
      const age = Math.max(0, Math.floor((runtime.now() - Math.min(at, currentAt ?? at)) / 1000));
      return reply.type('application/json').header('age', age).send(json);
    });
  }

  app.addHook('onRequest', (_request, reply, next) => {
    void reply.headers({ 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' });
    next();
  });
  app.setErrorHandler((error, _request, reply) => {
    const code = statusCodeOf(error);
    if (code === 500) runtime.log.error({ err: error }, 'internal error in a view of the page');
    return reply.code(code).send({ Error: messageOf(error) });
  });

  app.get('/ui', async (_request, reply) => {
    const { html, contentSecurityPolicy } = await (page ??= loadPage());
    return reply.type('text/html; charset=utf-8').header('content-security-policy', contentSecurityPolicy).send(html);
  });
  app.get('/ui/', (_request, reply) => reply.redirect('../ui'));
  app.get('/ui/status', () => statusOf(source, runtime.now()));
  app.get('/ui/refusals', () => refusalsView(source));
  route('overview', (opened) => overviewOf(opened, source), { judges: false });
  route('node', nodeView, { judges: false });
  route('profiles', profilesView, { judges: false });
  route('pod', (opened, name) => podView(opened, name, source.state().origin.kind === 'live'), {
    judges: true,
    async otherwise(opened, name) {
      const key = keyOfTyped(name, opened);
      const pod = await source.findFinished(key);
      return pod ? finishedPodView(pod, opened) : deletedPodView(key, opened);
    },
  });
  route('pending', pendingView, { judges: true });
  route('drain', (opened, name) => drainView(opened, name, source), { judges: true });
  route('check', (opened) => checkView(opened, source, runtime.now()), { judges: true });
  for (const long of LONG_VIEWS) route(long, longView(long, source), { judges: true, long });
  done();
};

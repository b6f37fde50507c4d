import type { FastifyInstance } from 'fastify';
import type { Cluster } from '../../cache/cluster.ts';
import type { Explanation } from '../../explain/explanation.ts';
import type { Policy } from '../../policy/policy.ts';
import type { Decisions } from '../../telemetry/decisions.ts';
import { InputError, messageOf } from '../../util/errors.ts';
import { Field } from '../../util/field.ts';
import type { Steps } from '../../util/steps.ts';
import { type Page, loadPage } from './page.ts';
import type { Overview } from './view.ts';
import { clusterView, podView } from './views.ts';

/** However many people watch, the overview is built at most this often. */
const OVERVIEW_LASTS_MS = 1000;

export interface PageSource {
  readonly cluster: Cluster;
  readonly decisions: Decisions;
  readonly now: () => number;
  readonly policy: () => Policy;
  readonly problem: () => string | undefined;
}

/** Both work in slices, between the verbs. */
export interface PageWorker {
  pace<T>(steps: Steps<T>): Promise<T>;
  explain(key: string): Promise<Explanation>;
}

export function addPage(app: FastifyInstance, source: PageSource, worker: PageWorker): void {
  let page: Promise<Page> | undefined;
  let latest: { readonly at: number; readonly json: Promise<string> } | undefined;

  function* overview(): Steps<string> {
    const view = yield* clusterView(source.cluster, source.now());
    const rest = {
      problem: source.problem(),
      policy: source.policy().source,
      decisions: source.decisions.newestFirst(),
    };
    return JSON.stringify({ ...view, ...rest } satisfies Overview);
  }

  app.get('/ui', async (_request, reply) => {
    const { html, contentSecurityPolicy } = await (page ??= loadPage());
    return reply.type('text/html; charset=utf-8').header('content-security-policy', contentSecurityPolicy).send(html);
  });
  app.get('/ui/', (_request, reply) => reply.redirect('../ui'));
  app.get('/ui/overview', async (_request, reply) => {
    if (!latest || source.now() - latest.at > OVERVIEW_LASTS_MS)
      latest = { at: source.now(), json: worker.pace(overview()) };
    return reply.type('application/json').send(await latest.json);
  });
  app.get('/ui/pod', async ({ query }, reply) => {
    try {
      const name = Field.root(query).at('name').required().text();
      return podView(await worker.explain(name.includes('/') ? name : `default/${name}`));
    } catch (error) {
      return reply.code(error instanceof InputError ? 404 : 503).send({ Error: messageOf(error) });
    }
  });
}

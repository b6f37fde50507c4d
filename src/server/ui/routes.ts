import type { FastifyPluginCallback } from 'fastify';
import type { Handle } from '../../extender/handle.ts';
import { InputError, messageOf } from '../../util/errors.ts';
import { Field } from '../../util/field.ts';
import type { Steps } from '../../util/steps.ts';
import type { Explainer } from '../explainer.ts';
import { type Page, loadPage } from './page.ts';
import type { Overview } from './view.ts';
import { clusterView, podView } from './views.ts';

/** However many people watch, the overview is built at most this often. */
const OVERVIEW_LASTS_MS = 1000;

interface PageOptions {
  readonly handle: Pick<Handle, 'cluster' | 'decisions' | 'now' | 'policy' | 'informers'>;
  readonly explainer: Explainer;
}

export const ui: FastifyPluginCallback<PageOptions> = (app, { handle, explainer }, done) => {
  let page: Promise<Page> | undefined;
  let latest: { readonly at: number; readonly json: Promise<string> } | undefined;

  function* overview(): Steps<string> {
    const view = yield* clusterView(handle.cluster, handle.now());
    const rest = {
      problem: handle.informers?.problem(),
      policy: handle.policy().source,
      decisions: handle.decisions.newestFirst(),
    };
    return JSON.stringify({ ...view, ...rest } satisfies Overview);
  }

  app.get('/ui', async (_request, reply) => {
    const { html, contentSecurityPolicy } = await (page ??= loadPage());
    return reply.type('text/html; charset=utf-8').header('content-security-policy', contentSecurityPolicy).send(html);
  });
  app.get('/ui/', (_request, reply) => reply.redirect('../ui'));
  app.get('/ui/overview', async (_request, reply) => {
    if (!latest || handle.now() - latest.at > OVERVIEW_LASTS_MS)
      latest = { at: handle.now(), json: explainer.pace(overview()) };
    return reply.type('application/json').send(await latest.json);
  });
  app.get('/ui/pod', async ({ query }, reply) => {
    try {
      const name = Field.root(query).at('name').required().text();
      return podView(await explainer.explain(name.includes('/') ? name : `default/${name}`));
    } catch (error) {
      return reply.code(error instanceof InputError ? 404 : 503).send({ Error: messageOf(error) });
    }
  });
  done();
};

// The process in which `berth serve` works out one long view of the page.
import { openCluster } from '../analysis/opening/open.ts';
import { longView, withWarnings } from '../page/long-views.ts';
import type { ViewReply, ViewRequest } from '../page/view-processes.ts';
import { defaultPolicy } from '../scheduling/policy/compile.ts';
import { requirePolicy } from '../scheduling/policy/parse.ts';
import { InputError } from '../util/errors.ts';
import { finish } from '../util/steps.ts';

async function replyTo({ view, waivers, flags, open, policy }: ViewRequest): Promise<ViewReply> {
  try {
    const given = policy ? requirePolicy(policy.text, policy.source).policy : defaultPolicy();
    const opened = await openCluster({ ...open, policy: given, withoutManifests: true });
    const lacksWorkloads = opened.isLive === true && !opened.snapshot.cluster.kinds.has('Deployment');
    const steps = withWarnings(longView(view, { flags, extender: { lacksWorkloads } }), opened, '', waivers);
    return { json: JSON.stringify(finish(steps)) };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { refusal: error.message };
  }
}

process.once('message', (request: ViewRequest) => {
  void replyTo(request).then((reply) => process.send?.(reply, () => process.disconnect()));
});

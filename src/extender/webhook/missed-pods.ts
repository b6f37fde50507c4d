// The webhook fails open, and the API server tells nobody. The only sign is a new pod that names the default scheduler.
import type { Cluster } from '../../cluster/cache/cluster.ts';
import { belongsToNode } from '../../cluster/model/pods/pod.ts';
import { parseSelector } from '../../cluster/model/selector-text.ts';
import { matches } from '../../cluster/model/selector.ts';
import { DEFAULT_SCHEDULER } from '../../config/scheduler-document.ts';
import { InputError } from '../../util/errors.ts';
import type { Runtime } from '../../util/telemetry/runtime.ts';
import { quote } from '../../util/text.ts';

/** Returns a listener for new pods. `namespaces` selects those whose pods the webhook should get. */
export function missedPodCounter(
  namespaces: string,
  cluster: Cluster,
  { log, metrics }: Pick<Runtime, 'log' | 'metrics'>,
): (key: string) => void {
  const selector = parseSelector(namespaces);
  if (!selector)
    throw new InputError(
      `--webhook-namespaces: ${quote(namespaces)} is not a label selector, such as berth/schedule=true`,
    );
  return (key) => {
    const pod = cluster.stores.Pod.get(key);
    if (pod?.schedulerName !== DEFAULT_SCHEDULER || pod.nodeName !== '' || belongsToNode(pod)) return;
    if (!matches(selector, cluster.namespaceLabels(pod.namespace))) return;
    metrics.count('admissions_total', 'missed');
    log.warn({ pod: key }, 'the webhook missed a pod, which goes to the default scheduler');
  };
}

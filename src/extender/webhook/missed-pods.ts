// The webhook fails open, and the API server tells nobody. The only sign is a new pod that names the default scheduler.
import type { Cluster } from '../../cluster/cache/cluster.ts';
import { hasChartLabel } from '../../cluster/model/meta.ts';
import { DEFAULT_SCHEDULER, type Pod, belongsToNode } from '../../cluster/model/pods/pod.ts';
import { parseSelector } from '../../cluster/model/selector-text.ts';
import { matches } from '../../cluster/model/selector.ts';
import { InputError } from '../../util/errors.ts';
import type { Runtime } from '../../util/telemetry/runtime.ts';
import { quote } from '../../util/text.ts';

/** `namespaces` selects those whose pods the webhook should get. */
export function webhookScope(namespaces: string, cluster: Cluster): (pod: Pod) => boolean {
  const selector = parseSelector(namespaces);
  if (!selector)
    throw new InputError(
      `--webhook-namespaces: ${quote(namespaces)} is not a label selector, such as berth/schedule=true`,
    );
  return ({ namespace, labels }) => !hasChartLabel(labels) && matches(selector, cluster.namespaceLabels(namespace));
}

/** Returns a listener for new pods. */
export function missedPodCounter(
  isInScope: (pod: Pod) => boolean,
  cluster: Cluster,
  { log, metrics }: Pick<Runtime, 'log' | 'metrics'>,
): (key: string) => void {
  return (key) => {
    const pod = cluster.stores.Pod.get(key);
    if (pod?.schedulerName !== DEFAULT_SCHEDULER || pod.nodeName !== '' || belongsToNode(pod) || !isInScope(pod))
      return;
    metrics.count('admissions_total', 'missed');
    log.warn({ pod: key }, 'the webhook missed a pod, which goes to the default scheduler');
  };
}

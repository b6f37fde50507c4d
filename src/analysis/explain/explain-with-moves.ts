// Adds to explanations what only the planner knows: that moving other pods would make room.
import { keyOf } from '../../cluster/model/meta.ts';
import { plural, someOf } from '../../util/text.ts';
import type { Explanation } from '../diagnosis/explanation.ts';
import type { Note } from '../diagnosis/notes.ts';
import type { Manifests } from '../manifests/files.ts';
import type { OpenedCluster } from '../opening/open.ts';
import type { PodScope } from '../opening/scope.ts';
import { rebalance } from '../rebalance/rebalance.ts';
import type { RebalanceReport } from '../rebalance/report.ts';
import { explainPods } from './explain-pods.ts';

/** A plan takes several passes over the cluster. */
const MOST_PLANS = 3;

function movesNote({ pod: { namespace, name } }: Explanation, opened: OpenedCluster): Note[] {
  const planWith = (downtime: boolean): RebalanceReport =>
    rebalance({ ...opened, warn: () => undefined }, { for: keyOf(namespace, name), allNamespaces: true, downtime });
  const waived = planWith(true);
  const safe = waived.moves.some(({ downtime }) => downtime) ? planWith(false) : waived;
  const [{ room, moves }, flags] = safe.room ? [safe, []] : [waived, ['--downtime']];
  const command = ['berth rebalance -A --for', keyOf(namespace, name), ...flags].join(' ');
  const text = `Moving ${plural(moves.length, 'pod')} would make room on ${someOf(room?.nodes ?? [room?.node ?? ''])}: ${command}`;
  return room && moves.length > 0 ? [{ kind: 'moves', text, blocks: false }] : [];
}

/**
 * Explains a pod by `name` or `namespace/name`, one pod of each workload in some manifests, or the stuck pods of a scope or
 * of `kind/name`, with one explanation for each owner and cause.
 */
export function explain(opened: OpenedCluster, subject: string | Manifests | PodScope): Explanation[] {
  const explanations = explainPods(opened, subject);
  const isOfCluster = typeof subject === 'string' || !('length' in subject);
  const lacksRoom = ({ pod, nodes, notes, notCreated, group }: Explanation): boolean =>
    isOfCluster &&
    (pod.node ?? notCreated) === undefined &&
    !notes.some(({ blocks, kind }) => blocks || kind === 'incomplete' || kind === 'terminating') &&
    !nodes[0]?.fits &&
    (group ? group.missing === 0 : nodes.some(({ failures }) => failures.every(({ resolvable }) => resolvable)));
  const planned = new Set(explanations.filter(lacksRoom).slice(0, MOST_PLANS));
  return explanations.map((each) =>
    planned.has(each) ? { ...each, notes: [...each.notes, ...movesNote(each, opened)] } : each,
  );
}

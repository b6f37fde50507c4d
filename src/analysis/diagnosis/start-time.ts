// When a job that nodes are held for will start.
import type { Pod } from '../../cluster/model/pods/pod.ts';
import { backfillSettingsOf, backfillUseOf, jobKeyOf } from '../../scheduling/groups/hold.ts';
import { queueIn } from '../../scheduling/groups/profile-of.ts';
import type { Profile } from '../../scheduling/policy/policy.ts';
import type { Schedulers } from '../../scheduling/policy/schedulers.ts';
import type { Context } from '../../scheduling/rules/rule.ts';
import { formatDuration } from '../../util/duration.ts';
import { someOf } from '../../util/text.ts';
import type { Note } from './notes.ts';

export interface StartOutlook {
  /** The nodes that Backfill holds for it. */
  readonly heldNodes: readonly string[];
  /** Given if every pod in its way has a deadline. */
  readonly startsBy?: string;
  /** Those that have none, as namespace/name. */
  readonly withoutDeadline: readonly string[];
}

/** For a pod that does not fit now. */
export function startOutlookOf(
  pod: Pod,
  profile: Profile,
  schedulers: Schedulers,
  context: Context,
): { readonly start?: StartOutlook; readonly note: Note } | undefined {
  const { cluster, now } = context;
  const use = backfillUseOf(profile);
  if (!use || pod.nodeName !== '' || !cluster.stores.Pod.get(pod.key)) return undefined;
  const hold = queueIn(cluster, schedulers).hold(context);
  const noteOf = (text: string): Note => ({ kind: 'start', text, blocks: false });
  if (hold?.key !== jobKeyOf(pod, cluster)) {
    const { after, maxShare, maxHold } = backfillSettingsOf(use);
    const early = after - (now - (pod.waitingSince ?? now));
    if (hold)
      return { note: noteOf(`Nodes are held for ${hold.title}, so berth cannot tell yet when this one starts.`) };
    if (early > 0)
      return { note: noteOf(`Nodes can be held for it once it has waited ${formatDuration(early)} more.`) };
    return {
      note: noteOf(
        `No nodes are held for it. That takes nodes that will clear, at most ${maxShare}% of all, and ends after ${formatDuration(maxHold)}.`,
      ),
    };
  }
  const [heldNodes, withoutDeadline] = [[...hold.nodes].toSorted(), hold.openEnded.map(({ key }) => key)];
  const startsBy = hold.startsBy < Infinity ? new Date(hold.startsBy).toISOString() : undefined;
  const when = startsBy
    ? `It starts in ${formatDuration(hold.startsBy - now)} at the latest (${startsBy}), unless a pod of higher priority comes first.`
    : `berth cannot tell when it starts, as these pods have no deadline: ${someOf(withoutDeadline, 5)}.`;
  const held = `${someOf(heldNodes)} ${heldNodes.length === 1 ? 'is' : 'are'} ${use.audit ? 'not held for it, as Backfill is in audit' : 'held for it'}.`;
  return use.audit
    ? { note: noteOf(held) }
    : { start: { heldNodes, startsBy, withoutDeadline }, note: noteOf(`${held} ${when}`) };
}

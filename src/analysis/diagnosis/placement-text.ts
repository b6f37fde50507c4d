// A placement record in words, for the terminal and the page.
import type { ByRule, PlacementRecord, Preempted } from '../../cluster/model/pods/placement-record.ts';
import { compact } from '../../util/collections.ts';
import { plural } from '../../util/text.ts';

const ROUTE_TEXTS = {
  steered: "berth chose the node ahead of kube-scheduler's attempt, and nominated it.",
  preempted: 'kube-scheduler found no node that fit, so it preempted pods of lower priority.',
  nominated: 'It was nominated for that node, so kube-scheduler tried no other.',
} as const;

/** The rules that favoured one side, as "A (+30), B (+2)". */
function rulesFavouring(lead: ByRule, sign: 1 | -1): string {
  const favouring = Object.entries(lead).filter(([, points]) => sign * points > 0);
  return favouring.map(([rule, points]) => `${rule} (+${sign * points})`).join(', ');
}

function describeScores({ total, runnerUp, lead = {}, advised }: PlacementRecord): string | undefined {
  if (total === undefined || !runnerUp) return undefined;
  const margin = total - runnerUp.total;
  const [own, others] = [rulesFavouring(lead, 1), rulesFavouring(lead, -1)];
  const totals = `${total} against ${runnerUp.total}`;
  if (margin < 0)
    return `kube-scheduler chose it. berth preferred ${runnerUp.node} by ${plural(-margin, 'point')}${others && `, for ${others}`}.`;
  if (margin === 0) {
    const chooser = advised ? ', and kube-scheduler chose' : ", and a hash of the pod's name chose";
    return `It was a tie with ${runnerUp.node}, at ${plural(total, 'point')}${chooser}.`;
  }
  const won = `It beat ${runnerUp.node} by ${plural(margin, 'point')}, ${totals}${own && `, on ${own}`}.`;
  return `${won}${others && ` That node led on ${others}.`}${advised ? ' kube-scheduler added its own scores, and agreed.' : ''}`;
}

function describeFit({ fit, sample, refused = {} }: PlacementRecord): string | undefined {
  if (fit === undefined) return undefined;
  const among = sample === undefined ? '' : `, of the ${sample} that kube-scheduler offered`;
  if (fit > 1) return `${fit} nodes fit${among}.`;
  const causes = Object.entries(refused).map(([rule, nodes]) => `${rule} refused ${plural(nodes, 'node')}`);
  return `It was the only node that fit${among}${causes.length > 0 ? `: ${causes.join(', ')}` : ''}.`;
}

function describeVictims({ count, names, reason, rule }: Preempted): string {
  const others = count - names.length;
  const victims = [...names, ...(others > 0 ? [plural(others, names.length > 0 ? 'other pod' : 'pod')] : [])];
  const cause = reason === undefined ? '' : ` Until then ${rule} refused the node: ${reason}.`;
  return `It took the place of ${victims.join(', ')}.${cause}`;
}

export function describePlacement(record: PlacementRecord): readonly string[] {
  const { profile, via, preempted, waived } = record;
  return compact([
    `berth bound it by the profile ${profile}.`,
    via && ROUTE_TEXTS[via],
    preempted && describeVictims(preempted),
    describeFit(record),
    describeScores(record),
    waived?.length
      ? `It had waited out the maxWait of ${waived.join(' and ')}, which would have refused the node.`
      : undefined,
  ]);
}

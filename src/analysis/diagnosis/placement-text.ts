// A placement record in words, for the terminal and the page.
import type { ByRule, PlacementRecord } from '../../cluster/model/pods/placement-record.ts';
import { compact } from '../../util/collections.ts';
import { plural } from '../../util/text.ts';

const ROUTE_TEXTS = {
  steered: 'berth steered it there: few nodes fit, or none of those that kube-scheduler had offered.',
  preempted: 'No node had room, so it preempted pods of lower priority there.',
  nominated: 'It was nominated for that node, so kube-scheduler tried no other.',
} as const;

/** The rules that favoured one side, as "A (+30), B (+2)". */
function rulesFavouring(lead: ByRule, sign: 1 | -1): string {
  const favouring = Object.entries(lead).filter(([, points]) => sign * points > 0);
  return favouring.map(([rule, points]) => `${rule} (+${sign * points})`).join(', ');
}

function describeScores({ total, runnerUp, lead = {}, advised, uid }: PlacementRecord): string | undefined {
  if (total === undefined || !runnerUp) return undefined;
  const margin = total - runnerUp.total;
  const [own, others] = [rulesFavouring(lead, 1), rulesFavouring(lead, -1)];
  const totals = `${total} against ${runnerUp.total}`;
  if (margin < 0)
    return `kube-scheduler chose it. berth preferred ${runnerUp.node} by ${plural(-margin, 'point')}${others && `, for ${others}`}.`;
  if (margin === 0) {
    // An older record does not say who chose.
    const chooser = advised
      ? ', and kube-scheduler chose'
      : uid === undefined
        ? ''
        : ", and a hash of the pod's name chose";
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

export function describePlacement(record: PlacementRecord): readonly string[] {
  const { profile, via, waived } = record;
  return compact([
    `berth bound it by the profile ${profile}.`,
    via && ROUTE_TEXTS[via],
    describeFit(record),
    describeScores(record),
    waived?.length
      ? `It had waited out the maxWait of ${waived.join(' and ')}, which would have refused the node.`
      : undefined,
  ]);
}

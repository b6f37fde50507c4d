// The reports of simulate, check and capacity for a pull request: the verdict first, and the details folded.
import type { CheckReport } from '../../analysis/check/check.ts';
import { describeShares, toneOfCheck } from '../../analysis/check/text.ts';
import { describeAutoscaling } from '../../analysis/simulate/autoscale/report.ts';
import type { Capacity } from '../../analysis/simulate/capacity.ts';
import { adviceOnTrust, describeOutcome, type Report, toneOfOutcome } from '../../analysis/simulate/report/report.ts';
import { describeRollout } from '../../analysis/simulate/report/sentences.ts';
import { workloadKey } from '../../cluster/workloads/workload.ts';
import { countWhere, sortedByRank } from '../../util/collections.ts';
import { plural, someOf } from '../../util/text.ts';
import { checkHeadline, violationListsOf } from './check-view.ts';
import { Markdown } from './markdown.ts';
import type { PodListing } from './pod-list.ts';
import { EXIT_FOLLOWS_POLICY, nameOfNote, podListsOf, refusedObjects, usageRows } from './simulate-view.ts';

const ICONS = { ok: '✅', failed: '❌', unjudged: '⚠️' } as const;
const TONE_ICONS = { good: ICONS.ok, unsure: ICONS.unjudged, bad: ICONS.failed } as const;
const WORDS = { ok: 'ok', failed: 'fails', unjudged: 'not judged' } as const;

function rowsOf({ groups }: PodListing): string[][] {
  return groups.map(({ names, fate }) => [someOf(names), fate.replace(/^[: ]+/, '')]);
}

function foldPods(page: Markdown, list: PodListing): void {
  page.details(`${list.title} (${list.count})`, ['Pods', 'Detail'], rowsOf(list));
}

function writeVerdicts(page: Markdown, report: Report): void {
  const { workloads, refused, unjudged } = report;
  const shown = workloads.filter(({ ok, verdict }) => !ok || verdict !== describeRollout({ code: 'unchanged' }));
  page.table(
    ['Result', 'Object', 'What happens', 'Where'],
    [
      ...refusedObjects({ workloads, refused }).map((note) => [
        `${ICONS.failed} ${WORDS.failed}`,
        nameOfNote(note),
        `cannot be applied: ${note.reason}`,
        note.source,
      ]),
      ...shown.map((each) => [
        `${ICONS[each.result]} ${WORDS[each.result]}`,
        workloadKey(each),
        each.fix === undefined ? each.verdict : `${each.verdict}. Fix: ${each.fix}`,
        each.source ?? '',
      ]),
    ],
  );
  page.table(
    ['Not judged'],
    unjudged.map((text) => [text]),
  );
  const advice = adviceOnTrust(report);
  if (advice) page.paragraph('To settle it', advice.join(' '));
}

export function writeReport(page: Markdown, report: Report, compared: Report | undefined): void {
  page.heading(`${TONE_ICONS[toneOfOutcome(report)]} berth simulate: ${WORDS[report.result]}`);
  page.paragraph('Pods', describeOutcome(report));
  writeVerdicts(page, report);
  page.paragraph('Policy', report.policy);
  if (report.addedNodes.length > 0) page.paragraph('Added nodes', someOf(report.addedNodes));
  if (report.autoscaling) page.paragraph('Autoscaling', describeAutoscaling(report.autoscaling).join(' '));
  if (compared) {
    page.paragraph(
      'Compared with',
      `${compared.policy}: ${WORDS[compared.result]}; ${describeOutcome(compared)}. ${EXIT_FOLLOWS_POLICY}`,
    );
    writeVerdicts(page, compared);
  }
  for (const list of podListsOf({ ...report, pending: report.pending.filter(({ preexisting }) => !preexisting) }))
    foldPods(page, list);
  page.details('Utilisation', ['', 'before', 'after'], usageRows([report.before, report.after]));
}

export function writeCheck(page: Markdown, report: CheckReport, namespace: string | undefined): void {
  page.heading(`${TONE_ICONS[toneOfCheck(report)]} berth check: ${checkHeadline(report, namespace)}`);
  const [violations, ...others] = violationListsOf(report);
  page.table(['Pods', 'Violation'], rowsOf(violations));
  page.paragraph('Policy', report.policy);
  for (const list of others) foldPods(page, list);
  const adrift = report.splits.filter(({ drift }) => drift > 0);
  page.details(
    `Splits adrift (${adrift.length})`,
    ['Workload', 'Shares', 'Pods adrift'],
    adrift.map((split) => [workloadKey(split), describeShares(split), String(split.drift)]),
  );
}

export function writeCapacity(page: Markdown, answers: readonly Capacity[], policy: string): void {
  const full = countWhere(answers, ({ more }) => more === 0);
  page.heading(
    `${ICONS[full > 0 ? 'failed' : 'ok']} berth capacity: ${full > 0 ? `no room for ${plural(full, 'workload')}` : 'there is room'}`,
  );
  page.table(
    ['Workload', 'More pods', 'What stops the next'],
    sortedByRank(answers, ({ more }) => [more]).map((each) => [
      workloadKey(each),
      `${each.more}${each.afterMaxWait > 0 ? `, ${each.afterMaxWait} of them after a maxWait` : ''}`,
      each.summary,
    ]),
  );
  page.paragraph('Policy', policy);
}

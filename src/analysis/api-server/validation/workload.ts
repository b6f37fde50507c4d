// What the API server requires of a new workload.
import type { Features } from '../../../cluster/model/release.ts';
import { formatSelector, matches } from '../../../cluster/model/selector.ts';
import type { PodSet } from '../../../cluster/workloads/workload.ts';
import { Field } from '../../../util/field.ts';
import { quote, words } from '../../../util/text.ts';
import { requireSubdomain, requireWithin, validateMetadata } from './names.ts';
import { validateHostNames, validatePodSpec } from './pod-spec.ts';

/** The bounds of a schedule's five fields. Months and weekdays may have names too. */
const CRON_FIELDS = [
  [0, 59],
  [0, 23],
  [1, 31],
  [1, 12],
  [0, 6],
] as const;

function validateSchedule(field: Field): void {
  const schedule = field.required().text();
  const parts = words(schedule);
  const isValid = (part: string, index: number): boolean =>
    part.split(',').every((range) => {
      const [least = 0, most = 0] = CRON_FIELDS[index] ?? [];
      const [, from, to = from] = /^(?:[*?]|(\w+)(?:-(\w+))?)(?:\/0*[1-9]\d*)?$/.exec(range) ?? ['', 'invalid'];
      const isValue = (value = String(least)): boolean =>
        /^\d+$/.test(value) ? Number(value) >= least && Number(value) <= most : index >= 3 && /^[a-z]{3}$/i.test(value);
      return isValue(from) && isValue(to);
    });
  const isNamed = /^@(?:yearly|annually|monthly|weekly|daily|midnight|hourly|every .+)$/.test(schedule);
  if (!isNamed && (parts.length !== CRON_FIELDS.length || !parts.every(isValid)))
    field.fail(`${quote(schedule)} is not a schedule such as "0 3 * * *"; a time zone goes in timeZone`);
}

function validateSelector({ type, selector }: PodSet, spec: Field): void {
  const field = spec.at('selector');
  // The core group has plain selectors, which may be left out.
  if (type.group !== '') field.required();
  if (selector.length === 0) field.fail('must not be empty');
  if (!matches(selector, spec.at('template').at('metadata').at('labels').textMap()))
    field.fail(`${formatSelector(selector)} does not match the labels of the template`);
}

function validateStrategy({ type: { like }, strategy: { maxSurge, maxUnavailable } }: PodSet, spec: Field): void {
  const canRecreate = !like.keepsNames && !like.isPerNode;
  const strategy = spec.at(canRecreate ? 'strategy' : 'updateStrategy');
  const type = strategy.at('type').choice(['RollingUpdate', canRecreate ? 'Recreate' : 'OnDelete'], 'RollingUpdate');
  const rolling = strategy.at('rollingUpdate');
  if (type !== 'RollingUpdate') {
    if (rolling.present && !like.isPerNode) rolling.fail(`cannot be given with the type ${type}`);
    return;
  }
  requireWithin(rolling.at('partition'), 0);
  if (like.keepsNames) return;
  for (const [key, { value, isPercent }] of Object.entries({ maxSurge, maxUnavailable })) {
    if (!isPercent) requireWithin(rolling.at(key), 0);
    else if (value > 100 && (key === 'maxUnavailable' || like.isPerNode)) rolling.at(key).fail('must be at most 100%');
  }
  if (maxSurge.value === 0 && maxUnavailable.value === 0) rolling.fail('maxSurge and maxUnavailable cannot both be 0');
  if (like.isPerNode && maxSurge.value > 0 && maxUnavailable.value > 0)
    rolling.at('maxSurge').fail('needs maxUnavailable: 0');
}

function validateJob(spec: Field): void {
  const restartPolicy = spec.at('template').at('spec').at('restartPolicy');
  if (!['Never', 'OnFailure'].includes(restartPolicy.text())) restartPolicy.fail('must be Never or OnFailure in a Job');
  if (spec.at('podFailurePolicy').present && restartPolicy.value !== 'Never')
    restartPolicy.fail('must be Never, as the Job has a podFailurePolicy');
  for (const key of words('parallelism completions backoffLimit ttlSecondsAfterFinished'))
    requireWithin(spec.at(key), 0);
  const isIndexed = spec.at('completionMode').choice(['NonIndexed', 'Indexed'], '') === 'Indexed';
  if (isIndexed && spec.at('parallelism').present) spec.at('completions').required();
  if (!isIndexed && spec.at('backoffLimitPerIndex').present)
    spec.at('backoffLimitPerIndex').fail('needs completionMode: Indexed');
}

function validateReplicas(podSet: PodSet, spec: Field): void {
  const podSpec = spec.at('template').at('spec');
  validateSelector(podSet, spec);
  for (const key of words('replicas minReadySeconds')) requireWithin(spec.at(key), 0);
  if (!podSet.type.like.keepsNames) requireWithin(spec.at('revisionHistoryLimit'), 0);
  if (podSpec.at('restartPolicy').text('Always') !== 'Always')
    podSpec.at('restartPolicy').fail(`must be Always in a ${podSet.kind}`);
  if (podSpec.at('activeDeadlineSeconds').present)
    podSpec.at('activeDeadlineSeconds').fail(`is not for a ${podSet.kind}`);
  if (podSet.type.like.rollsOut) validateStrategy(podSet, spec);
  if (podSet.type.child && spec.at('progressDeadlineSeconds').integer(600) <= spec.at('minReadySeconds').integer())
    spec.at('progressDeadlineSeconds').fail('must be more than minReadySeconds');
  if (podSet.type.like.keepsNames) spec.at('podManagementPolicy').choice(['OrderedReady', 'Parallel'], '');
}

/** These names end up in a label of each pod, a StatefulSet's and a CronJob's with a suffix. */
const LONGEST_NAMES: Readonly<Record<string, number>> = { Job: 63, CronJob: 52, StatefulSet: 52 };

/** Fails the first field that the API server would refuse. Of a custom kind, only the pod's spec is known. */
export function validateWorkload(podSet: PodSet, features: Features): void {
  const { type, kind, object, spec, template, claimTemplates } = podSet;
  const name = object.at('metadata').at('name');
  if (name.present) requireSubdomain(name, type.podSets ? undefined : LONGEST_NAMES[kind]);
  if (template) {
    validateMetadata(template.at('metadata'));
    validatePodSpec(
      template.at('spec'),
      claimTemplates.map((claim) => claim.at('metadata').at('name').text()),
      features,
    );
    // A StatefulSet's controller overwrites both.
    if (type.like.isBare ?? !type.like.keepsNames) validateHostNames(template.at('spec'));
  }
  if (!type.isBuiltIn || type.like.isBare) return;
  if (type.like.isScheduled) validateSchedule(object.at('spec').at('schedule'));
  if (type.like.runsToEnd) validateJob(spec);
  else validateReplicas(podSet, spec);
}

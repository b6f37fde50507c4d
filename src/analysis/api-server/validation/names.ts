// The API server's rules for names and labels. Each function fails the field that breaks one.
import { Field, describeValue } from '../../../util/field.ts';
import { quote } from '../../../util/text.ts';

const LABEL = '[a-z0-9](?:[-a-z0-9]*[a-z0-9])?';
const DNS_LABEL = new RegExp(`^${LABEL}$`);
const SUBDOMAIN = new RegExp(`^${LABEL}(?:\\.${LABEL})*$`);
const LABEL_VALUE = /^[A-Za-z0-9](?:[\w.-]{0,61}[A-Za-z0-9])?$/;

export function requireDnsLabel(field: Field): void {
  const name = field.required().text();
  if (name.length > 63 || !DNS_LABEL.test(name))
    field.fail(`${quote(name)} must be at most 63 lower-case letters, digits and inner dashes`);
}

export function requireSubdomain(field: Field, longest = 253): void {
  const name = field.required().text();
  if (name.length > longest || !SUBDOMAIN.test(name))
    field.fail(`${quote(name)} must be at most ${longest} lower-case letters, digits, and inner dashes and dots`);
}

export function requireLabelKey(field: Field, key = field.required().text()): void {
  const [name = '', prefix, extra] = key.split('/').toReversed();
  const hasGoodPrefix = prefix === undefined || (prefix.length <= 253 && SUBDOMAIN.test(prefix));
  if (extra !== undefined || !hasGoodPrefix || !LABEL_VALUE.test(name)) field.fail(`${quote(key)} is not a valid key`);
}

export function requireLabelValue(field: Field): void {
  if (field.text() !== '' && !LABEL_VALUE.test(field.text()))
    field.fail(`${quote(field.text())} must be at most 63 letters, digits, and inner dashes, dots and underscores`);
}

export function validateLabels(labels: Field): void {
  for (const key of labels.textMap().keys()) {
    requireLabelKey(labels.at(key), key);
    requireLabelValue(labels.at(key));
  }
}

export function validateMetadata(metadata: Field): void {
  validateLabels(metadata.at('labels'));
  const annotations = metadata.at('annotations');
  for (const key of annotations.textMap().keys()) requireLabelKey(annotations.at(key), key.toLowerCase());
}

export function requireUnique(items: readonly Field[], key?: string): void {
  const seen = new Set<unknown>();
  for (const field of items
    .map((item) => (key === undefined ? item : item.at(key)))
    .filter(({ present, value }) => present && value !== '')) {
    if (seen.has(field.value)) field.fail(`${describeValue(field.value)} is used twice`);
    seen.add(field.value);
  }
}

export function requireWithin(field: Field, least: number, most = 2 ** 31 - 1): void {
  if (field.present && (field.integer() < least || field.integer() > most))
    field.fail(most === 2 ** 31 - 1 ? `must be at least ${least}` : `must be from ${least} to ${most}`);
}

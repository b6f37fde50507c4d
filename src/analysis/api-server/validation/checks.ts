// The API server's rules for single values, as building blocks for the tables of `field-rules.ts`.
import { isIP } from 'node:net';
import { readMilli } from '../../../cluster/model/resources/quantity.ts';
import { countWhere } from '../../../util/collections.ts';
import { Field } from '../../../util/field.ts';
import { quote, words } from '../../../util/text.ts';
import { requireDnsLabel, requireLabelKey, requireSubdomain, requireUnique, requireWithin } from './names.ts';

/** It fails the field that breaks it. */
export type Check = (field: Field) => void;

/** By field. A check sees only a field that is set, unless it is `required`. `$` is for the object as a whole. */
export type Rules = Readonly<Record<string, Check>>;

const REQUIRED = new WeakSet<Check>();

export function required(check: Check = () => undefined): Check {
  const demand: Check = (field) => {
    if (Array.isArray(field.required().value) && field.items().length === 0) field.fail('must not be empty');
    check(field);
  };
  REQUIRED.add(demand);
  return demand;
}

/** Empty text is the same as none to the API server, wherever the field is no pointer. */
export function applyRules(object: Field, rules: Rules): void {
  for (const [key, check] of Object.entries(rules)) {
    const field = key === '$' ? object : object.at(key);
    if (REQUIRED.has(check) || (field.present && field.value !== '')) check(field);
  }
}

/** For a field that the API server refuses when it is set to empty text. */
export function nonEmpty(check: Check): Check {
  const demand: Check = (field) => (field.present ? check(field.required()) : undefined);
  REQUIRED.add(demand);
  return demand;
}

export function each(check: Check): Check {
  return (field) => field.items().forEach((item) => check(item));
}

export function all(...checks: readonly Check[]): Check {
  return (field) => checks.forEach((check) => check(field));
}

export function oneOf(values: string): Check {
  return (field) => void field.choice(words(values));
}

export function within(least: number, most?: number): Check {
  return (field) => requireWithin(field, least, most);
}

export function matching(pattern: RegExp, what: string): Check {
  return (field) => (pattern.test(field.text()) ? undefined : field.fail(`${quote(field.text())} must be ${what}`));
}

export function unique(key?: string): Check {
  return (field) => requireUnique(field.items(), key);
}

/** Of an object's fields, one must be set, or with `least` 0 at most one. */
export function exactlyOne(keys: string, least = 1): Check {
  return (field) => {
    const count = countWhere(words(keys), (key) => field.at(key).present && field.at(key).value !== '');
    if (count < least || count > 1)
      field.fail(`needs ${least > 0 ? 'exactly' : 'at most'} one of ${words(keys).join(', ')}`);
  };
}

export const dnsLabel: Check = (field) => requireDnsLabel(field);
export const subdomain: Check = (field) => requireSubdomain(field);
export const qualifiedKey: Check = (field) => requireLabelKey(field);
export const dataKey = matching(/^(?!\.$|\.\.)[\w.-]{1,253}$/, 'letters, digits, dashes, dots and underscores');
export const relativePath = matching(/^(?!\/)(?!(?:.*\/)?\.\.(?:\/|$))/, 'a relative path without ".."');
export const fileMode = within(0, 0o777);
export const portName = matching(
  /^(?=.*[a-z])(?!.*--)[a-z0-9](?:[-a-z0-9]{0,13}[a-z0-9])?$/,
  "a port's name, or a number without quotes",
);
export const portNumber = within(1, 65_535);
export const port: Check = (field) => (typeof field.value === 'string' ? portName : portNumber)(field);
export const protocol = oneOf('TCP UDP SCTP');
export const pathSegment = matching(/^(?!\.\.?$)[^/%]+$/, 'a name without / and %');

export const address: Check = (field) => (isIP(field.text()) ? undefined : field.expected('an IP address'));

export const network: Check = (field) => {
  const [, ip = '', bits] = /^(.*)\/(\d+)$/.exec(field.text().trim()) ?? [];
  if (!isIP(ip) || Number(bits) > (isIP(ip) === 4 ? 32 : 128)) field.expected('a network such as 192.0.2.0/24');
};

export const countOrPercent: Check = (field) =>
  typeof field.value === 'string'
    ? matching(/^(?:100|\d\d?)%$/, 'a whole number without quotes, or at most 100%')(field)
    : requireWithin(field, 0);

export const positiveQuantity: Check = (field) =>
  readMilli(field) > 0 ? undefined : field.fail('must be more than 0');

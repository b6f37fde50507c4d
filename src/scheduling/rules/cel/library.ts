// Kubernetes' CEL functions for quantities and versions. A quantity is a plain number here, so it also works with < and +.
import type { Environment } from '@marcbachmann/cel-js';
import { SemVer, valid } from 'semver';
import { parseMilli } from '../../../cluster/model/resources/quantity.ts';
import { quote } from '../../../util/text.ts';

function quantity(text: string): number {
  const milli = parseMilli(text);
  if (milli === undefined) throw new Error(`${quote(text)} is not a quantity`);
  return milli / 1000;
}

/** Drops a leading v and leading zeros, and fills in a missing minor or patch. */
function normalized(text: string): string {
  const [, numbers, rest = ''] = /^v?(\d+(?:\.\d+){2}(?=[-+])|\d+(?:\.\d+){0,2}$)(.*)$/.exec(text) ?? [];
  return numbers === undefined ? text : [...numbers.split('.').map(Number), 0, 0].slice(0, 3).join('.') + rest;
}

function isSemver(text: string, normalize = false): boolean {
  const version = normalize ? normalized(text) : text;
  return /^\d\S*$/.test(version) && valid(version) !== null;
}

export function semver(text: string, normalize = false): SemVer {
  if (!isSemver(text, normalize)) throw new Error(`${quote(text)} is not a semantic version`);
  return new SemVer(normalize ? normalized(text) : text);
}

function declareOrder<T>(environment: Environment, type: string, compare: (a: T, b: T) => number): void {
  environment
    .registerFunction(`${type}.compareTo(${type}): int`, (a: T, b: T) => BigInt(compare(a, b)))
    .registerFunction(`${type}.isGreaterThan(${type}): bool`, (a: T, b: T) => compare(a, b) > 0)
    .registerFunction(`${type}.isLessThan(${type}): bool`, (a: T, b: T) => compare(a, b) < 0);
}

export function declareLibrary(environment: Environment): Environment {
  environment
    .registerFunction('quantity(string): double', quantity)
    .registerFunction('isQuantity(string): bool', (text: string) => parseMilli(text) !== undefined)
    .registerFunction('sign(double): int', (amount: number) => BigInt(Math.sign(amount)))
    .registerFunction('double.isInteger(): bool', (amount: number) => Number.isInteger(amount))
    .registerFunction('double.asInteger(): int', (amount: number) => BigInt(amount))
    .registerFunction('double.asApproximateFloat(): double', (amount: number) => amount)
    .registerType('Semver', { ctor: SemVer, fields: {} })
    .registerOperator('Semver == Semver', (a: SemVer, b: SemVer) => a.compare(b) === 0);
  for (const type of ['double', 'int']) {
    // Sums are kept in thousandths, so that 100m and 200m make exactly 300m.
    const sum = (a: number, b: number): number => Math.round(1000 * (a + b)) / 1000;
    environment
      .registerFunction(`double.add(${type}): double`, (a: number, b: number | bigint) => sum(a, Number(b)))
      .registerFunction(`double.sub(${type}): double`, (a: number, b: number | bigint) => sum(a, -Number(b)));
  }
  for (const parameters of ['string', 'string, bool']) {
    environment
      .registerFunction(`semver(${parameters}): Semver`, semver)
      .registerFunction(`isSemver(${parameters}): bool`, isSemver);
  }
  for (const part of ['major', 'minor', 'patch'] as const)
    environment.registerFunction(`Semver.${part}(): int`, (version: SemVer) => BigInt(version[part]));
  declareOrder(environment, 'double', (a: number, b: number) => Math.sign(a - b));
  declareOrder(environment, 'Semver', (a: SemVer, b: SemVer) => a.compare(b));
  return environment;
}

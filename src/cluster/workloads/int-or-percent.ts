import type { Field } from '../../util/field.ts';

/** A number of pods such as 2, or a share of them such as 25%. */
export interface IntOrPercent {
  readonly value: number;
  readonly isPercent: boolean;
}

export function readIntOrPercent(field: Field, fallback: number | `${number}%`): IntOrPercent {
  const given = field.value ?? fallback;
  const [, percent] = /^(\d+)%$/.exec(typeof given === 'string' ? given : '') ?? [];
  return percent === undefined
    ? { value: field.integer(Number(fallback)), isPercent: false }
    : { value: Number(percent), isPercent: true };
}

export function scaled({ value, isPercent }: IntOrPercent, total: number, round: (pods: number) => number): number {
  return isPercent ? round((total * value) / 100) : value;
}

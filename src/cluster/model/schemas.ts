// Argument types that rules and the policy share. Each reads a quoted value as it reads a bare one.
import { z } from 'zod';
import { DURATION_PATTERN, parseDuration } from '../../util/duration.ts';
import { Field, FieldError } from '../../util/field.ts';

export function number(schema: z.ZodNumber): z.ZodType<number> {
  return z.preprocess((value) => (typeof value === 'string' && /^-?\d+(\.\d+)?$/.test(value) ? +value : value), schema);
}

export function wholeNumber(least: number, most = 1_000_000): z.ZodType<number> {
  return number(z.int().min(least).max(most));
}

export function unquoteFlag(value: unknown): unknown {
  return value === 'true' ? true : value === 'false' ? false : value;
}

export const flag = z.preprocess(unquoteFlag, z.boolean());

const DURATION_HINT = 'expected a duration with a unit, such as 90s, 5m or 1h30m';

/** In milliseconds. */
export const duration = z.string(DURATION_HINT).regex(DURATION_PATTERN, DURATION_HINT).transform(parseDuration);

export const text = z.string().min(1);

export const labelKey = z
  .string()
  .max(317)
  .regex(/^(?:[a-z0-9][a-z0-9.-]*\/)?[A-Za-z0-9][\w.-]*$/, 'expected a label key such as topology.kubernetes.io/zone');

export const labelValue = z.string().regex(/^[\w.-]{0,63}$/, 'expected a label value: letters, digits, -, _ and .');

export const resourceName = z
  .string()
  .regex(
    /^(?:cpu|memory|ephemeral-storage|hugepages-\w+|[a-z0-9.-]+\/[\w.-]+)$/,
    'expected cpu, memory, ephemeral-storage, hugepages-SIZE or an extended resource such as nvidia.com/gpu',
  );

export function hasNoRepeats(values: readonly unknown[]): boolean {
  return new Set(values).size === values.length;
}

/** An argument in Kubernetes' own form, read as it is read from an object. */
export function readWith<T>(schema: z.ZodType, read: (field: Field) => T): z.ZodType<T> {
  return schema.transform((value, context) => {
    try {
      return read(Field.root(value, 'manifest'));
    } catch (error) {
      if (!(error instanceof FieldError)) throw error;
      context.addIssue({ code: 'custom', path: [...error.path], message: error.problem });
      return z.NEVER;
    }
  });
}

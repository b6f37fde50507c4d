// Holds an object to the API's own schema, as @kubernetes/client-node has it: its types, and the fields that there are.
import { createRequire } from 'node:module';
import { z } from 'zod';
import type { KindName } from '../../../cluster/model/collection.ts';
import { LATER_FIELDS } from '../../../cluster/model/field-coverage.ts';
import { isOfKubernetes } from '../../../cluster/snapshot/served-kinds.ts';
import { entryOf } from '../../../util/collections.ts';
import { codeOf } from '../../../util/errors.ts';
import { type Field, FieldError, type Path, describeValue, valueAt } from '../../../util/field.ts';
import { nearest } from '../../../util/spelling.ts';
import { words } from '../../../util/text.ts';

/** The release of Kubernetes that the schema is from. */
export const SCHEMA_MINOR = 34;

/** The schema calls a quantity a string, although a number will do. */
const QUANTITIES = new Set(
  words(`requests limits overhead podFixed hard capacity allocatable min max default defaultRequest maxLimitRequestRatio
    sizeLimit divisor maximumVolumeSize averageValue tolerance step validValues targetAverageValue`),
);
const HAS_QUANTITY_VALUE = /MetricTarget|DeviceCapacity|Counter$/;
/** A field of one of these, anywhere else, has slipped to the wrong depth. */
const OFTEN_MISPLACED = words('V1PodSpec V1Affinity V1ResourceRequirements');

const attributes = z.array(z.object({ baseName: z.string(), type: z.string(), format: z.string() }));
const definitions = new Map<string, z.output<typeof attributes> | null>();
const schemas = new Map<string, z.ZodType | null>();

/** Each definition is a small file, and loading all of them would take longer than most commands do. */
function loadAttributes(name: string): z.output<typeof attributes> | undefined {
  try {
    const file: unknown = createRequire(import.meta.url)(`@kubernetes/client-node/dist/gen/models/${name}.js`);
    const model = valueAt(file, [name]);
    return attributes.parse(typeof model === 'function' && 'attributeTypeMap' in model && model.attributeTypeMap);
  } catch (error) {
    if (codeOf(error) === 'MODULE_NOT_FOUND') return undefined;
    throw error;
  }
}

function attributesOf(name: string): z.output<typeof attributes> | null {
  return entryOf(definitions, name, () => loadAttributes(name) ?? null);
}

function schemaOfType(type: string, format: string, isQuantity: boolean): z.ZodType {
  const [, item, value] = /^Array<(.*)>$|^\{ \[key: string\]: (.*); \}$/.exec(type) ?? [];
  if (item !== undefined) return z.array(schemaOfType(item, format, isQuantity).nullable(), 'a list');
  if (value !== undefined) return z.record(z.string(), schemaOfType(value, format, isQuantity).nullable(), 'an object');
  if (type === 'string' && isQuantity) return z.union([z.string(), z.number()], 'a quantity');
  if (type === 'string' && format === 'byte') return z.base64('text in base64');
  if (type === 'string' || type === 'Date') return z.string('text in quotes');
  if (type === 'boolean') return z.boolean('true or false');
  if (type === 'IntOrString') return z.union([z.string(), z.int32()], 'a whole number or text');
  if (type !== 'number') return z.lazy(() => definitionOf(type) ?? z.unknown());
  if (format === 'int32') return z.int32('a whole number without quotes');
  return format === 'int64'
    ? z.number('a whole number without quotes').multipleOf(1, 'a whole number')
    : z.number('a number');
}

/** Its message for unknown fields lists the known ones. */
function definitionOf(name: string): z.ZodType | null {
  return entryOf(schemas, name, () => {
    const fields = /^\w*V\d/.test(name) ? attributesOf(name) : undefined;
    if (!fields) return null;
    const shape = fields.map(({ baseName, type, format }) => {
      const isQuantity = QUANTITIES.has(baseName) || (baseName === 'value' && HAS_QUANTITY_VALUE.test(name));
      return [baseName, schemaOfType(type, format, isQuantity).nullish()] as const;
    });
    const known = fields.map(({ baseName }) => baseName).join(' ');
    return z.strictObject(Object.fromEntries(shape), {
      error: ({ code }) => (code === 'unrecognized_keys' ? known : 'an object'),
    });
  });
}

/** `under` is the key of the object that has the unknown field. */
function slipIn(key: string, known: readonly string[], under: string | number | undefined): string | undefined {
  if (OFTEN_MISPLACED.some((name) => attributesOf(name)?.some(({ baseName }) => baseName === key)))
    return 'this field does not belong here; check its indentation';
  const meant = nearest(key, known);
  if (meant !== undefined) return `unknown field; did you mean ${meant}?`;
  return /[sS]elector$|[aA]ffinity$|^(?:resources|template)$/.test(String(under))
    ? `unknown field; the fields here are ${known.join(', ')}`
    : undefined;
}

export interface SchemaFaults {
  /** What was checked. */
  readonly field: Field;
  readonly definition: string;
  /** A value of the wrong type, for which the API server refuses the object. */
  readonly wrongType: FieldError | undefined;
  readonly unknownFields: readonly Path[];
}

/** `definition` is such as V1Deployment. It throws for an unknown field that looks like a slip, as that is bad input. */
export function checkSchema(field: Field, definition: string): SchemaFaults {
  const unknownFields: Path[] = [];
  let wrongType: FieldError | undefined;
  for (const issue of definitionOf(definition)?.safeParse(field.value).error?.issues ?? []) {
    const inner = issue.path.filter((step) => typeof step !== 'symbol');
    const path = [...field.path, ...inner];
    if (issue.code !== 'unrecognized_keys') {
      wrongType ??= new FieldError(
        path,
        `expected ${issue.message}, found ${describeValue(valueAt(field.value, inner))}`,
      );
      continue;
    }
    for (const key of issue.keys) {
      const problem = LATER_FIELDS.includes(key) ? undefined : slipIn(key, words(issue.message), inner.at(-1));
      if (problem !== undefined) throw new FieldError([...path, key], problem);
      unknownFields.push([...path, key]);
    }
  }
  return { field, definition, wrongType, unknownFields };
}

/** Calls `visit` for the object and each part of it that has a definition, outermost first. The types must be right. */
export function visitParts(field: Field, definition: string, visit: (part: Field, definition: string) => void): void {
  visit(field, definition);
  for (const { baseName, type } of attributesOf(definition) ?? []) {
    const [, item, single] = /^(?:Array<(\w*V\d\w+)>|(\w*V\d\w+))$/.exec(type) ?? [];
    const [inner, name] = [field.at(baseName), item ?? single];
    if (name === undefined || !inner.present || baseName === 'status') continue;
    for (const part of item === undefined ? [inner] : inner.items()) visitParts(part, name, visit);
  }
}

/** Undefined for a custom kind. */
export function definitionNameOf({ apiVersion, kind }: KindName): string | undefined {
  const version = /(?:^|\/)v(\d\w*)$/.exec(apiVersion)?.[1];
  return isOfKubernetes({ apiVersion, kind }) && version && /^\w+$/.test(kind) ? `V${version}${kind}` : undefined;
}

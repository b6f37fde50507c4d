// Something to be said against an object of the manifests, with its place in the files.
import type { FileObject } from '../../cluster/dumps/documents.ts';
import type { WorkloadName } from '../../cluster/workloads/workload.ts';
import { Field, FieldError, type Path, valueAt } from '../../util/field.ts';

export interface ManifestNote extends WorkloadName {
  readonly reason: string;
  /** The file and line. */
  readonly source: string;
}

export function nameIn({ kind, value }: FileObject): WorkloadName {
  const text = (key: string): string | undefined => {
    const found = valueAt(value, ['metadata', key]);
    return typeof found === 'string' ? found : undefined;
  };
  return {
    namespace: text('namespace') ?? '',
    kind,
    name: text('name') ?? text('generateName')?.replace(/-$/, '') ?? '',
  };
}

export function noteOn(object: FileObject, reason: string, path?: Path): ManifestNote {
  return { ...nameIn(object), reason, source: object.locate(path) };
}

/** The first field that `validate` fails, if there is one. */
export function refusalBy(object: FileObject, validate: (field: Field) => void): ManifestNote | undefined {
  try {
    validate(Field.root(object.value, 'manifest'));
    return undefined;
  } catch (error) {
    if (!(error instanceof FieldError)) throw error;
    return noteOn(object, error.message, error.path);
  }
}

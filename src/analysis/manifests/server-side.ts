// What a server-side apply refuses of a workload that a client-side one would change.
import { isDeepStrictEqual } from 'node:util';
import type { FileObject } from '../../cluster/dumps/documents.ts';
import { parseMilli } from '../../cluster/model/resources/quantity.ts';
import { isItemOf } from '../../cluster/model/three-way-merge.ts';
import type { PodSet } from '../../cluster/workloads/workload.ts';
import { formatPath, isObject, type Path, valueAt } from '../../util/field.ts';
import { type ManifestNote, noteOn } from '../api-server/manifest-note.ts';

/** A field of the manifest that another manager owns. */
interface Contested {
  readonly path: Path;
  /** Undefined if berth does not keep the field. */
  readonly differs: boolean | undefined;
}

function isSame(a: unknown, b: unknown): boolean {
  const milliOf = (value: unknown): number | undefined =>
    typeof value === 'string' || typeof value === 'number' ? parseMilli(String(value)) : undefined;
  return isDeepStrictEqual(a, b) || (milliOf(a) !== undefined && milliOf(a) === milliOf(b));
}

/** `owned` is a `fieldsV1` tree. */
function contestedIn(owned: unknown, live: unknown, given: unknown, path: Path): Contested[] {
  if (given === undefined || given === null || !isObject(owned)) return [];
  const steps = Object.entries(owned);
  // Of a pod's maps, only nodeSelector is owned as a whole.
  if (steps.length === 0)
    return isObject(given) && path.at(-1) !== 'nodeSelector'
      ? []
      : [{ path, differs: live === undefined ? undefined : !isSame(live, given) }];
  return steps.flatMap(([step, inner]) => {
    if (!Array.isArray(given)) {
      const key = step.slice(2);
      return step.startsWith('f:')
        ? contestedIn(inner, valueAt(live, [key]), valueAt(given, [key]), [...path, key])
        : [];
    }
    const index = given.findIndex((item) => isItemOf(step, item));
    const stored: unknown = Array.isArray(live) ? live.find((item) => isItemOf(step, item)) : undefined;
    return contestedIn(inner, stored, given[index], [...path, index]);
  });
}

/** The fields that conflict, and those that do unless they have the value that berth does not keep. */
export function conflictsOf(object: FileObject, live: PodSet): { certain: ManifestNote[]; possible: ManifestNote[] } {
  const found = live.object
    .at('history')
    .at('otherManagers')
    .items()
    .flatMap((entry) =>
      contestedIn(entry.at('owned').value, live.object.at('spec').value, object.value.spec, ['spec']).map(
        ({ path, differs }) => {
          const owner = `${formatPath(path)} is owned by ${entry.at('manager').text()}, so a server-side apply conflicts`;
          const reason = differs
            ? `${owner}; leave the field out, or give --force-conflicts`
            : `${owner} unless the value is the same`;
          return { differs, note: noteOn(object, reason, path) };
        },
      ),
    );
  const notesWith = (wanted: boolean | undefined): ManifestNote[] =>
    found.flatMap(({ differs, note }) => (differs === wanted ? note : []));
  return { certain: notesWith(true), possible: notesWith(undefined) };
}

/** A server-side apply keeps the fields that nobody owns, and the API server has filled this one in. */
export function validateStrategyChange(given: PodSet, live: PodSet): void {
  const owned = live.object.at('history').at('lastApplied').at('spec').at('strategy').at('rollingUpdate');
  if (
    given.type.isBuiltIn &&
    given.strategy.type === 'Recreate' &&
    live.strategy.type === 'RollingUpdate' &&
    !owned.present
  )
    given.object
      .at('spec')
      .at('strategy')
      .fail(
        'keeps the rollingUpdate that the API server filled in, as the apply is server-side; change it once with kubectl patch',
      );
}

// Helm runs its first hooks before it creates the chart's own objects.
import type { FileObject } from '../../cluster/dumps/documents.ts';
import type { Snapshot } from '../../cluster/snapshot/snapshot.ts';
import { type Workload, workloadKey } from '../../cluster/workloads/workload.ts';
import { nameIn, noteOn } from '../api-server/manifest-note.ts';
import { needsOf } from '../api-server/references.ts';
import { existsAlready } from './apply-object.ts';
import type { PodSetManifest } from './apply-workload.ts';
import { phaseOf } from './helm-hooks.ts';

/** By kind and key: the objects that do not exist until the first hooks have ended, and whether that is certain. */
export function createdAfterHooks(
  objects: readonly FileObject[],
  workloads: Iterable<{ readonly object: FileObject; readonly workload: Workload }>,
  snapshot: Snapshot,
): Map<string, boolean> {
  const isUpgrade = [...workloads].some(
    ({ object, workload }) => object.read(phaseOf) === 'main' && snapshot.cluster.workloads.get(workload),
  );
  return new Map(
    objects.flatMap((object) => {
      const exists = existsAlready(object, snapshot);
      const isThere = object.read(phaseOf) === 'before' || (exists ?? isUpgrade);
      return isThere ? [] : [[workloadKey(nameIn(object)), exists === false] as const];
    }),
  );
}

/** A hook that needs one of the chart's own objects never ends, as Helm creates those only after it. */
export function asHook(manifest: PodSetManifest, tooLate: ReadonlyMap<string, boolean>): PodSetManifest {
  const { podSet, object } = manifest;
  const { template, namespace } = podSet;
  const needs = manifest.invalid || !template ? [] : object.read(() => needsOf(template.at('spec'), namespace));
  const need =
    needs.find((each) => tooLate.get(workloadKey(each))) ?? needs.find((each) => tooLate.has(workloadKey(each)));
  if (!need) return manifest;
  const reason = `this Helm hook needs the ${need.kind} ${need.name}, which Helm creates only after the hook has ended`;
  return tooLate.get(workloadKey(need))
    ? { ...manifest, conflict: noteOn(object, reason) }
    : { ...manifest, unjudged: [...manifest.unjudged, noteOn(object, `${reason}, unless it exists already`)] };
}

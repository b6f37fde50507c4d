// Helm and Argo CD run their first hooks before they create the release's own objects.
import type { FileObject } from '../../cluster/dumps/documents.ts';
import type { Snapshot } from '../../cluster/snapshot/snapshot.ts';
import { type Workload, workloadKey } from '../../cluster/workloads/workload.ts';
import { nameIn, noteOn } from '../api-server/manifest-note.ts';
import { needsOf } from '../api-server/references.ts';
import { existsAlready } from './apply-object.ts';
import type { PodSetManifest } from './apply-workload.ts';
import { isArgoHook, phaseOf } from './hook-phases.ts';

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

/** A hook that needs one of the chart's own objects never ends, as those are created only after it. */
export function asHook(manifest: PodSetManifest, tooLate: ReadonlyMap<string, boolean>): PodSetManifest {
  const { podSet, object } = manifest;
  const { template, namespace } = podSet;
  const needs = manifest.invalid || !template ? [] : object.read(() => needsOf(template.at('spec'), namespace));
  const need =
    needs.find((each) => tooLate.get(workloadKey(each))) ?? needs.find((each) => tooLate.has(workloadKey(each)));
  if (!need) return manifest;
  const tool = object.read(isArgoHook) ? 'Argo CD' : 'Helm';
  const reason = `this ${tool} hook needs the ${need.kind} ${need.name}, which ${tool} creates only after the hook has ended`;
  return tooLate.get(workloadKey(need))
    ? { ...manifest, conflict: noteOn(object, reason) }
    : { ...manifest, unjudged: [...manifest.unjudged, noteOn(object, `${reason}, unless it exists already`)] };
}

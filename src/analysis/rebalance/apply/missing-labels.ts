// Keeps each node's note of the labels that it lacks, by which a later run can tell how long they have been gone.
import { ApiClient } from '../../../cluster/kube/api-client.ts';
import { pathOf } from '../../../cluster/model/collection.ts';
import { NODES } from '../../../cluster/model/kinds.ts';
import { MISSING_LABELS_ANNOTATION, formatMissing, missingSince } from '../../../cluster/model/nodes/missing-labels.ts';
import type { Context } from '../../../scheduling/rules/rule.ts';
import { MultiMap } from '../../../util/collections.ts';
import { messageOf } from '../../../util/errors.ts';

/** `missed` are the keys of the labels that this run has missed, by node name. A label that is back loses its note. */
export async function noteMissingLabels(
  api: Pick<ApiClient, 'write'>,
  missed: MultiMap<string, string>,
  { cluster, now }: Context,
  say: (line: string) => void,
): Promise<void> {
  for (const { name, object } of cluster.nodes.all()) {
    const noted = missingSince(object);
    const keys = [...new Set([...noted.keys(), ...missed.get(name)])].filter((key) => !object.labels.has(key));
    const text = formatMissing(new Map(keys.map((key) => [key, noted.get(key) ?? now])));
    if (text === formatMissing(noted)) continue;
    const body = { metadata: { annotations: { [MISSING_LABELS_ANNOTATION]: text } } };
    await api
      .write({ method: 'PATCH', path: pathOf(NODES, undefined, name), body })
      .catch((error: unknown) => say(`cannot note the missing labels of ${name}: ${messageOf(error)}`));
  }
}

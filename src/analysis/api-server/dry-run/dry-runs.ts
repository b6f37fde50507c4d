// The real API server's answers, for `--admission server`. A simulation cannot wait for one, so it notes which pods it
// would have asked about, and is run again once those are in.
import { type FileObject } from '../../../cluster/dumps/documents.ts';
import { ApiClient } from '../../../cluster/kube/api-client.ts';
import { hasStatus } from '../../../cluster/kube/api-error.ts';
import { groupOf, isKind } from '../../../cluster/model/collection.ts';
import { POD_KIND } from '../../../cluster/workloads/workload-kinds.ts';
import {
  type PodSet,
  type WorkloadName,
  podSetKey,
  readWorkload,
  workloadKey,
} from '../../../cluster/workloads/workload.ts';
import { sortedByRank } from '../../../util/collections.ts';
import { Field, type JsonObject, valueAt } from '../../../util/field.ts';
import { quote, words } from '../../../util/text.ts';
import { labelledTermsOf } from '../admission/defaults.ts';
import { nameIn } from '../manifest-note.ts';
import { podJsonOf, revisionOf } from '../pod-json.ts';
import { needsOf } from '../references.ts';
import { answerTo, type DryRunAnswer, DryRunClient, type Merge } from './requests.ts';

/** A dry run does not keep these, and the API server would refuse a pod for the lack of one. */
const NEEDED_AT_ADMISSION = new Set(words('ServiceAccount PriorityClass RuntimeClass'));
const NOT_ASKED = { code: 'notAsked' } as const;

/** The API server makes up the end of the name, so that no object of that name is in the way. */
function unnamed(object: JsonObject, name: string): JsonObject {
  const metadata = {
    ...Field.root(object).at('metadata').object(),
    name: undefined,
    generateName: `${name.slice(0, 52)}-`,
  };
  return { ...object, metadata };
}

/** An admitted pod as the template of its replicas. Admission has merged the probe's own labels into its selectors. */
function asTemplate(pod: JsonObject): JsonObject {
  for (const term of labelledTermsOf(Field.root(pod).at('spec'))) {
    const keys = [...term.at('matchLabelKeys').texts(), ...term.at('mismatchLabelKeys').texts()];
    const expressions = term.at('labelSelector').at('matchExpressions');
    if (expressions.present)
      term.at('labelSelector').object().matchExpressions = expressions
        .items()
        .flatMap((each) => (keys.includes(each.at('key').text()) ? [] : [each.value]));
  }
  return pod;
}

export interface ObjectRequest {
  readonly object: FileObject;
  /** It is created whatever has its name. */
  readonly isNew: boolean;
  readonly mergeOf: (live: JsonObject) => Merge;
}

export class DryRuns {
  readonly #client: DryRunClient;
  readonly #objects = new Map<string, DryRunAnswer>();
  /** The objects that the apply would create or change, each with whether it exists. */
  readonly #changed = new Map<string, WorkloadName & { readonly exists: boolean }>();
  readonly #pods = new Map<string, DryRunAnswer>();
  readonly #wanted = new Map<string, { readonly podSet: PodSet; readonly isStored: boolean }>();

  constructor(api: ApiClient) {
    this.#client = new DryRunClient(api);
  }

  /** What went wrong with pods that could not be asked about. */
  get failures(): string[] {
    return [...new Set([...this.#pods.values()].flatMap((answer) => (answer.code === 'failed' ? answer.message : [])))];
  }

  ofObject(object: FileObject): DryRunAnswer | undefined {
    return this.#objects.get(workloadKey(nameIn(object)));
  }

  /** Undefined until `askAboutPods` has run. An accepted pod comes back as a template. */
  ofPod(podSet: PodSet, isStored: boolean): DryRunAnswer | undefined {
    const key = `${podSetKey(podSet)} ${podSet.digest}`;
    if (!this.#pods.has(key)) this.#wanted.set(key, { podSet, isStored });
    return this.#pods.get(key);
  }

  /** Each object must have its namespace, if berth knows that its kind has one. */
  async askAboutObjects(requests: readonly ObjectRequest[], usualNamespace: string): Promise<void> {
    const groups = requests.flatMap(({ object: { kind, value } }) =>
      kind === 'CustomResourceDefinition' ? [valueAt(value, ['spec', 'group'])] : [],
    );
    for (const request of sortedByRank(requests, ({ object }) => [Number(object.kind !== 'Namespace')])) {
      const name = nameIn(request.object);
      const answer = await this.#askAbout(request, usualNamespace, groups).catch(answerTo);
      this.#objects.set(workloadKey(name), answer);
      // What could not be asked about may be new.
      if (answer.code !== 'refused' && (answer.code !== 'accepted' || answer.isChanged))
        this.#changed.set(workloadKey(name), { ...name, exists: answer.code === 'accepted' && answer.exists });
    }
  }

  /** Returns whether there was any to ask about. */
  async askAboutPods(): Promise<boolean> {
    const wanted = [...this.#wanted];
    this.#wanted.clear();
    for (const [key, { podSet, isStored }] of wanted)
      this.#pods.set(key, await this.#probe(podSet, isStored).catch(answerTo));
    return wanted.length > 0;
  }

  async #askAbout(
    { object, isNew, mergeOf }: ObjectRequest,
    usualNamespace: string,
    newGroups: readonly unknown[],
  ): Promise<DryRunAnswer> {
    const { apiVersion, kind, value } = object;
    const collection = await this.#client.collectionOf(object);
    if (!collection)
      return newGroups.includes(groupOf(apiVersion))
        ? NOT_ASKED
        : { code: 'refused', message: `the API server has no ${kind} in ${quote(apiVersion)}` };
    const own = nameIn(object);
    const name = { ...own, namespace: collection.namespaced ? own.namespace || usualNamespace : '' };
    const isInNewNamespace =
      this.#changed.get(workloadKey({ kind: 'Namespace', namespace: '', name: name.namespace }))?.exists === false;
    // A Pod is asked about as its own template.
    if (isInNewNamespace || isKind(object, POD_KIND)) return NOT_ASKED;
    const given = { ...value, apiVersion, kind };
    const live = await this.#client.get(collection, name);
    if (live && !isNew) return this.#client.update(collection, name, live, given, mergeOf(live));
    return this.#client
      .create(collection, name.namespace, live ? unnamed(given, name.name) : given)
      .catch((error: unknown) => {
        if (!hasStatus(error, 404)) throw error;
        return { code: 'refused', message: error.message };
      });
  }

  #dependsOnApply(spec: Field, namespace: string): boolean {
    const needs = needsOf(spec, namespace).filter(({ kind }) => NEEDED_AT_ADMISSION.has(kind));
    const governs = (each: WorkloadName): boolean =>
      each.kind === 'Namespace' ? each.name === namespace : each.kind === 'LimitRange' && each.namespace === namespace;
    return (
      needs.some((need) => this.#changed.get(workloadKey(need))?.exists === false) ||
      [...this.#changed.values()].some(governs)
    );
  }

  /** berth keeps only a part of a stored template, so it fetches the whole. */
  async #probe(known: PodSet, isStored: boolean): Promise<DryRunAnswer> {
    const { type, namespace, name } = known;
    const live = isStored && !type.like.isBare ? await this.#client.get(type, known) : undefined;
    const podSet =
      (live && readWorkload(type, Field.root(live)).podSets.find(({ role }) => role === known.role)) ?? known;
    if (!podSet.template || this.#dependsOnApply(podSet.template.at('spec'), namespace)) return NOT_ASKED;
    const { hash, owner } = revisionOf(podSet);
    const pod = podJsonOf(podSet, podSet.template, { hash, owner: { ...owner, uid: hash } }).object();
    try {
      const answer = await this.#client.create(
        POD_KIND,
        namespace,
        unnamed({ apiVersion: 'v1', kind: 'Pod', ...pod }, name),
      );
      return answer.code === 'accepted' ? { ...answer, object: asTemplate(answer.object) } : answer;
    } catch (error) {
      // A full quota refuses the probe even if old pods go first, so berth keeps its own accounts.
      const isQuota = hasStatus(error, 403) && /exceeded quota|status unknown for quota/.test(error.message);
      if (isQuota || hasStatus(error, 404)) return NOT_ASKED;
      throw error;
    }
  }
}

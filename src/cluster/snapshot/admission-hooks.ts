// The cluster's admission webhooks and policies. berth cannot run them, so it keeps which requests each one sees, and where it is served.
import { Field } from '../../util/field.ts';
import { someOf, words } from '../../util/text.ts';
import { type Collection, collection, groupOf } from '../model/collection.ts';
import { type Identity, isOfChart, readIdentity } from '../model/meta.ts';
import { POLICY_GATE } from '../model/pods/pod.ts';
import { type Labels, matches, readLabelSelector } from '../model/selector.ts';
import { POD_KIND } from '../workloads/workload-kinds.ts';

const GROUP = 'admissionregistration.k8s.io';

export const HOOK_KINDS: readonly Collection[] = [
  ...words(`MutatingWebhookConfiguration ValidatingWebhookConfiguration ValidatingAdmissionPolicy
    ValidatingAdmissionPolicyBinding`).map((kind) => collection(kind, `${GROUP}/v1`, 'cluster')),
  ...['v1beta1', 'v1'].flatMap((version) =>
    words('MutatingAdmissionPolicy MutatingAdmissionPolicyBinding').map((kind) =>
      collection(kind, `${GROUP}/${version}`, 'cluster'),
    ),
  ),
].map((each) => ({ ...each, optional: true }));

export interface AdmissionRequest {
  readonly collection: Pick<Collection, 'apiVersion' | 'plural'>;
  readonly subresource?: 'eviction';
  readonly operation: 'CREATE' | 'UPDATE';
  readonly labels: Labels;
  readonly namespaceLabels: Labels;
}

type Match = (request: AdmissionRequest) => boolean;

/** What berth's own admission policy or webhook gives a new pod. */
export interface Assignment {
  readonly schedulerName: string;
  readonly hasGate: boolean;
}

export interface AdmissionHook {
  /** Such as "the ValidatingAdmissionPolicy pinned". */
  readonly title: string;
  /** That of a webhook's configuration, as webhooks run in the order of those. It is empty for a policy, which runs first. */
  readonly order: string;
  /** By which a policy can trust it: that of its object, and for a webhook also its own. */
  readonly names: readonly string[];
  /** For a webhook that fails closed: the Service that must answer. */
  readonly service?: Pick<Identity, 'namespace' | 'name'>;
  /** It may see fewer requests than `sees` says. */
  readonly hasConditions?: boolean;
  readonly mutates: boolean;
  readonly createdAt: number;
  readonly sees: Match;
  /** Set for those of berth's own chart, whose effect berth knows. */
  readonly assigns?: Assignment;
}

/** A binding without rules leaves those to its policy. Match conditions are CEL, and are taken to hold. */
function readMatch(field: Field, rulesKey: string): Match {
  const [namespaces = [], objects = []] = ['namespaceSelector', 'objectSelector'].map((key) =>
    field.at(key).optional(readLabelSelector),
  );
  const rules = field
    .at(rulesKey)
    .list((rule) => ['apiGroups', 'resources', 'operations'].map((key) => rule.at(key).texts()));
  return ({ collection: { apiVersion, plural }, subresource, operation, labels, namespaceLabels }) => {
    const resources = subresource
      ? [plural, '*'].flatMap((each) => [`${each}/${subresource}`, `${each}/*`])
      : [plural, '*', '*/*'];
    const asked = [[groupOf(apiVersion), '*'], resources, [operation, '*']];
    const covers = (rule: readonly (readonly string[])[]): boolean =>
      rule.every((values, index) => values.some((value) => asked[index]?.includes(value)));
    const isCovered = rules.length === 0 ? rulesKey === 'resourceRules' : rules.some(covers);
    return isCovered && matches(namespaces, namespaceLabels) && matches(objects, labels);
  };
}

/** A webhook's configuration does not say what it does, so the chart notes that. */
function assignmentOfWebhook(configuration: Field): Assignment | undefined {
  const annotations = configuration.at('metadata').at('annotations');
  const schedulerName = isOfChart(configuration) ? annotations.at('berth/scheduler-name').text() : '';
  return schedulerName === ''
    ? undefined
    : { schedulerName, hasGate: annotations.at('berth/adds-gate').value === 'true' };
}

function assignmentOfPolicy(policy: Field): Assignment | undefined {
  const mutations = isOfChart(policy) ? JSON.stringify(policy.at('spec').at('mutations').value ?? null) : '';
  const [, schedulerName] = /schedulerName', value: '([^']+)'/.exec(mutations) ?? [];
  return schedulerName === undefined ? undefined : { schedulerName, hasGate: mutations.includes(POLICY_GATE) };
}

function readWebhook(webhook: Field): Pick<AdmissionHook, 'sees' | 'service' | 'hasConditions'> {
  const service = webhook
    .at('clientConfig')
    .at('service')
    .optional((given) => ({ namespace: given.at('namespace').text(), name: given.at('name').text() }));
  return {
    sees: readMatch(webhook, 'rules'),
    service: webhook.at('failurePolicy').text('Fail') === 'Fail' ? service : undefined,
    hasConditions: webhook.at('matchConditions').items().length > 0,
  };
}

export class AdmissionHooks {
  /** These three are by kind and name. */
  readonly #webhooks: Map<string, readonly AdmissionHook[]>;
  readonly #policies: Map<string, AdmissionHook>;
  readonly #bindings: Map<string, { readonly policy: string; readonly createdAt: number; readonly sees: Match }>;

  constructor(original?: AdmissionHooks) {
    this.#webhooks = new Map(original && original.#webhooks);
    this.#policies = new Map(original && original.#policies);
    this.#bindings = new Map(original && original.#bindings);
  }

  add(kind: string, object: Field): void {
    const { name } = readIdentity(object, false);
    const key = `${kind} ${name}`;
    const createdAt = object.at('metadata').at('creationTimestamp').time();
    // One that a manifest brings is for other people's objects, and cannot answer before its own pods run.
    if (createdAt === undefined && object.origin === 'manifest') return;
    const spec = object.at('spec');
    const hook = {
      title: `the ${key}`,
      names: [name],
      order: kind.endsWith('Configuration') ? name : '',
      mutates: kind.startsWith('Mutating'),
      createdAt: createdAt ?? 0,
    };
    if (kind.endsWith('Configuration')) {
      this.#webhooks.set(
        key,
        object.at('webhooks').list((each) => ({
          ...hook,
          ...readWebhook(each),
          names: [name, each.at('name').text()],
          assigns: assignmentOfWebhook(object),
        })),
      );
    } else if (kind.endsWith('Policy')) {
      const sees = readMatch(spec.at('matchConstraints'), 'resourceRules');
      this.#policies.set(key, { ...hook, sees, assigns: assignmentOfPolicy(object) });
    } else if (hook.mutates || spec.at('validationActions').texts().includes('Deny')) {
      const policy = `${kind.replace(/Binding$/, '')} ${spec.at('policyName').text()}`;
      this.#bindings.set(key, { ...hook, policy, sees: readMatch(spec.at('matchResources'), 'resourceRules') });
    }
  }

  get isEmpty(): boolean {
    return this.#webhooks.size + this.#bindings.size === 0;
  }

  get hasAssignments(): boolean {
    return this.#all().some(({ assigns }) => assigns);
  }

  /** Whether berth's chart gives some pods this scheduler. */
  assigns(schedulerName: string): boolean {
    return this.#all().some(({ assigns }) => assigns?.schedulerName === schedulerName);
  }

  /** The scheduler that berth's chart gives a new pod which names none. */
  assignedTo(labels: Labels, namespaceLabels: Labels): string | undefined {
    const hooks = this.seeing({ collection: POD_KIND, operation: 'CREATE', labels, namespaceLabels });
    return hooks.find(({ assigns }) => assigns)?.assigns?.schedulerName;
  }

  #all(): AdmissionHook[] {
    return [...[...this.#webhooks.values()].flat(), ...this.#policies.values()];
  }

  seeing(request: AdmissionRequest): AdmissionHook[] {
    const bound = [...this.#bindings.values()].flatMap(({ policy: key, createdAt, sees }) => {
      const policy = sees(request) ? this.#policies.get(key) : undefined;
      return policy ? { ...policy, createdAt: Math.max(createdAt, policy.createdAt) } : [];
    });
    return [...[...this.#webhooks.values()].flat(), ...bound].filter(({ sees }) => sees(request));
  }
}

export function describeHooks(hooks: readonly AdmissionHook[], subject: string): string {
  const titles = [...new Set(hooks.map(({ title }) => title))];
  return `${someOf(titles, 2)} may ${hooks.some(({ mutates }) => mutates) ? 'change or ' : ''}refuse ${subject}`;
}

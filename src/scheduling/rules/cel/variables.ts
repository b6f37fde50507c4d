// What an expression sees. Amounts are in cores and bytes. Getters keep unread fields free.
import { Duration } from '@marcbachmann/cel-js/evaluator';
import type { NodeInfo } from '../../../cluster/cache/node-info.ts';
import type { Pod } from '../../../cluster/model/pods/pod.ts';
import { type Resources, amountsOf } from '../../../cluster/model/resources/resources.ts';
import type { Labels } from '../../../cluster/model/selector.ts';
import type { Dialect } from './bounded.ts';

const TEXT_MAP = 'map<string, string>';
const AMOUNT_MAP = 'map<string, double>';

function inBaseUnits(resources: Resources): Map<string, number> {
  return new Map(amountsOf(resources).map(([name, amount]) => [name, name === 'cpu' ? amount / 1000 : amount]));
}

export class NodeVariable {
  readonly name: string;
  readonly labels: Labels;
  readonly annotations: Labels;
  readonly #node: NodeInfo;
  readonly #now: number;

  constructor(node: NodeInfo, now: number) {
    ({ name: this.name, labels: this.labels, annotations: this.annotations } = node.object);
    this.#node = node;
    this.#now = now;
  }

  get allocatable(): Map<string, number> {
    return inBaseUnits(this.#node.allocatable).set('pods', this.#node.maxPods);
  }

  get requested(): Map<string, number> {
    return inBaseUnits(this.#node.requested).set('pods', this.#node.podCount);
  }

  get podCount(): bigint {
    return BigInt(this.#node.podCount);
  }

  get age(): Duration {
    return new Duration(Math.max(0, Math.floor((this.#now - (this.#node.object.createdAt ?? this.#now)) / 1000)));
  }
}

export class PodVariable {
  readonly name: string;
  readonly namespace: string;
  readonly labels: Labels;
  readonly annotations: Labels;
  readonly requests: Map<string, number>;
  readonly priority: bigint;

  constructor(pod: Pod) {
    ({ name: this.name, namespace: this.namespace, labels: this.labels, annotations: this.annotations } = pod);
    this.requests = inBaseUnits(pod.requests);
    this.priority = BigInt(pod.priority);
  }
}

const COMMON = { name: 'string', labels: TEXT_MAP, annotations: TEXT_MAP };
const NODE_FIELDS = {
  ...COMMON,
  allocatable: AMOUNT_MAP,
  requested: AMOUNT_MAP,
  podCount: 'int',
  age: 'google.protobuf.Duration',
};
const POD_FIELDS = { ...COMMON, namespace: 'string', requests: AMOUNT_MAP, priority: 'int' };

export const POLICY_DIALECT: Dialect = {
  declare: (environment) =>
    environment
      .registerType('Node', { ctor: NodeVariable, fields: NODE_FIELDS })
      .registerType('Pod', { ctor: PodVariable, fields: POD_FIELDS })
      .registerVariable('node', 'Node')
      .registerVariable('pod', 'Pod'),
  variables: ['node', 'pod'],
  fields: Object.keys({ ...NODE_FIELDS, ...POD_FIELDS }),
  missingKeys: { [AMOUNT_MAP]: ['double', 0], [TEXT_MAP]: ['string', ''] },
};

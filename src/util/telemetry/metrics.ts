import { Counter, Gauge, Histogram, Registry, collectDefaultMetrics, exponentialBuckets } from 'prom-client';

const PREFIX = 'berth_';
/** Gauges of prom-client that are named like counters, which promtool refuses. Each is the sum of another. */
const MISNAMED_GAUGES = ['handles', 'requests', 'resources'].map((what) => `nodejs_active_${what}_total`);

export const VERBS = ['filter', 'prioritize', 'bind', 'preempt', 'explain'] as const;
export type Verb = (typeof VERBS)[number];

export const RESULTS = ['ok', 'refused', 'invalid', 'unready', 'error'] as const;
export type Result = (typeof RESULTS)[number];

export interface Definition {
  readonly help: string;
  readonly label?: string;
  /** Label values that start at 0, so that the first increase shows as one. */
  readonly values?: readonly string[];
}

export const COUNTERS = {
  rejections_total: { help: 'Nodes refused, by the first rule that failed.', label: 'rule' },
  audit_rejections_total: { help: 'Nodes that a rule in audit would have refused.', label: 'rule' },
  upstream_disagreements_total: {
    help: 'Nodes that kube-scheduler passed and an upstream rule refused: lag or version skew.',
    label: 'rule',
  },
  rule_errors_total: { help: 'Evaluations of a rule that failed.', label: 'rule' },
  binds_total: {
    help: 'Binds, by how they ended.',
    label: 'result',
    values: ['bound', 'refused', 'failed', 'in_doubt'],
  },
  preemption_vetoes_total: { help: 'Preemption candidates vetoed.', label: 'cause' },
  audit_preemption_vetoes_total: { help: 'Candidates that a setting in audit would have vetoed.', label: 'cause' },
  holds_expired_total: { help: 'Reservations that no bind came for.' },
  wakeups_total: { help: 'Waiting pods that berth had retried.', label: 'result', values: ['sent', 'failed'] },
  gate_removals_total: {
    help: 'Removals of the gate berth/policy; other_scheduler is for a pod whose scheduler does not ask berth.',
    label: 'result',
    values: ['sent', 'other_scheduler', 'failed'],
  },
  admissions_total: {
    help: 'New pods that the admission webhook was called for, or missed.',
    label: 'result',
    values: ['ok', 'invalid', 'missed'],
  },
  watch_failures_total: { help: 'Lists and watches that failed.', label: 'kind' },
  unreadable_objects_total: { help: 'Objects from the API server with a field that could not be read.', label: 'kind' },
  policy_reloads_total: { help: 'Changes of the policy file.', label: 'result', values: ['ok', 'error'] },
  load_polls_total: { help: 'Polls for node load.', label: 'result', values: ['ok', 'error'] },
} as const satisfies Record<string, Definition>;

export const GAUGES = {
  build_info: { help: 'Always 1.', label: 'version' },
  ready: { help: '1 while berth is in step with the cluster.' },
  cache_size: { help: 'Objects that berth knows.', label: 'kind' },
  cache_staleness_seconds: {
    help: 'Time since a watch last sent an event or a bookmark. Up to 75 s is normal.',
    label: 'kind',
  },
  holds: { help: 'Assumed pods: those that count on a node before the watch shows them there.' },
  bindings_in_doubt: { help: 'Bindings that were sent and whose outcome is unknown.' },
  waiting_pods: { help: 'Pods that berth holds back.' },
  gated_pods: { help: 'Pods that wait behind the gate berth/policy alone.' },
  waiting_groups: { help: 'Groups of pods that Gang holds back, or would if it were not in audit.' },
  partial_groups: { help: 'Groups that have had nodes for only some of their pods for 30 seconds.' },
  held_nodes: { help: 'Nodes that Backfill holds for the first job in the queue.' },
  longest_wait_seconds: { help: 'The longest wait of a pod that berth holds back or keeps gated.' },
  untried_pods: { help: 'Pending pods that kube-scheduler has not tried yet.' },
  untried_wait_seconds: { help: 'The longest wait of a pod that kube-scheduler has not tried yet.' },
  violations: { help: 'Running pods that must move to keep a rule, as `berth check` counts them.', label: 'rule' },
  failing_nodes: { help: 'Nodes on which pods fail to start that start elsewhere, as FailingNode sees them.' },
  webhook_ready: { help: "0 while berth cannot publish the admission webhook's certificate." },
  policy_info: { help: 'Always 1, for the policy in force.', label: 'hash' },
  policy_last_reload_successful: { help: '0 while the policy file is broken and an older policy is in force.' },
  load_sample_age_seconds: {
    help: 'Age of the newest load sample. Absent unless the policy uses NodeLoad.',
    label: 'source',
  },
  resident_memory_bytes: { help: 'Resident memory of the process.' },
  heap_used_bytes: { help: 'JavaScript heap in use.' },
  heap_limit_bytes: { help: 'The heap size at which the process ends.' },
} as const satisfies Record<string, Definition>;

export type CounterName = keyof typeof COUNTERS;

/** The gauges at one moment: a number, or label values with a number each. */
export type Readings = Record<keyof typeof GAUGES, number | Iterable<readonly [string, number]>>;

export interface Metrics {
  count(name: CounterName, label?: string, by?: number): void;
  call(verb: Verb, result: Result, seconds: number): void;
}

/** For a command, which nothing scrapes. */
export const NO_METRICS: Metrics = { count: () => undefined, call: () => undefined };

export interface MetricsRegistry extends Metrics {
  readonly contentType: string;
  render(readings: Readings): Promise<string>;
  /** A counter's values by their label. */
  read(name: CounterName): Promise<Map<string, number>>;
}

interface MetricOptions {
  readonly name: string;
  readonly help: string;
  readonly labelNames: string[];
  readonly registers: Registry[];
}

export function createMetrics(): MetricsRegistry {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry, eventLoopMonitoringPrecision: 100 });
  for (const name of MISNAMED_GAUGES) registry.removeSingleMetric(name);
  const options = (name: string, help: string, ...labels: (string | undefined)[]): MetricOptions => ({
    name: PREFIX + name,
    help,
    labelNames: labels.filter((label) => label !== undefined),
    registers: [registry],
  });
  const calls = new Counter(options('requests_total', 'Calls, by verb and result.', 'verb', 'result'));
  const durations = new Histogram({
    ...options('request_duration_seconds', 'Time from the whole body to the answer.', 'verb'),
    buckets: exponentialBuckets(0.0001, 2, 17),
  });
  for (const verb of VERBS) {
    for (const result of RESULTS) calls.inc({ verb, result }, 0);
    durations.zero({ verb });
  }
  const counters = new Map<string, Counter>();
  for (const [name, { help, label, values = [] }] of Object.entries<Definition>(COUNTERS)) {
    const counter = new Counter(options(name, help, label));
    for (const value of values) counter.labels(value).inc(0);
    counters.set(name, counter);
  }
  const gauges = new Map(
    Object.entries<Definition>(GAUGES).map(([name, { help, label }]) => [name, new Gauge(options(name, help, label))]),
  );

  return {
    contentType: registry.contentType,
    count(name, label, by = 1) {
      const counter = counters.get(name);
      (label === undefined ? counter : counter?.labels(label))?.inc(by);
    },
    call(verb, result, seconds) {
      calls.inc({ verb, result });
      durations.observe({ verb }, seconds);
    },
    async read(name) {
      const { values = [] } = (await counters.get(name)?.get()) ?? {};
      return new Map(values.map(({ labels, value }) => [Object.values(labels).join(), value]));
    },
    render(readings) {
      for (const [name, reading] of Object.entries(readings)) {
        const gauge = gauges.get(name);
        gauge?.reset();
        if (typeof reading === 'number') gauge?.set(reading);
        else for (const [label, value] of reading) gauge?.labels(label).set(value);
      }
      return registry.metrics();
    },
  };
}

import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { request } from 'undici';
import { beforeAll, describe, expect, it } from 'vitest';
import { ROOT } from '../support/berth.ts';
import { pick, render } from '../support/helm.ts';
import { type Manifest, node, pod } from '../support/objects.ts';
import { Child, Scratch, freePort, run, until } from '../support/processes.ts';
import { has, program } from '../support/programs.ts';
import { useStage } from '../support/stage.ts';

interface Alert {
  alert: string;
  expr: string;
  labels: Record<string, string>;
  annotations: Record<string, string>;
}

interface Panel {
  targets: { expr: string }[];
}

/** What the Prometheus operator adds to the series of the chart's ServiceMonitor. */
const RELEASE = { namespace: 'berth', job: 'berth-metrics' };
const RUNBOOK = 'https://example.test/operations';

const on = { enabled: true };
const manual = (page = 'operations.md') => readFileSync(join(ROOT, 'docs', page), 'utf8');
const metricsIn = (text: string) => new Set(text.match(/\bberth_[a-z_]+/g));
const plain = (manifest: Manifest) => JSON.parse(JSON.stringify(manifest));

/** An hour of samples, one a minute, in promtool's notation. */
function series(name: string, values: string, labels: Record<string, string> = {}) {
  const pairs = Object.entries({ ...RELEASE, pod: 'a', ...labels }).map(([key, value]) => `${key}="${value}"`);
  return { series: `berth_${name}{${pairs.join(',')}}`, values };
}

const calls = (verb: string, result: string, perMinute: number) =>
  series('requests_total', `0+${perMinute}x60`, { verb, result });
const binds = (result: string, perMinute: number) => series('binds_total', `0+${perMinute}x60`, { result });
const heapLimit = series('heap_limit_bytes', '100+0x60');

const CASES = {
  BerthDown: {
    quiet: [series('ready', '0+0x60'), series('ready', '1+0x60', { pod: 'b' })],
    firing: [series('ready', '1+0x10 0+0x50'), series('ready', '1+0x60', { namespace: 'other' })],
  },
  BerthSchedulerDown: {
    quiet: [series('untried_wait_seconds', '0+60x60'), series('ready', '1+0x60'), calls('filter', 'ok', 600)],
    firing: [
      series('untried_wait_seconds', '0+60x60'),
      series('ready', '1+0x60'),
      // A replica that has listed no pods knows of none.
      series('untried_wait_seconds', '0+0x60', { pod: 'b' }),
      series('ready', '0+0x60', { pod: 'b' }),
      calls('filter', 'ok', 0),
      calls('explain', 'ok', 5),
    ],
    description: 'A pod has waited 30m 0s with no attempt to schedule it.',
  },
  BerthCallsFailing: {
    quiet: [calls('filter', 'refused', 99), calls('filter', 'error', 1), calls('explain', 'invalid', 50)],
    firing: [calls('filter', 'ok', 90), calls('filter', 'unready', 10)],
    labels: { verb: 'filter' },
    description: '10% of filter calls fail.',
  },
  BerthBindsFailing: {
    quiet: [binds('bound', 10), binds('refused', 50), binds('failed', 1)],
    firing: [binds('bound', 10), binds('failed', 5), binds('in_doubt', 5)],
    description: '50% of binds fail or get no answer.',
  },
  BerthPolicyBroken: {
    quiet: [series('policy_last_reload_successful', '1+0x27 0+0x30')],
    firing: [
      series('policy_last_reload_successful', '0+0x60'),
      series('policy_last_reload_successful', '1+0x60', { pod: 'b' }),
    ],
  },
  BerthWebhookUntrusted: {
    quiet: [series('webhook_ready', '1+0x24 0+0x30')],
    firing: [series('webhook_ready', '0+0x60'), series('webhook_ready', '1+0x60', { pod: 'b' })],
  },
  BerthWebhookBypassed: {
    quiet: [
      series('admissions_total', '0 1+0x60', { result: 'missed' }),
      series('admissions_total', '0+5x60', { result: 'ok' }),
    ],
    firing: [series('admissions_total', '0+0x20 1+0x40', { result: 'missed' })],
  },
  BerthPodHeldBack: {
    quiet: [series('longest_wait_seconds', '0+0x20 60+60x40')],
    firing: [series('longest_wait_seconds', '0+60x60')],
    description:
      "A pod has waited 30m 0s, in the queue or behind berth's gate, and no autoscaler will add a node for it.",
  },
  BerthRuleBroken: {
    quiet: [series('violations', '3+0x20 0+0x40', { rule: 'cap' })],
    firing: ['a', 'b'].map((name) => series('violations', '3+0x60', { rule: 'cap', pod: name })),
    labels: { rule: 'cap' },
    description: '3 pods must move to keep the rule cap.',
  },
  BerthGroupPlacedInPart: {
    quiet: [series('partial_groups', '1+0x5 0+0x55')],
    firing: ['a', 'b'].map((name) => series('partial_groups', '2+0x60', { pod: name })),
    description: '2 groups have nodes for only some of their pods.',
  },
  BerthLoadSamplesStale: {
    quiet: [series('load_sample_age_seconds', '60+0x60', { source: 'prometheus' })],
    firing: [series('load_sample_age_seconds', '0+60x60', { source: 'prometheus' })],
    labels: { source: 'prometheus' },
    description: 'The newest sample from prometheus is 30m 0s old.',
  },
  BerthHeapNearLimit: {
    quiet: [series('heap_used_bytes', '90 90 90 30 '.repeat(15).trim()), heapLimit],
    firing: [series('heap_used_bytes', '80+0x60'), heapLimit],
    labels: { pod: 'a' },
    description: 'a keeps 80% of its heap in use.',
  },
};

describe.skipIf(!has('helm') || !has('prometheus'))('monitoring', () => {
  const scratch = new Scratch();
  let manifests: Manifest[];
  let alerts: Alert[];
  let rulesFile: string;

  beforeAll(async () => {
    const prometheusRule = { ...on, runbookUrl: RUNBOOK };
    manifests = await render({ serviceMonitor: on, grafanaDashboard: on, prometheusRule });
    const { spec } = plain(pick(manifests, 'PrometheusRule'));
    alerts = spec.groups[0].rules;
    rulesFile = scratch.write('rules.yaml', spec);
  });

  it('selects the Service that the alerts name as their job', () => {
    const { selector, namespaceSelector, endpoints } = plain(pick(manifests, 'ServiceMonitor')).spec;
    const service = pick(manifests, 'Service', RELEASE.job);
    expect(service.metadata.labels).toMatchObject(selector.matchLabels);
    expect(namespaceSelector.matchNames).toEqual([service.metadata.namespace]);
    expect(service.spec).toMatchObject({ ports: [{ name: endpoints[0].port }], publishNotReadyAddresses: true });
  });

  it('fires each alert on its trouble, and not on a near miss', async () => {
    expect(Object.keys(CASES)).toEqual(alerts.map(({ alert }) => alert));
    const tests = Object.entries(CASES).flatMap(([alertname, { quiet, firing, ...expected }]) => {
      const { labels, annotations } = alerts.find(({ alert }) => alert === alertname) ?? {};
      const fired = {
        exp_labels: {
          ...labels,
          ...(alertname !== 'BerthDown' && RELEASE),
          ...('labels' in expected && expected.labels),
        },
        exp_annotations: { ...annotations, ...('description' in expected && { description: expected.description }) },
      };
      return [
        { input_series: quiet, alert_rule_test: [{ eval_time: '30m', alertname, exp_alerts: [] }] },
        { input_series: firing, alert_rule_test: [{ eval_time: '30m', alertname, exp_alerts: [fired] }] },
      ].map((test) => ({ ...test, interval: '1m' }));
    });
    const file = scratch.write('tests.yaml', { rule_files: [rulesFile], evaluation_interval: '1m', tests });
    const { code, stdout, stderr } = await run(program('promtool'), ['test', 'rules', file]);
    expect(code, stdout + stderr).toBe(0);
  });

  it('links each alert to its paragraph in the manual', () => {
    const headings = manual().match(/(?<=^### )Berth\w+$/gm) ?? [];
    expect(alerts.map(({ annotations }) => annotations.runbook_url)).toEqual(
      headings.map((heading) => `${RUNBOOK}#${heading.toLowerCase()}`),
    );
  });

  it('leaves alerts out, and adds yours', async () => {
    const mine = { alert: 'Mine', expr: 'vector(1)' };
    const rule = pick(
      await render({ prometheusRule: { ...on, disabled: ['BerthDown'], rules: [mine] } }),
      'PrometheusRule',
    );
    expect(plain(rule).spec.groups[0].rules.map(({ alert }: Alert) => alert)).toEqual([
      ...Object.keys(CASES).slice(1),
      'Mine',
    ]);
  });

  describe.skipIf(!has('kubernetes'))('of a berth at work', () => {
    const stage = useStage();

    it('counts the pods that a stopped kube-scheduler leaves untried, and no others', async () => {
      const server = await stage.berth();
      const scheduler = await stage.scheduler(server);
      await stage.create(node('n'), pod('placed'), pod('too-large', { cpu: '9' }));
      await stage.settle(1);
      await scheduler.stop();
      await stage.create(
        pod('gated', { schedulingGates: [{ name: 'g' }] }),
        pod('foreign', { schedulerName: 'other' }),
      );
      await stage.create(pod('untried'));
      await until('a wait', async () => (await server.metric('berth_untried_wait_seconds')) > 1);
      expect(await server.metric('berth_untried_pods')).toBe(1);
    });

    it('gives a real Prometheus what the dashboard, the alerts and the manual name', async () => {
      const expression = (text: string) => ({ rule: 'Expression', expression: text });
      const filters = {
        'never-held': expression("!('held' in pod.labels)"),
        shadow: { ...expression('false'), audit: true },
      };
      const policy = {
        apiVersion: 'berth/v1',
        kind: 'Policy',
        profiles: [{ name: 'all', filters, scores: { NodeLoad: true } }],
      };
      await stage.create(node('node-one'));
      const server = await stage.start({ policy });
      await stage.create(pod('pod-placed'), pod('pod-held', { labels: { held: 'yes' } }));
      await stage.settle(1, 60);
      stage.writePolicy('profiles: [');
      await until('the reload to fail', () => server.metric('berth_policy_reloads_total{result="error"}'));

      const { text } = await server.send('/metrics');
      const check = await run(program('promtool'), ['check', 'metrics'], { input: text });
      expect(check.code, check.stdout + check.stderr).toBe(0);
      expect(text).not.toMatch(/pod-placed|pod-held|node-one|[{,](pod|node|namespace)=/);
      const declared = metricsIn(text.match(/^# TYPE .*/gm)?.join('\n') ?? '');
      expect(metricsIn(manual('reference/metrics.md'))).toEqual(declared);

      const port = await freePort();
      const config = scratch.write('prometheus.yaml', {
        global: { scrape_interval: '1s', evaluation_interval: '1s' },
        rule_files: [rulesFile],
        scrape_configs: [
          {
            job_name: RELEASE.job,
            static_configs: [{ targets: [`127.0.0.1:${server.port}`], labels: { namespace: RELEASE.namespace } }],
          },
        ],
      });
      const flags = [`--config.file=${config}`, `--storage.tsdb.path=${scratch.path}/data`];
      const prometheus = stage.keep(
        new Child(program('prometheus'), [...flags, `--web.listen-address=127.0.0.1:${port}`]),
      );
      const query = async (expr: string): Promise<number[]> => {
        const { body } = await request(`http://127.0.0.1:${port}/api/v1/query`, { query: { query: expr } });
        const { data, error } = JSON.parse(await body.text());
        if (error) throw new Error(`${expr}: ${error}`);
        return data.result.map(({ value }: { value: [number, string] }) => Number(value[1]));
      };
      await prometheus.untilUp('two scrapes', async () => (await query('rate(berth_holds_expired_total[1m])')).length);

      for (const expr of [
        'berth_ready == 1',
        'berth_binds_total{result="bound"} == 1',
        'berth_requests_total{verb="filter",result="refused"} > 0',
        'berth_rejections_total{rule="never-held"} > 0',
        'berth_audit_rejections_total{rule="shadow"} > 0',
        'berth_cache_size{kind="Pod"} == 2',
        'berth_cache_staleness_seconds{kind="Node"} < 25',
        'berth_waiting_pods == 1',
        'berth_longest_wait_seconds > 0',
        'berth_load_sample_age_seconds{source="metrics-api"} > 0',
      ])
        expect(await query(expr), expr).toHaveLength(1);
      await until('the alert to be pending', async () => (await query('ALERTS{alertname="BerthPolicyBroken"}')).length);

      const { panels } = JSON.parse(plain(pick(manifests, 'ConfigMap', 'berth.berth-dashboard')).data['berth.json']);
      const expressions: string[] = [...panels.flatMap(({ targets }: Panel) => targets), ...alerts].map(({ expr }) =>
        expr.replaceAll('$namespace', RELEASE.namespace).replaceAll('$__rate_interval', '1m'),
      );
      for (const expr of expressions) await query(expr);
      const named = [...metricsIn(expressions.join('\n'))].map((name) => name.replace(/_bucket$/, ''));
      expect(named.length).toBeGreaterThan(20);
      expect(named.filter((name) => !declared.has(name))).toEqual([]);
    });
  });
});

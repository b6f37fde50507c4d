// Getting pods to berth, and taking it away again. `npm run test:releases` runs this on each release.
import { X509Certificate } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { ROOT, berth, withTiming } from '../support/berth.ts';
import { Authority } from '../support/certificates.ts';
import { objectPath } from '../support/control-plane.ts';
import { startControllers } from '../support/controllers.ts';
import { HOST, type Manifest, controller, node, object, pod, workload } from '../support/objects.ts';
import { until } from '../support/processes.ts';
import { KUBE_MINOR, has } from '../support/programs.ts';
import { METRICS_PORT, Release, WEBHOOK_PORT, templateOf, webhookPath } from '../support/release.ts';
import { useStage } from '../support/stage.ts';

const SERVES_POLICIES = KUBE_MINOR >= 34;
const API_SERVER_ARGS = SERVES_POLICIES
  ? ['--feature-gates=MutatingAdmissionPolicy=true', '--runtime-config=admissionregistration.k8s.io/v1beta1=true']
  : [];
const CAPPED = { filters: { MaxPodsPerDomain: { topologyKey: HOST, max: 1, groupBy: ['app'] } } };
const GATING = { gate: { enabled: true }, admissionPolicy: { enabled: true, addGate: true } };

/** The shell commands under a heading of docs/operations.md. */
function commandsUnder(heading: string): string[] {
  const [, section] = readFileSync(join(ROOT, 'docs/operations.md'), 'utf8').split(`# ${heading}\n`);
  return Array.from(section.split(/^#+ [A-Z]/m)[0].matchAll(/```sh\n([^`]+)```/g), ([, script]) => script);
}

describe.skipIf(!has('helm') || !has('kubernetes'))("the chart's admission", () => {
  const stage = useStage(API_SERVER_ARGS);
  let release: Release;
  let count = 0;
  /** One that is labelled. */
  let namespace: string;

  async function install(values, name = `berth-admission-${++count}`) {
    release = await Release.in(stage.plane, name);
    const { code, stderr } = await release.apply({ validation: { enabled: false }, ...values });
    expect(code, stderr).toBe(0);
    namespace = `chosen-by-${name}`;
    await stage.create(object('v1', 'Namespace', namespace, { metadata: { labels: { 'berth/schedule': 'true' } } }));
  }

  const admitted = async (manifest: Manifest = pod('p', { namespace })) =>
    (await stage.plane.api('POST', `/api/v1/namespaces/${manifest.metadata.namespace}/pods?dryRun=All`, manifest)).spec;
  const untilInEffect = () =>
    until('new pods to be changed', async () => (await admitted()).schedulerName !== 'default-scheduler');
  const bundle = async () =>
    atob((await stage.plane.api('GET', webhookPath(release.namespace))).webhooks[0].clientConfig.caBundle ?? '');

  async function startReplica(use = 'webhook') {
    const replica = await release.startReplica();
    if (use === 'webhook') await release.routeWebhookTo(replica.port(WEBHOOK_PORT));
    await untilInEffect();
    return replica;
  }

  afterEach(async () => {
    await release.stopReplicas();
    await release.uninstall();
  });

  describe.each(SERVES_POLICIES ? ['policy', 'webhook'] : ['webhook'])('by its %s', (use) => {
    it('names the scheduler and adds the gate on the pods that should have them, and berth removes the gate', async () => {
      // The chart chooses by itself wherever that gives this one.
      const admissionPolicy = { ...GATING.admissionPolicy, use: use === 'webhook' && SERVES_POLICIES ? use : '' };
      await install({ ...GATING, admissionPolicy, schedulerName: 'packer', policy: CAPPED });
      for (const name of [release.namespace, 'kube-system'])
        await stage.plane.api('PATCH', `/api/v1/namespaces/${name}`, {
          metadata: { labels: { 'berth/schedule': 'true' } },
        });
      const replica = await startReplica(use);

      const queued = { schedulerName: 'packer', schedulingGates: [{ name: 'example.com/queue' }] };
      expect(await admitted(pod('p', { namespace, owner: 'web' }))).toMatchObject({
        schedulerName: 'packer',
        schedulingGates: [{ name: 'berth/policy' }],
      });
      expect((await admitted(pod('p', { namespace, ...queued }))).schedulingGates).toEqual([
        { name: 'example.com/queue' },
        { name: 'berth/policy' },
      ]);
      const own = templateOf(await release.deployment()).at('spec').value;
      const untouched = {
        other: pod('p', { namespace, schedulerName: 'other' }),
        daemon: pod('p', { namespace, metadata: controller('DaemonSet', 'agent') }),
        placed: pod('p', { namespace, nodeName: 'somewhere' }),
        unlabelled: pod('p'),
        system: pod('p', { namespace: 'kube-system' }),
        own: object('v1', 'Pod', 'p', { metadata: { namespace: release.namespace }, spec: own }),
      };
      for (const [what, manifest] of Object.entries(untouched)) {
        const { schedulerName, schedulingGates } = await admitted(manifest);
        expect([schedulerName, schedulingGates], what).toEqual([
          what === 'other' ? what : 'default-scheduler',
          undefined,
        ]);
      }

      await stage.create(node('only'));
      const web = stage.plane.scratch.write('web.json', workload('Deployment', 'web', 2, { namespace }));
      const forecast = await berth(['simulate', '--kubeconfig', stage.plane.kubeconfig, '-f', web, '-o', 'json']);
      expect(JSON.parse(forecast.stdout)).toMatchObject({ result: 'failed', placed: [{ node: 'only' }], unjudged: [] });

      await stage.create(...['first', 'second'].map((name) => pod(name, { namespace, labels: { app: 'a' } })));
      await until('a pod to be placed', async () => Object.keys(await stage.plane.placed()).length, 60);
      expect((await replica.get(METRICS_PORT, '/metrics')).text).toMatch(/^berth_gated_pods 1$/m);
    });
  });

  it("renews the webhook's certificate with no gap, restores its bundle, and fails open", async () => {
    const { env } = withTiming({ certificateLifeMs: 4500, certificateCheckMs: 400 });
    const extraEnv = Object.entries(env).map(([name, value]) => ({ name, value }));
    await install({ admissionPolicy: { enabled: true, use: 'webhook' }, extraEnv });
    const replica = await startReplica();
    const first = new X509Certificate(await bundle()).toString();
    const names = new Set<string>();
    await until('the first certificate to expire and be dropped', async () => {
      names.add((await admitted()).schedulerName);
      return !(await bundle()).includes(first.trim());
    });
    expect([...names]).toEqual(['berth']);

    await stage.plane.api('PATCH', webhookPath(release.namespace), [
      { op: 'remove', path: '/webhooks/0/clientConfig/caBundle' },
    ]);
    await until('the bundle to be back', bundle);
    await untilInEffect();
    expect((await replica.get(WEBHOOK_PORT, '/ui', 'https')).status).toBe(404);

    replica.process('berth').signal('SIGSTOP');
    expect((await admitted()).schedulerName).toBe('default-scheduler');
    await replica.stop();
    expect((await admitted()).schedulerName).toBe('default-scheduler');
  });

  it('has two replicas share the bundle, and counts the pods that miss the webhook', async () => {
    const { env } = withTiming({ certificateCheckMs: 400 });
    const extraEnv = Object.entries(env).map(([name, value]) => ({ name, value }));
    await install({ admissionPolicy: { enabled: true, use: 'webhook' }, extraEnv });
    const replicas = await Promise.all([release.startReplica(), release.startReplica()]);
    const metrics = async () => (await replicas[0].get(METRICS_PORT, '/metrics')).text;
    expect((await bundle()).match(/BEGIN CERTIFICATE/g)).toHaveLength(2);
    for (const replica of replicas) {
      await release.routeWebhookTo(replica.port(WEBHOOK_PORT));
      await until('this replica to be called', async () => {
        const { schedulerName } = await admitted();
        return (
          schedulerName === 'berth' &&
          /admissions_total{result="ok"} [1-9]/.test((await replica.get(METRICS_PORT, '/metrics')).text)
        );
      });
    }
    await stage.create(pod('taken', { namespace }));

    await stage.plane.api('DELETE', webhookPath(release.namespace));
    await until('new pods to be left alone', async () => (await admitted()).schedulerName === 'default-scheduler');
    await stage.create(
      pod('unlabelled'),
      pod('placed', { namespace, nodeName: 'somewhere' }),
      pod('daemon', { namespace, metadata: controller('DaemonSet', 'agent') }),
    );
    await stage.create(pod('missed', { namespace }));
    const hasLogged = (line: string) => line.includes(`"pod":"${namespace}/missed"`);
    await until('the pod to be noticed', () => replicas[0].process('berth').lines.some(hasLogged));
    expect(await metrics()).toMatch(/^berth_admissions_total{result="missed"} 1$/m);
    await until('the lost configuration to be noticed', async () => /^berth_webhook_ready 0$/m.test(await metrics()));
  });

  it('has a rebalance hold the successors of earlier pods to the policy', async () => {
    await install({ admissionPolicy: { enabled: true, use: 'webhook' }, policy: CAPPED });
    stage.keep(startControllers(stage.plane));
    await stage.create(object('v1', 'Namespace', 'shop'));
    await stage.create(node('old'), node('new'), workload('Deployment', 'web', 2, { namespace: 'shop' }));
    const pods = async () => (await stage.plane.pods()).filter(({ metadata }) => metadata.namespace === 'shop');
    await until('the pods to be created', async () => (await pods()).length === 2);
    for (const each of await pods()) {
      const binding = object('v1', 'Binding', each.metadata.name, {
        metadata: { namespace: 'shop' },
        target: { name: 'old' },
      });
      await stage.plane.api('POST', `${objectPath(each)}/binding`, binding);
    }
    await startReplica();
    await stage.plane.api('PATCH', '/api/v1/namespaces/shop', { metadata: { labels: { 'berth/schedule': 'true' } } });
    await stage.plane.api('PATCH', '/api/v1/nodes/old?fieldManager=kubectl-taint', {
      spec: { taints: [{ key: 'retired', effect: 'NoSchedule' }] },
    });

    const { stdout, stderr } = await berth([
      'rebalance',
      '-n',
      'shop',
      '--apply',
      '-o',
      'json',
      '--kubeconfig',
      stage.plane.kubeconfig,
    ]);
    expect(JSON.parse(stdout), stderr).toMatchObject({ moves: [{ to: 'new' }], stuck: [{ code: 'fitsNowhere' }] });
    expect((await pods()).map(({ spec }) => [spec.schedulerName, spec.nodeName].join(' ')).toSorted()).toEqual([
      'berth new',
      'default-scheduler old',
    ]);
  });

  it("serves the webhook from cert-manager's Secret, and follows its renewal", async () => {
    const crd = (kind: string) =>
      object('apiextensions.k8s.io/v1', 'CustomResourceDefinition', `${kind.toLowerCase()}s.cert-manager.io`, {
        spec: {
          group: 'cert-manager.io',
          scope: 'Namespaced',
          names: { kind, plural: `${kind.toLowerCase()}s` },
          versions: [
            {
              name: 'v1',
              served: true,
              storage: true,
              schema: { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } },
            },
          ],
        },
      });
    for (const kind of ['Issuer', 'Certificate'])
      await stage.plane.api('POST', '/apis/apiextensions.k8s.io/v1/customresourcedefinitions', crd(kind));
    await until(
      'the kinds to be served',
      async () => (await stage.plane.api('GET', '/apis/cert-manager.io/v1')).resources.length === 2,
    );
    await install({ admissionPolicy: { enabled: true, use: 'webhook' }, tls: { certManager: { enabled: true } } });

    // What cert-manager does with the Certificate that the configuration's annotation names.
    const configuration = await stage.plane.api('GET', webhookPath(release.namespace));
    const [where, name] = configuration.metadata.annotations['cert-manager.io/inject-ca-from'].split('/');
    const { spec } = await stage.plane.api('GET', `/apis/cert-manager.io/v1/namespaces/${where}/certificates/${name}`);
    const authority = new Authority('berth');
    const issue = () => {
      const { cert, key } = authority.server('berth', `DNS:${spec.dnsNames[0]}`);
      return { stringData: { 'tls.crt': cert, 'tls.key': key } };
    };
    await stage.create(object('v1', 'Secret', spec.secretName, { metadata: { namespace: where }, ...issue() }));
    const injection = { op: 'add', path: '/webhooks/0/clientConfig/caBundle', value: btoa(authority.root.cert) };
    await stage.plane.api('PATCH', webhookPath(release.namespace), [injection]);

    const replica = await startReplica();
    await stage.plane.api('PATCH', `/api/v1/namespaces/${where}/secrets/${String(spec.secretName)}`, issue());
    await replica.syncVolumes();
    await until('the reload', () => replica.process('berth').lines.some((line) => line.includes('TLS files reloaded')));
    expect([(await admitted()).schedulerName, await bundle()]).toEqual(['berth', authority.root.cert]);
  });

  it('is switched off and uninstalled by the commands of the manual', async () => {
    const values = { validation: { enabled: false }, ...GATING, policy: CAPPED, scheduler: { delegateFilters: true } };
    const reinstall = async () => expect((await release.apply(values)).code).toBe(0);
    await install(values, 'berth');
    const follow = async (script: string, name = 'web') => {
      const { code, stderr } = await release.shell(script.replaceAll('NAMESPACE', namespace).replaceAll('NAME', name));
      expect(code, `${script}\n${stderr}`).toBe(0);
    };
    const installed = async () =>
      parse((await stage.plane.api('GET', '/api/v1/namespaces/berth/configmaps/berth-policy')).data['policy.yaml']);
    const [audit, noPolicy, ignorable, ...unknown] = commandsUnder('Switching off');
    expect(unknown).toEqual([]);

    const text = 'apiVersion: berth/v1\nkind: Policy\naudit: true\n';
    await follow(audit.replace('policy.yaml', stage.plane.scratch.write('audited.yaml', text)));
    expect(await installed()).toEqual(parse(text));
    await follow(noPolicy);
    expect(await installed()).toEqual({ apiVersion: 'berth/v1', kind: 'Policy' });
    await reinstall();
    await follow(noPolicy);
    expect(await installed()).toEqual({ apiVersion: 'berth/v1', kind: 'Policy' });

    await reinstall();
    await follow(ignorable);
    expect(
      templateOf(await release.deployment())
        .at('spec')
        .at('initContainers').present,
    ).toBe(false);
    const replica = await release.startReplica();
    await replica.process('berth').stop();
    await until('new pods to get no gate', async () => !(await admitted()).schedulingGates);
    await stage.create(node('only'), pod('while-dead', { namespace, schedulerName: 'berth' }));
    await until('a pod to be placed without berth', async () => (await stage.plane.placed())['while-dead'], 60);
    expect(await replica.passes('kube-scheduler', 'livenessProbe')).toBe(true);
    await replica.stop();

    await stage.create(
      workload('Deployment', 'web', 1, { namespace, schedulerName: 'berth' }),
      workload('Deployment', 'queued', 1, {
        namespace,
        schedulerName: 'berth',
        schedulingGates: [{ name: 'berth/policy' }],
      }),
      pod('pending', { schedulerName: 'berth' }),
      pod('gated', { schedulingGates: [{ name: 'other' }, { name: 'berth/policy' }] }),
    );
    const [stopAdmission, editTemplate, ...rest] = commandsUnder('Uninstalling');
    await follow(stopAdmission);
    expect(await installed()).toMatchObject(CAPPED);
    await until('new pods to be left alone', async () => (await admitted()).schedulerName === 'default-scheduler');
    for (const name of ['web', 'queued']) {
      await follow(editTemplate, name);
      const { spec } = await stage.plane.api('GET', `/apis/apps/v1/namespaces/${namespace}/deployments/${name}`);
      expect([spec.template.spec.schedulerName, spec.template.spec.schedulingGates], name).toEqual([
        'default-scheduler',
        undefined,
      ]);
    }
    for (const script of rest) await follow(script);
    expect((await stage.plane.pods()).map(({ metadata, spec }) => [metadata.name, spec.schedulingGates])).toEqual([
      ['while-dead', undefined],
      ['gated', [{ name: 'other' }]],
    ]);
    await expect(release.deployment()).rejects.toThrow(/not found/);
  });
});

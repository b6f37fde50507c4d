import { cpSync } from 'node:fs';
import { afterEach, describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { Field } from '../../src/util/field.ts';
import { berth } from '../support/berth.ts';
import { Authority } from '../support/certificates.ts';
import { startControllers } from '../support/controllers.ts';
import { ALONE, CHART, registrationIn } from '../support/helm.ts';
import { LocalPod } from '../support/local-pod.ts';
import { node, object, pod, times, workload } from '../support/objects.ts';
import { Scratch, until } from '../support/processes.ts';
import { KUBE_VERSION, has } from '../support/programs.ts';
import { EXTENDER_PORT, METRICS_PORT, Release, templateOf } from '../support/release.ts';
import { Scheduler, stockConfig } from '../support/scheduler.ts';
import { perNode, useStage } from '../support/stage.ts';

const FORBIDDEN = /forbidden|unauthorized/i;
const schedulerName = 'berth';
const NO_HOOK = { validation: { enabled: false } };
const SHORT_LEASE = {
  scheduler: {
    extraArgs: [
      '--leader-elect-lease-duration=5s',
      '--leader-elect-renew-deadline=4s',
      '--leader-elect-retry-period=500ms',
    ],
  },
};

const cappedAt = (max: number) => ({
  profiles: [
    {
      name: 'capped',
      match: { podSelector: { matchLabels: { app: 'capped' } } },
      filters: { MaxPodsPerDomain: { topologyKey: 'kubernetes.io/hostname', max, groupBy: ['app'] } },
    },
  ],
});

const metricsOf = async (replica: LocalPod) => (await replica.get(METRICS_PORT, '/metrics')).text;
const bindsOf = async (replica: LocalPod) =>
  Number(/^berth_binds_total\{result="bound"\} (\d+)/m.exec(await metricsOf(replica))?.[1]);

describe.skipIf(!has('helm') || !has('kubernetes'))('the chart, installed', () => {
  const stage = useStage();
  let release: Release;
  let count = 0;

  async function install(values = {}) {
    release = await Release.in(stage.plane, `berth-${++count}`);
    const result = await release.apply(values);
    expect(result.code, result.stderr).toBe(0);
    expect(result.stderr).not.toMatch(/PodSecurity|unknown field/);
    return result;
  }

  const nodeOf = (name: string) => until(`${name} to be placed`, async () => (await stage.plane.placed())[name], 60);

  afterEach(async () => {
    await release.stopReplicas();
    await release.uninstall();
  });

  it('binds, preempts and wakes with the rights of its own account', async () => {
    const { hookLog } = await install({ policy: cappedAt(1) });
    expect(hookLog).toMatch(/is valid: 1 profile/);
    await expect(stage.plane.create(pod('lax', { namespace: release.namespace }))).rejects.toThrow(/PodSecurity/);
    const before = await release.deployment();
    const [scheduler] = templateOf(before).at('spec').at('containers').items();
    expect(scheduler?.at('image').text()).toContain(`kube-scheduler:v${KUBE_VERSION}`);

    await stage.create(node('only', { cpu: '2' }));
    const replica = await release.startReplica();
    await stage.create(pod('modest', { cpu: '1500m', schedulerName }));
    await nodeOf('modest');
    expect((await stage.plane.pods())[0]?.metadata.annotations).toHaveProperty(['berth/placement']);

    await stage.create(pod('urgent', { cpu: '1500m', priorityClassName: 'urgent', schedulerName }));
    await nodeOf('urgent');
    expect(await stage.plane.placed()).toEqual({ urgent: 'only' });
    expect(await metricsOf(replica)).toMatch(/^berth_requests_total\{verb="preempt",result="ok"\} [1-9]/m);

    await stage.create(pod('first', { labels: { app: 'capped' }, schedulerName }));
    await nodeOf('first');
    await stage.create(pod('second', { labels: { app: 'capped' }, schedulerName }));
    expect(await stage.verdict('second')).toMatch(/^0\/1 nodes/);
    const explained = await berth(['explain', 'second', `--kubeconfig=${stage.plane.kubeconfig}`, '--output=json']);
    expect(JSON.parse(explained.stdout)).toMatchObject({ profile: 'capped', nodes: [{ fits: false }] });
    expect((await release.apply({ policy: cappedAt(2) })).code).toBe(0);
    expect(templateOf(await release.deployment()).value).toEqual(templateOf(before).value);
    await replica.syncVolumes();
    await nodeOf('second');
    const woken = (await stage.plane.pods()).find(({ metadata }) => metadata.name === 'second');
    expect(woken?.metadata.annotations).toHaveProperty(['berth/woken-at']);

    for (const name of ['berth', 'kube-scheduler']) {
      expect(replica.process(name).lines.filter((line) => FORBIDDEN.test(line))).toEqual([]);
      expect([await replica.passes(name, 'readinessProbe'), await replica.passes(name, 'livenessProbe')]).not.toContain(
        false,
      );
    }
    const heapMiB = Number(/^berth_heap_limit_bytes (\d+)/m.exec(await metricsOf(replica))?.[1]) / 2 ** 20;
    expect(heapMiB).toBeGreaterThanOrEqual(768);
    expect(heapMiB).toBeLessThan(1024);
  });

  it("rebalances from its CronJob, with an account that has rights which berth's own lacks", async () => {
    await install({ ...NO_HOOK, rebalance: { enabled: true } });
    const { namespace } = release;
    stage.keep(startControllers(stage.plane));
    await stage.create(
      node('old'),
      workload('Deployment', 'web', 2, { schedulerName }),
      workload('Deployment', 'solo', 1, { schedulerName }),
    );
    await release.startReplica();
    // The controllers make berth's own pods too, which no scheduler takes here.
    await until(
      'the pods to run',
      async () => (await stage.plane.pods()).filter(({ status }) => status.phase === 'Running').length === 3,
      60,
    );
    await stage.create(node('new'));
    await stage.plane.api('PATCH', '/api/v1/nodes/old?fieldManager=kubectl-taint', {
      spec: { taints: [{ key: 'retired', effect: 'NoSchedule' }] },
    });

    const cronJob = await stage.plane.api('GET', `/apis/batch/v1/namespaces/${namespace}/cronjobs/berth-rebalance`);
    const spec = Field.root(cronJob.spec.jobTemplate.spec.template.spec);
    const job = (await LocalPod.prepare(stage.plane, spec, { namespace })).launch('rebalance');
    expect(await job.ended, job.lines.join('\n')).toBe(1);
    expect(job.lines.join()).toMatch(/solo-.*only ready pod; --downtime allows that/);
    expect(job.lines.join()).not.toMatch(/warning/);
    expect(Object.values(await stage.plane.placed())).toEqual(['old', 'new', 'new']);

    // A run by hand takes the CronJob's Lease.
    const byHand = await berth([
      'rebalance',
      '-A',
      '--apply',
      '--no-downtime',
      `--kubeconfig=${stage.plane.kubeconfig}`,
    ]);
    expect(byHand.code, byHand.stderr).toBe(1);
    const leases = await stage.plane.list('coordination.k8s.io/v1', 'Lease');
    expect(leases.filter(({ metadata }) => metadata.name === 'berth-rebalance')).toMatchObject([
      { metadata: { namespace } },
    ]);

    const mayPatchNodes = async (account: string) => {
      const user = `system:serviceaccount:${namespace}:${account}`;
      const review = { spec: { user, resourceAttributes: { verb: 'patch', resource: 'nodes' } } };
      return (await stage.plane.api('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', review)).status
        .allowed;
    };
    expect([await mayPatchNodes('berth-rebalance'), await mayPatchNodes('berth')]).toEqual([true, false]);
  });

  it('keeps the old policy when the hook refuses the new one, and leaves no rights behind', async () => {
    await install(NO_HOOK);
    const policy = () => stage.plane.api('GET', `/api/v1/namespaces/${release.namespace}/configmaps/berth-policy`);
    const before = await policy();
    const refused = await release.apply({ policy: { profiles: [{ name: 'all', filters: { NodePort: true } }] } });
    expect(refused.code).toBe(1);
    expect(refused.stderr).toMatch(/pre-upgrade hooks failed/);
    expect(refused.hookLog).toMatch(/unknown rule .NodePort./);
    expect(await policy()).toEqual(before);
    expect((await release.apply({ policy: { audit: true } })).code).toBe(0);
    expect((await policy()).data).toEqual({ 'policy.yaml': expect.stringContaining('audit: true') });

    const grants = async () => {
      const kinds = ['ClusterRole', 'ClusterRoleBinding', 'Role', 'RoleBinding'];
      const all = await Promise.all(kinds.map((kind) => stage.plane.list('rbac.authorization.k8s.io/v1', kind)));
      return all.flat().filter(({ metadata }) => JSON.stringify(metadata).includes(release.namespace));
    };
    expect((await grants()).map(({ metadata }) => metadata.namespace)).not.toContain('kube-system');
    expect(await grants()).toHaveLength(6);
    expect((await release.uninstall()).code).toBe(0);
    expect(await grants()).toEqual([]);
  });

  it('fails over, and a replica whose berth is gone gives up the lease', async () => {
    await install({ ...NO_HOOK, ...SHORT_LEASE });
    await stage.create(times(5, (index) => node(`node-${index}`, { cpu: '4' })));
    const leasePath = `/apis/coordination.k8s.io/v1/namespaces/${release.namespace}/leases/berth`;
    const holder = async () => (await stage.plane.api('GET', leasePath)).spec?.holderIdentity;
    const leader = await release.startReplica();
    await until('a leader', holder);
    const standby = await release.startReplica();

    // Room for 40. The leader dies while the first half is coming in.
    const pods = times(50, (index) => pod(`pod-${index}`, { cpu: '500m', schedulerName }));
    const arriving = stage.create(pods.slice(0, 25));
    await until('the first bind', () => bindsOf(leader), 60, 5);
    expect(await bindsOf(standby)).toBe(0);
    await Promise.all([leader.stop(), arriving]);
    await stage.create(pods.slice(25));
    expect(Object.values(perNode(await stage.settle(40, 90)))).toEqual([8, 8, 8, 8, 8]);
    expect(await bindsOf(standby)).toBeGreaterThanOrEqual(15);

    const successor = await release.startReplica();
    expect(await standby.passes('kube-scheduler', 'livenessProbe')).toBe(true);
    await standby.process('berth').stop();
    expect(await standby.passes('kube-scheduler', 'readinessProbe')).toBe(true);
    expect(await standby.passes('kube-scheduler', 'livenessProbe')).toBe(false);
    // What the kubelet does about that.
    const held = await holder();
    await standby.process('kube-scheduler').stop('SIGTERM');
    expect(await holder()).not.toBe(held);
    await stage.create(node('late', { cpu: '4' }));
    expect(Object.values(perNode(await stage.settle(48, 90)))).toEqual([8, 8, 8, 8, 8, 8]);
    await until('the successor to count its binds', async () => (await bindsOf(successor)) === 8);
  });

  describe('its Lease', () => {
    const leases = async () =>
      (await stage.plane.list('coordination.k8s.io/v1', 'Lease')).filter(
        ({ metadata }) => metadata.namespace === release.namespace,
      );
    const term = async () => {
      const [lease] = await leases();
      const { holderIdentity, acquireTime, leaseTransitions } = lease?.spec ?? {};
      return holderIdentity ? { uid: lease?.metadata.uid, holderIdentity, acquireTime, leaseTransitions } : undefined;
    };

    it('goes with the release, and a kube-scheduler that still runs cannot make it again', async () => {
      await install({ ...NO_HOOK, ...SHORT_LEASE });
      const scheduler = (await release.startReplica()).process('kube-scheduler');
      await until('a leader', term);
      const { code, stderr } = await release.uninstall();
      expect(code, stderr).toBe(0);
      expect(await leases()).toEqual([]);
      // It tries to renew until its deadline, and then exits.
      await scheduler.ended;
      expect(await leases()).toEqual([]);
    });

    it('keeps its holder through upgrades and rollbacks, also from a chart that did not know it', async () => {
      const earlier = new Scratch().path;
      cpSync(CHART, earlier, { recursive: true, filter: (path) => !path.endsWith('lease-hook.yaml') });
      release = await Release.in(stage.plane, `berth-${++count}`);
      expect((await release.apply(NO_HOOK, earlier)).code).toBe(0);
      await release.startReplica();
      const before = await until('a leader', term);

      const upgrade = () => release.apply(NO_HOOK);
      for (const step of [upgrade, upgrade, () => release.rollBack(1), () => release.rollBack(2)]) {
        const { code, stderr } = await step();
        expect(code, stderr).toBe(0);
        expect(await term()).toEqual(before);
      }
      expect((await release.uninstall()).code).toBe(0);
      expect(await leases()).toEqual([]);
    });

    it('need not exist for an uninstall to pass', async () => {
      await install(NO_HOOK);
      expect((await release.uninstall()).code).toBe(0);
      expect(await leases()).toEqual([]);
    });
  });

  it('serves your own scheduler over mutual TLS, configured as the notes say', async () => {
    const { stdout } = await install({ ...ALONE, policy: cappedAt(1) });
    const host = `berth.${release.namespace}.svc`;
    const authority = new Authority('berth');
    const [server, client] = [authority.server('berth', `DNS:${host}`), authority.client('kube-scheduler')];
    const stringData = { 'tls.crt': server.cert, 'tls.key': server.key, 'ca.crt': authority.root.cert };
    const secret = object('v1', 'Secret', 'berth-tls', { metadata: { namespace: release.namespace }, stringData });
    await stage.create(secret, node('only'));
    const replica = await release.startReplica();

    const registration = registrationIn(stdout)
      .replace(`${host}:${EXTENDER_PORT}`, `127.0.0.1:${replica.port(EXTENDER_PORT)}`)
      .replace('/etc/kubernetes/berth/ca.crt', authority.root.certFile)
      .replace('/etc/kubernetes/berth/tls.crt', client.certFile)
      .replace('/etc/kubernetes/berth/tls.key', client.keyFile);
    stage.keep(await Scheduler.start(stage.plane, stockConfig(stage.plane, parse(registration))));
    await stage.create(times(2, (index) => pod(`capped-${index}`, { labels: { app: 'capped' } })));
    expect(Object.values(await stage.settle(1, 60))).toEqual(['only']);
    await until('berth to count the bind', async () => (await bindsOf(replica)) === 1);
    expect(replica.process('berth').lines.filter((line) => FORBIDDEN.test(line))).toEqual([]);
    await expect(replica.get(EXTENDER_PORT, '/readyz', 'https')).rejects.toThrow(/certificate|closed|ECONNRESET/);
  });
});

// The chart under a real kubelet. The tests share one release and run in order, as a replica takes minutes to start.
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, beforeEach, describe, expect, it, onTestFinished } from 'vitest';
import { HOST, pod, times } from '../support/objects.ts';
import { until } from '../support/processes.ts';
import { verdictOn } from '../support/scheduler.ts';
import { Cluster, NODE } from './cluster.ts';
import { dropConnections, freeze, refuseCredentials, slowRelist } from './faults.ts';
import { requirePrograms } from './host.ts';
import { PAUSE_IMAGE } from './images.ts';
import { Installation, type Replica } from './installation.ts';

const cappedAt = (max: number) => ({
  profiles: [
    {
      name: 'capped',
      match: { podSelector: { matchLabels: { app: 'capped' } } },
      filters: { MaxPodsPerDomain: { topologyKey: HOST, max, groupBy: ['app'] } },
    },
  ],
});

const secondsSince = (start: number) => Math.round((Date.now() - start) / 1000);
const restartsOf = (replicas: Replica[]) =>
  replicas.map(({ name, berth, scheduler }) => ({ name, berth: berth.restarts, scheduler: scheduler.restarts }));

describe('the chart, under a kubelet', () => {
  let cluster: Cluster;
  let release: Installation;

  const read = (name: string) => cluster.plane.api('GET', `/api/v1/namespaces/default/pods/${name}`);
  const submit = (name: string, options = {}) =>
    cluster.plane.create(
      pod(name, { schedulerName: 'berth', cpu: '1m', container: { image: PAUSE_IMAGE }, ...options }),
    );

  async function untilBound(name: string) {
    await until(`${name} to be bound`, async () => (await read(name)).spec?.nodeName, 400, 250);
    // Only berth writes this annotation.
    expect((await read(name)).metadata.annotations).toHaveProperty(['berth/placement']);
  }

  /** Returns a function that tells what the kubelet has done since. */
  function watchKubelet() {
    const { kills, failedLiveness } = cluster.guest;
    const [killed, failed] = [kills.length, failedLiveness.length];
    return () => ({ kills: kills.slice(killed), failedLiveness: failedLiveness.slice(failed) });
  }

  const untilEveryBerthIsUnready = () =>
    until('every berth to be unready', async () => (await release.replicas()).every((r) => !r.berth.ready), 120, 500);

  beforeAll(async () => {
    await requirePrograms();
    cluster = await Cluster.start();
    release = new Installation(cluster);
  });
  beforeEach(({ onTestFailed }) => onTestFailed(async () => console.log(await release.describe())));
  afterAll(() => cluster?.stop());

  it('installs at the restricted level, and starts kube-scheduler only once berth is ready', async () => {
    await release.install({ policy: cappedAt(1), admissionPolicy: { enabled: true } });
    expect(restartsOf(await release.untilReady(1))).toMatchObject([{ berth: 0, scheduler: 0 }]);
    const [replica] = (await cluster.plane.pods()).filter(({ metadata }) => metadata.name.startsWith('berth-'));
    const { conditions, containerStatuses } = JSON.parse(JSON.stringify(replica?.status));
    const firstWatch = cluster.proxy.calls.find(({ url }) => url.searchParams.has('watch'));
    expect(conditions).toContainEqual(expect.objectContaining({ type: 'Ready', status: 'True' }));
    // The guest's clock is set in whole seconds, and so is the status.
    expect(Date.parse(containerStatuses[0].state.running.startedAt) + 2000).toBeGreaterThan(Number(firstWatch?.at));
  });

  it('binds a pod, which then runs', async () => {
    await submit('first', { labels: { app: 'capped' } });
    await untilBound('first');
    await until('the pod to run', async () => (await read('first')).status?.phase === 'Running', 180, 500);
    expect((await read('first')).spec?.nodeName).toBe(NODE);
  });

  it('sends a pod of a labelled namespace to berth by the webhook, with a certificate that it made itself', async () => {
    const label = (value: string | null) =>
      cluster.plane.api('PATCH', '/api/v1/namespaces/default', { metadata: { labels: { 'berth/schedule': value } } });
    const undo = await release.routeWebhook();
    await label('true');
    const dryRun = () => cluster.plane.api('POST', '/api/v1/namespaces/default/pods?dryRun=All', pod('probe'));
    await until('the webhook to answer', async () => (await dryRun()).spec.schedulerName === 'berth', 180, 1000);
    await submit('unnamed', { schedulerName: undefined });
    await untilBound('unnamed');
    expect((await read('unnamed')).spec.schedulerName).toBe('berth');
    await label(null);
    await undo();
  });

  it('takes a new policy from the ConfigMap volume, with no restart', async () => {
    const before = await release.untilReady(1);
    await submit('second', { labels: { app: 'capped' } });
    expect(await until('a verdict', async () => verdictOn(await read('second')), 120, 500)).toMatch(/^0\/1 nodes/);
    await release.upgrade({ policy: cappedAt(2) });
    const start = Date.now();
    await untilBound('second');
    console.log(`From the upgrade to the bind: ${secondsSince(start)} s`);
    expect(restartsOf(await release.replicas())).toEqual(restartsOf(before));
  });

  it('adds a standby, which leaves the lease where it is', async () => {
    const leader = await release.leader();
    await release.upgrade({ replicaCount: 2, validation: { enabled: false } });
    await release.untilReady(2);
    expect(await release.leader()).toBe(leader);
  });

  it('has nothing killed during a relist of a minute, even as a pod arrives', async () => {
    const before = await release.untilReady(2);
    await cluster.plane.createAll(times(26, (index) => pod(`listed-${index}`, { schedulerName: 'nobody' })));
    const [leader, kubelet, start] = [await release.leader(), watchKubelet(), Date.now()];
    for (const { name } of before) onTestFinished(slowRelist(cluster, name, 2000));
    await untilEveryBerthIsUnready();
    await submit('during-relist');
    await untilBound('during-relist');
    const seconds = secondsSince(start);
    console.log(`From the start of the relist to the bind: ${seconds} s`);
    const after = await release.untilReady(2);

    expect(kubelet()).toEqual({ kills: [], failedLiveness: [] });
    expect(restartsOf(after)).toEqual(restartsOf(before));
    expect(await release.leader()).toBe(leader);
    expect(seconds).toBeGreaterThanOrEqual(60);
    // Each replica had at least 30 pages, of which all but the first carry a token.
    expect(cluster.proxy.seen(({ url }) => url.searchParams.has('continue')).length).toBeGreaterThanOrEqual(2 * 29);
  });

  it('has nothing killed by an API server outage of a minute', async () => {
    const before = await release.untilReady(2);
    const [leader, kubelet] = [await release.leader(), watchKubelet()];
    await cluster.stopApiServer();
    await sleep(60_000);
    expect(kubelet()).toEqual({ kills: [], failedLiveness: [] });
    await cluster.startApiServer();
    const start = Date.now();
    await submit('after-outage');
    await untilBound('after-outage');
    console.log(`From the API server's return to the first bind: ${secondsSince(start)} s`);

    // The leader cannot renew its lease, and exits. The status shows that only some time after the outage.
    const expected = restartsOf(before).map((r) => ({ ...r, scheduler: r.scheduler + Number(r.name === leader) }));
    const restarted = async () =>
      (await release.replicas()).some(
        ({ name, scheduler }, index) => name === leader && scheduler.restarts > before[index].scheduler.restarts,
      );
    await until("the leader's kube-scheduler to restart", restarted, 300, 1000);
    const after = await release.untilReady(2);
    // An API server that is starting may refuse berth, so a probe may fail then, but not often enough to kill.
    console.log(`Liveness probes that failed after its return: ${kubelet().failedLiveness.length}`);
    expect(kubelet().kills).toEqual([]);
    expect(restartsOf(after)).toEqual(expected);
    expect(after.find(({ name }) => name === leader)?.scheduler.lastExitCode).toBe(1);
    expect(await release.log(leader, 'kube-scheduler', { previous: true })).toMatch(/Leaderelection lost/);
  });

  it.each([
    // With no pod to place, only the refusal can tell berth that the API server is up.
    { what: 'is refused by the API server', name: 'refused', fault: refuseCredentials, podWaits: false },
    { what: 'alone cannot reach the API server', name: 'cut-off', fault: dropConnections, podWaits: true },
    { what: 'is frozen', name: 'frozen', fault: freeze, podWaits: false },
  ])("moves the lease when the leader's berth $what", async ({ name, fault, podWaits }) => {
    const replicas = await release.untilReady(2);
    const [leader, kubelet] = [await release.leader(), watchKubelet()];
    const standby = replicas.find((each) => each.name !== leader);
    onTestFinished(await fault(cluster, leader));
    const start = Date.now();
    if (podWaits) await submit(name);
    await until('the standby to lead', async () => (await release.leader()) === standby?.name, 300, 250);
    console.log(`From the fault to the standby's lease: ${secondsSince(start)} s`);
    expect(kubelet().kills).toEqual([{ pod: leader, container: 'kube-scheduler' }]);
    expect(kubelet().failedLiveness.length).toBeGreaterThanOrEqual(3);
    if (!podWaits) await submit(name);
    await untilBound(name);
  });

  it('leaves no Lease once it is uninstalled and its pods are gone', async () => {
    expect(await release.leases()).toHaveLength(1);
    await release.uninstall();
    await until('the replicas to go', async () => (await release.replicas()).length === 0, 300, 1000);
    expect(await release.leases()).toEqual([]);
  });
});

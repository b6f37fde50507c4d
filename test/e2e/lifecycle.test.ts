import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { KINDS } from '../../src/cluster/model/kinds.ts';
import { BerthServer, berth } from '../support/berth.ts';
import { FaultProxy, bindingOf, listOf } from '../support/fault-proxy.ts';
import { type Rules, expectInvariants } from '../support/invariants.ts';
import { HOST, node, pod, podTerm, policy, required, times } from '../support/objects.ts';
import { bind, untilLogged, untilMetric } from '../support/probes.ts';
import { freePort, until } from '../support/processes.ts';
import { has } from '../support/programs.ts';
import { useStage } from '../support/stage.ts';

const capped = (scores = {}) =>
  policy({ filters: { MaxPodsPerDomain: { topologyKey: HOST, max: 8, groupBy: ['app'] } }, scores });

/** Each group has more pods than fit: for the cap, for anti-affinity, and for cpu. */
const BURST = times(70, (index) => [
  pod(`capped-${index}`, { requests: {}, labels: { app: 'capped' } }),
  ...(index < 8
    ? [
        pod(`lone-${index}`, {
          requests: {},
          labels: { app: 'lone' },
          affinity: { podAntiAffinity: required(podTerm('lone')) },
        }),
      ]
    : []),
  ...(index < 30 ? [pod(`large-${index}`, { cpu: '1', labels: { app: 'large' } })] : []),
]).flat();
const FITTING = 6 * (8 + 1 + 4);

describe.skipIf(!has('kubernetes'))('the life of the process', () => {
  const stage = useStage();

  describe('during a burst', () => {
    /** Only berth filters. The first 20 Bindings pass, and the rest wait until the test lets them go. */
    async function startBurst() {
      const proxy = await FaultProxy.start(stage.plane);
      await stage.create(times(6, (index) => node(`n${index}`)));
      const options = { kubeconfig: proxy.kubeconfig, policy: capped() };
      const server = await stage.berth(options);
      const scheduler = await stage.scheduler(server, { alone: true });
      proxy.on(bindingOf(), (call) => call.pass(), 20);
      const stalled = proxy.on(bindingOf(), () => undefined);
      await stage.create(BURST.slice(0, 60));
      await stalled.struck(10);
      expect(Object.keys(await stage.plane.placed()).length).toBeLessThanOrEqual(20);
      return { proxy, server, scheduler, stalled, options };
    }

    async function expectAllPlaced(server: BerthServer) {
      const rules: Rules = {
        policyFile: join(stage.plane.scratch.path, 'policy.yaml'),
        allows: ({ metadata }, _node, others) =>
          others.filter((other) => other.metadata.labels?.app === metadata.labels?.app).length < 8,
      };
      expect(Object.keys(await expectInvariants(stage, server, rules))).toHaveLength(FITTING);
    }

    test('berth is killed', async () => {
      const { server, stalled, options } = await startBurst();
      expect(await server.stop('SIGKILL')).toBeNull();
      // Some of its last writes commit, and some are lost.
      await Promise.all(stalled.calls.slice(0, 5).map((call) => call.send()));
      stalled.lift();
      await stage.create(BURST.slice(60));
      await expectAllPlaced(await stage.berth({ ...options, port: server.port }));
    });

    test('kube-scheduler is restarted', async () => {
      const { proxy, server, scheduler, stalled } = await startBurst();
      expect(await scheduler.stop('SIGKILL')).toBeNull();
      await stage.create(BURST.slice(60));
      await stage.scheduler(server, { alone: true });
      await untilLogged(server, 'is not settled yet');
      stalled.lift();
      proxy.cut(bindingOf());
      await expectAllPlaced(server);
    });

    test('the policy is rewritten without a pause, now and then broken', async () => {
      const { proxy, server, stalled } = await startBurst();
      const versions = [
        capped({ NodeResourcesFit: { strategy: 'MostAllocated' } }),
        'profiles: [',
        capped({ ImageLocality: false }),
      ];
      let written = 0;
      const writer = setInterval(() => {
        stage.writePolicy(versions[written++ % versions.length]);
        server.child.signal('SIGHUP');
      }, 20);
      try {
        stalled.lift();
        proxy.cut(bindingOf());
        await stage.create(BURST.slice(60));
        await stage.settle(FITTING);
        const reloads = (result: string) => server.metric(`berth_policy_reloads_total{result="${result}"}`);
        await expect.poll(() => reloads('ok'), { timeout: 30_000 }).toBeGreaterThan(2);
        await expect.poll(() => reloads('error'), { timeout: 30_000 }).toBeGreaterThan(0);
      } finally {
        clearInterval(writer);
      }
      stage.writePolicy(capped());
      await expectAllPlaced(server);
    });

    test('the API server is restarted', async () => {
      const { proxy, server, stalled } = await startBurst();
      await stage.plane.stopApiServer();
      stalled.lift();
      proxy.cut(bindingOf());
      await untilLogged(server, 'a Binding is in doubt');
      expect(await server.metric('berth_bindings_in_doubt')).toBeGreaterThan(0);
      await untilLogged(server, 'the watch failed');
      await stage.plane.startApiServer();
      await stage.create(BURST.slice(60));
      await expectAllPlaced(server);
    });
  });

  describe('on SIGTERM', () => {
    async function startBind() {
      const proxy = await FaultProxy.start(stage.plane);
      await stage.create(node('a'));
      const subject = await stage.plane.create(pod('subject'));
      const server = await stage.berth({ kubeconfig: proxy.kubeconfig });
      const stalled = proxy.on(bindingOf(), () => undefined);
      const answer = bind(server, subject, 'a');
      return { proxy, server, stalled, answer, call: await stalled.struck() };
    }
    const untilClosed = (server: BerthServer) =>
      until('the port to close', () => server.send('/healthz').then(() => false, Boolean));

    test('a bind in flight is finished and answered', async () => {
      const { server, answer, call } = await startBind();
      server.child.signal('SIGTERM');
      await untilClosed(server);
      expect(server.child.alive).toBe(true);
      await call.pass();
      expect(await answer).toBe('');
      expect(await server.child.ended).toBe(0);
      expect(await stage.plane.placed()).toEqual({ subject: 'a' });
    });

    test('a Binding in doubt is settled first', async () => {
      const { proxy, server, stalled, answer } = await startBind();
      expect(await answer).toContain('has not confirmed');
      await untilMetric(server, 'berth_bindings_in_doubt', 1);
      server.child.signal('SIGTERM');
      await untilClosed(server);
      stalled.lift();
      proxy.cut(bindingOf());
      expect(await server.child.ended).toBe(0);
      expect(await stage.plane.placed()).toEqual({ subject: 'a' });
    });

    test('a berth that is still listing is unready, and stops cleanly', async () => {
      const proxy = await FaultProxy.start(stage.plane);
      const stalled = proxy.on(listOf('pods'), () => undefined);
      const server = stage.keep(new BerthServer(['--kubeconfig', proxy.kubeconfig], await freePort()));
      await stalled.struck();
      expect(await server.send('/readyz')).toEqual({ status: 503, text: expect.stringContaining('not listed yet') });
      expect(await server.stop('SIGTERM')).toBe(0);
      expect(server.lines.map((line) => JSON.parse(line).msg)).toEqual(['stopping']);
    });
  });

  describe('a start that fails says why in one plain line', () => {
    async function failure(args: readonly string[], env = {}) {
      const { code, stdout, stderr } = await berth(['serve', '--port', '0', ...args], { env });
      expect({ code, stdout }).toEqual({ code: 2, stdout: '' });
      expect(stderr).toMatch(/^berth: .*\n$/);
      return stderr;
    }

    test('no kubeconfig', async () => {
      const missing = join(stage.plane.scratch.path, 'missing');
      expect(await failure(['--kubeconfig', missing])).toContain(missing);
      expect(await failure([], { KUBECONFIG: missing, KUBERNETES_SERVICE_HOST: '' })).toContain(
        `found no kubeconfig at ${missing}; pass --kubeconfig`,
      );
    });

    test('an API server that cannot be reached, or does not speak TLS', async () => {
      const plain = await stage.berth();
      for (const port of [await freePort(), plain.port]) {
        const url = `https://127.0.0.1:${port}`;
        expect(await failure(['--kubeconfig', stage.plane.kubeconfigFor({ token: 'any' }, url)])).toContain(
          `cannot reach the API server at ${url}`,
        );
      }
    });

    test('credentials that are refused', async () => {
      expect(await failure(['--kubeconfig', stage.plane.kubeconfigFor({ token: 'wrong' })])).toContain(
        'does not accept the credentials',
      );
    });

    test.for([[[]], [['list']]])('a missing permission, with the verbs %j on one kind', async ([verbs = []]) => {
      const resources = KINDS.map(({ plural }) => plural).filter((plural) => plural !== 'csinodes');
      const token = await stage.plane.tokenFor(`narrow-${verbs.length}`, [
        { apiGroups: ['*'], resources, verbs: ['list', 'watch'] },
        { apiGroups: ['*'], resources: ['csinodes'], verbs: ['get', ...verbs] },
      ]);
      expect(await failure(['--kubeconfig', stage.plane.kubeconfigFor({ token })])).toContain(
        'missing permission: grant list and watch on csinodes',
      );
    });

    test.for(['--port', '--metrics-port'])('%s in use', async (flag) => {
      const { port } = await stage.berth();
      expect(await failure(['--kubeconfig', stage.plane.kubeconfig, flag, String(port)])).toBe(
        `berth: port ${port} on 127.0.0.1 is in use; stop what uses it or choose another with ${flag}\n`,
      );
    });
  });
});

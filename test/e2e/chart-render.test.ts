import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { ROOT, berth } from '../support/berth.ts';
import { ALONE, CHART, helm, pick, registrationIn, render } from '../support/helm.ts';
import type { Manifest } from '../support/objects.ts';
import { Scratch } from '../support/processes.ts';
import { has } from '../support/programs.ts';
import { setupOf } from '../support/scene.ts';

const HEADER = { apiVersion: 'kubescheduler.config.k8s.io/v1', kind: 'KubeSchedulerConfiguration' };

const read = (path: string) => parse(readFileSync(path, 'utf8'));
/** Untyped, for reading deep into a manifest. */
const plain = (manifest: Manifest) => JSON.parse(JSON.stringify(manifest));
const podOf = (manifests: Manifest[]) => plain(pick(manifests, 'Deployment')).spec.template;
const policyOf = (manifests: Manifest[]) => plain(pick(manifests, 'ConfigMap', 'berth-policy')).data['policy.yaml'];
const withProfile = (profile: object, rest = {}) => ({ ...rest, profiles: [{ name: 'all', ...profile }] });

async function printedConfig(manifests: Manifest[], flags: string) {
  const args = ['scheduler-config', '--policy=-', '--output=json', ...flags.split(' ')];
  const { code, stdout, stderr } = await berth(args, { input: policyOf(manifests) });
  expect(code, stderr).toBe(0);
  return JSON.parse(stdout);
}

describe.skipIf(!has('helm'))('the chart, rendered', () => {
  const on = { enabled: true };
  const monitoring = { serviceMonitor: on, prometheusRule: on, grafanaDashboard: on };

  it("puts the webhook on the node's network, but not on the kubelet's port", async () => {
    const admissionPolicy = { enabled: true, use: 'webhook' };
    await expect(render({ hostNetwork: true, admissionPolicy })).rejects.toThrow("10250 is the kubelet's");
    const manifests = await render({ hostNetwork: true, admissionPolicy: { ...admissionPolicy, webhookPort: 10_260 } });
    expect(plain(pick(manifests, 'Deployment')).spec).toMatchObject({
      strategy: { rollingUpdate: { maxSurge: 0, maxUnavailable: 1 } },
      template: { spec: { hostNetwork: true, dnsPolicy: 'ClusterFirstWithHostNet' } },
    });
    expect(plain(pick(manifests, 'Service')).spec.ports).toMatchObject([{ targetPort: 10_260 }]);
    expect(podOf(await render({})).spec).not.toHaveProperty('hostNetwork');
  });

  it.each([
    ['by default', {}],
    ['with everything on', { ...monitoring, admissionPolicy: on }],
    ['without a scheduler', { ...monitoring, scheduler: { enabled: false }, tls: { certManager: on } }],
  ])('passes helm lint %s', async (_, values) => {
    const { code, stdout } = await helm(['lint', '--strict', CHART], values);
    expect(code, stdout).toBe(0);
  });

  it('has the version of the package', () => {
    const { version } = read(join(ROOT, 'package.json'));
    expect(read(join(CHART, 'Chart.yaml'))).toMatchObject({ version, appVersion: version });
  });

  it('leaves out by default whatever needs an API that a cluster may lack', async () => {
    const groups = new Set((await render()).map(({ apiVersion }) => apiVersion.split(/[./]/)[0]));
    expect(groups).toEqual(
      new Set(['v1', 'apps', 'batch', 'policy', 'rbac', 'scheduling', 'networking', 'coordination']),
    );
  });

  it.each([
    [{ replicas: 3 }, /replicas/],
    [{ scheduler: { image: { tags: 'v1' } } }, /tags/],
    [{ mode: 'choose' }, /mode/],
    [{ scheduler: { enabled: false } }, /needs mutual TLS/],
    [{ ...ALONE, tls: { secretName: 'mine', certManager: on } }, /either/],
    [{ ...ALONE, admissionPolicy: on }, /no scheduler would take the pods/],
    [{ schedulerName: 'default-scheduler' }, /must differ/],
    [{ scheduler: { leaderElect: false } }, /more than one replica/],
    [{ metrics: { port: 8888 } }, /must differ/],
    [{ serviceAccount: { create: false } }, /needs serviceAccount.name/],
    [{ resources: { limits: { memory: '512m' } } }, /at least 128Mi/],
  ])('refuses %j', async (values, message) => {
    await expect(render(values)).rejects.toThrow(message);
  });

  it.each([
    ['v1.31.2-eks-7f9249a', 'v1.31.2'],
    ['v1.33.5-gke.1080000', 'v1.33.5'],
    ['v1.30.3+k3s1', 'v1.30.3'],
    ['1.34', 'v1.34.0'],
    ['v1.33', 'v1.33.0'],
    ['1.34.3', 'v1.34.3'],
    ['v1.36.0-rc.1', 'v1.36.0-rc.1'],
  ])('runs on %s the scheduler %s', async (version, tag) => {
    const [scheduler] = podOf(await render({}, ['--kube-version', version])).spec.containers;
    expect(scheduler.image.split(':')[1]).toBe(tag);
  });

  it.each([
    ['1.34', 'v1beta1', 'v1beta1'],
    ['1.36', undefined, 'v1'],
    ['v1.36.0-eks-7f9249a', undefined, 'v1'],
    ['1.37.3', undefined, 'v1'],
    ['1.35.7', 'v1', 'v1'],
    ['1.36.2', 'v1beta1', 'v1beta1'],
  ])('on %s, with %s known to be served, has the admission policy in %s', async (version, served, wanted) => {
    const group = 'admissionregistration.k8s.io';
    const known = served ? [`--api-versions=${group}/${served}/MutatingAdmissionPolicy`] : [];
    const manifests = await render({ admissionPolicy: on }, [`--kube-version=${version}`, ...known]);
    for (const kind of ['MutatingAdmissionPolicy', 'MutatingAdmissionPolicyBinding'])
      expect(pick(manifests, kind).apiVersion).toBe(`${group}/${wanted}`);
  });

  it.each([
    [{}, []],
    [{ allowDowntime: true }, ['--downtime']],
    [{ allowLessSpread: true, allowToSpot: true }, ['--less-spread', '--to-spot']],
  ])('with the values %j, rebalances with the waivers %j', async (values, wanted) => {
    const { spec } = pick(await render({ rebalance: { ...on, ...values } }), 'CronJob');
    const [{ args }] = spec.jobTemplate.spec.template.spec.containers;
    expect(args.filter((arg) => ['--downtime', '--less-spread', '--to-spot'].includes(arg))).toEqual(wanted);
  });

  it.each([
    ['1.30', []],
    ['1.35.7', []],
    ['1.36.2', ['--api-versions=admissionregistration.k8s.io/v1/MutatingWebhookConfiguration']],
  ])(
    'on %s, with no admission policy served, has the webhook, the same each time and nothing in kube-system',
    async (version, flags) => {
      const once = () => render({ admissionPolicy: on, rebalance: on }, [`--kube-version=${version}`, ...flags]);
      const manifests = await once();
      expect(manifests.map(({ kind }) => kind).filter((kind) => kind.startsWith('Mutating'))).toEqual([
        'MutatingWebhookConfiguration',
      ]);
      expect(pick(manifests, 'Service', 'berth').spec.ports).toMatchObject([{ port: 443, targetPort: 10_250 }]);
      expect(pick(manifests, 'NetworkPolicy').spec.ingress).toContainEqual({ ports: [{ port: 10_250 }] });
      expect(manifests.filter(({ metadata }) => metadata.namespace === 'kube-system')).toEqual([]);
      expect(podOf(manifests).spec.initContainers[0].lifecycle.preStop.sleep.seconds).toBeGreaterThan(0);
      expect(await once()).toEqual(manifests);
    },
  );

  it.each([
    ['1.5Gi', 1152],
    ['512Mi', 384],
    ['1G', 715],
    [2 ** 31, 1536],
  ])('gives a memory limit of %s a heap of %i MiB', async (memory, heap) => {
    const [container] = podOf(await render({ resources: { limits: { memory } } })).spec.initContainers;
    expect(container.env).toEqual([{ name: 'NODE_OPTIONS', value: `--max-old-space-size=${heap}` }]);
  });

  it('passes the usual values on', async () => {
    const digest = `sha256:${'a'.repeat(64)}`;
    const placement = { nodeSelector: { pool: 'system' }, tolerations: [{ operator: 'Exists' }] };
    const shared = { ...placement, imagePullSecrets: [{ name: 'pull' }] };
    const manifests = await render({
      ...shared,
      ...monitoring,
      image: { repository: 'example.test/berth', tag: 'unused', digest },
      fullnameOverride: 'placer',
      namespaceOverride: 'elsewhere',
      commonLabels: { team: 'platform' },
      podLabels: { tier: 'control', 'app.kubernetes.io/name': 'would-break-the-selector' },
      podAnnotations: { note: 'hello' },
      priorityClassName: 'mine',
      serviceAccount: { create: false, name: 'given' },
      rbac: { create: false },
      resources: { limits: null },
      extraArgs: ['--context=x'],
      extraEnv: [{ name: 'TZ', value: 'UTC' }],
      volumes: [{ name: 'token', secret: { secretName: 'token' } }],
      volumeMounts: [{ name: 'token', mountPath: '/token' }],
      extraObjects: [
        'apiVersion: v1\nkind: Secret\nmetadata: { name: {{ .Release.Name }}-x, namespace: elsewhere, labels: { team: platform } }',
      ],
    });
    const { metadata, spec } = podOf(manifests);
    expect(metadata).toMatchObject({
      labels: { team: 'platform', tier: 'control', 'app.kubernetes.io/name': 'berth' },
      annotations: { note: 'hello' },
    });
    expect(spec).toMatchObject({ ...shared, priorityClassName: 'mine', serviceAccountName: 'given' });
    expect(plain(pick(manifests, 'Job', 'placer-validate')).spec.template.spec).toMatchObject(shared);
    const [container] = spec.initContainers;
    expect(container).toMatchObject({ image: `example.test/berth@${digest}`, env: [{ name: 'TZ' }] });
    expect(container.args.at(-1)).toBe('--context=x');
    expect([container.volumeMounts.at(-1).name, spec.volumes.at(-1).name]).toEqual(['token', 'token']);
    expect(pick(manifests, 'Secret').metadata.name).toBe('berth-x');
    // With no account, roles or priority class, all that is left is in the namespace.
    for (const each of manifests)
      expect(each.metadata, each.kind).toMatchObject({ namespace: 'elsewhere', labels: { team: 'platform' } });
  });

  it('locks every container down, and keeps the hook out of the selectors', async () => {
    const manifests = await render();
    const [{ spec }, hook] = [podOf(manifests), plain(pick(manifests, 'Job')).spec.template];
    const containers = [...spec.initContainers, ...spec.containers, ...hook.spec.containers];
    expect(containers.map(({ securityContext }) => securityContext.readOnlyRootFilesystem)).toEqual([true, true, true]);
    expect([spec.enableServiceLinks, hook.spec.enableServiceLinks]).toEqual([false, false]);
    expect(spec.initContainers[0]).toMatchObject({ restartPolicy: 'Always' });
    expect(spec.initContainers[0].args).toContain('--host=127.0.0.1');
    const selector = plain(pick(manifests, 'PodDisruptionBudget')).spec.selector;
    expect(podOf(manifests).metadata.labels).toMatchObject(selector.matchLabels);
    expect(spec.topologySpreadConstraints[0].labelSelector).toEqual(selector);
    expect(hook.metadata.labels).not.toMatchObject(selector.matchLabels);
  });

  describe('its user and group', () => {
    const OPENSHIFT = ['--api-versions=security.openshift.io/v1'];
    const rest = { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } };
    const fixed = { ...rest, runAsUser: 65_532, runAsGroup: 65_532 };
    const own = { runAsUser: 1_000_680_000, runAsGroup: 0, fsGroup: 1_000_680_000 };

    it.each([
      ["are fixed, as kube-scheduler's image runs as root", {}, [], fixed],
      ['are left to OpenShift', {}, OPENSHIFT, rest],
      ['are left to OpenShift when a copy of values.yaml names them', { podSecurityContext: fixed }, OPENSHIFT, rest],
      ['stay on OpenShift when they are your own', { podSecurityContext: own }, OPENSHIFT, { ...rest, ...own }],
      ['are left out with openShift=true', { openShift: true }, [], rest],
      ['stay with openShift=false', { openShift: false }, OPENSHIFT, fixed],
      ['go with the whole context', { podSecurityContext: null }, OPENSHIFT, {}],
    ])('%s', async (_, values, flags, wanted) => {
      const manifests = await render(values, flags);
      const pods = [podOf(manifests), plain(pick(manifests, 'Job')).spec.template];
      expect(pods.map(({ spec }) => spec.securityContext)).toEqual([wanted, wanted]);
    });
  });

  describe('its policy', () => {
    it('is in the one ConfigMap that has the label', async () => {
      const labelled = (manifests: Manifest[]) =>
        manifests.filter(({ metadata }) => metadata.labels?.['berth/policy'] === 'true');
      const manifests = await render({ schedulerName: 'packer', policy: { audit: true } });
      expect(labelled(manifests)).toMatchObject([
        { metadata: { name: 'berth-policy', annotations: { 'berth/scheduler-name': 'packer' } } },
      ]);
      expect(parse(policyOf(manifests))).toEqual({ apiVersion: 'berth/v1', kind: 'Policy', audit: true });
      expect(labelled(await render(ALONE)).map(({ metadata }) => metadata.annotations)).toEqual([undefined]);
    });

    it.each([
      ['whole', '# Mine.\nkind: Policy\napiVersion: berth/v1\naudit: true # {{ no template }}\n'],
      ['not YAML, for the hook to report', 'profiles: [\n'],
    ])('stays as written in a file that is %s', async (_, text) => {
      const manifests = await render({}, [`--set-file=policy=${new Scratch().write('policy.yaml', text)}`]);
      expect(policyOf(manifests)).toBe(text);
      expect(pick(manifests, 'ConfigMap', 'berth-validate').data).toEqual({ 'policy.yaml': text });
    });

    it.each([[{ profiles: 'all' }], [{ nodeLoad: 1, profiles: [null, { filters: [] }, { scores: { a: null } }] }]])(
      'reaches the hook when it is as malformed as %j',
      async (policy) => {
        expect(parse(policyOf(await render({ policy })))).toMatchObject(policy);
      },
    );

    it('rolls no pods when it changes', async () => {
      const [none, scores, one, two] = await Promise.all(
        [
          {},
          withProfile({ scores: { MostRequested: true } }),
          withProfile({ filters: { CheckNodeCondition: true } }),
          withProfile({ filters: { CheckNodeCondition: true, NodeLoad: { maxCpu: 80 } } }, { audit: true }),
        ].map(async (policy) => podOf(await render({ policy }))),
      );
      expect([scores, one, two]).toEqual([none, none, none]);
    });

    it.each([
      [true, withProfile({ scores: { nodeload: true } })],
      [true, withProfile({ filters: { cool: { rule: 'NodeLoad', maxCpu: 80 } } })],
      [true, { scores: { NodeLoad: true } }],
      [false, withProfile({ scores: { NodeLoad: false } })],
      [
        false,
        withProfile({ scores: { NodeLoad: true } }, { nodeLoad: { prometheus: { url: 'http://example.test' } } }),
      ],
    ])('grants the metrics API (%s) for %j', async (granted, policy) => {
      const { rules } = pick(await render({ policy }), 'ClusterRole');
      expect(rules).toEqual([
        { apiGroups: ['storage.k8s.io'], resources: ['volumeattachments'], verbs: ['list', 'watch'] },
        { apiGroups: ['resource.k8s.io'], resources: ['resourceclaimtemplates'], verbs: ['list', 'watch'] },
        { apiGroups: ['batch', 'batch.volcano.sh'], resources: ['jobs'], verbs: ['list', 'watch'] },
        ...[
          [['scheduling.k8s.io', 'scheduling.x-k8s.io', 'scheduling.volcano.sh'], ['podgroups']],
          [['kubeflow.org'], ['pytorchjobs', 'tfjobs', 'xgboostjobs', 'paddlejobs', 'jaxjobs', 'mpijobs']],
          [['jobset.x-k8s.io'], ['jobsets']],
          [['leaderworkerset.x-k8s.io'], ['leaderworkersets']],
          [['ray.io'], ['rayclusters', 'rayjobs']],
        ].map(([apiGroups, resources]) => ({ apiGroups, resources, verbs: ['list', 'watch'] })),
        ...(granted ? [{ apiGroups: ['metrics.k8s.io'], resources: ['nodes'], verbs: ['list'] }] : []),
      ]);
    });
  });

  describe('its scheduler configuration', () => {
    it.each([
      ['by default', {}, '--mode=decide'],
      [
        'with other settings',
        { mode: 'advise', schedulerName: 'packer', extender: { weight: 1_000_000, ignorable: true, port: 9000 } },
        '--scheduler-name=packer --weight=1000000 --ignorable --url=http://127.0.0.1:9000',
      ],
      ['with delegated filters', { scheduler: { delegateFilters: true } }, '--mode=decide --delegate-filters'],
    ])('is what berth scheduler-config prints %s', async (_, values, flags) => {
      const manifests = await render(values);
      const rendered = parse(plain(pick(manifests, 'ConfigMap', 'berth-scheduler')).data['config.yaml']);
      const printed = await printedConfig(
        manifests,
        `--scheduler-name=berth --leader-elect --lease-namespace=berth ${flags}`,
      );
      expect(rendered).toEqual({ ...printed, clientConnection: { qps: 200, burst: 400 } });
      expect(rendered).not.toHaveProperty('percentageOfNodesToScore');
    });

    it('does not depend on the policy, so no edit of that rolls the pods', async () => {
      const policy = withProfile({ filters: { CheckNodeCondition: true } });
      expect(pick(await render({ policy }), 'Deployment')).toEqual(pick(await render(), 'Deployment'));
    });

    it.each([
      ['with its own scheduler', {}, 'berth'],
      ['behind a Service', { enabled: false }, 'default-scheduler'],
    ])("gives berth the user's plugin settings %s", async (_, layout, schedulerName) => {
      const pluginConfig = [{ name: 'NodeResourcesFit', args: { scoringStrategy: { type: 'MostAllocated' } } }];
      const scheduler = { ...layout, pluginConfig, weights: { NodeResourcesFit: 10 } };
      const manifests = await render({ scheduler, tls: { secretName: 'mine' } });
      const setup = setupOf(parse(plain(pick(manifests, 'ConfigMap', 'berth-scheduler')).data['config.yaml']));
      const fit = setup.get(schedulerName).scores.find(({ rule }) => rule.name === 'NodeResourcesFit');
      expect(fit).toMatchObject({ weight: 10, args: { strategy: 'MostAllocated' } });
      expect(JSON.stringify(podOf(manifests))).toContain('--scheduler-config=');
    });

    it("keeps a user's share of nodes to score", async () => {
      const manifests = await render({ scheduler: { percentageOfNodesToScore: 100 } });
      expect(plain(pick(manifests, 'ConfigMap', 'berth-scheduler')).data['config.yaml']).toContain(
        'percentageOfNodesToScore: 100',
      );
    });

    it.each([
      [{ scheduler: { delegateFilters: true }, extender: { ignorable: true } }, 'nobody else checks'],
      [{ admissionPolicy: { enabled: true, addGate: true } }, 'gate.enabled=true'],
    ])('is refused for %j', (values, message) => expect(render(values)).rejects.toThrow(message));

    it('is in the notes when the scheduler is your own', async () => {
      const policy = withProfile({ filters: { CheckNodeCondition: true } });
      const values = { ...ALONE, policy, service: { clusterIP: 'fd00::50' } };
      const { stdout } = await helm(['install', 'berth', CHART, '--namespace=berth', '--dry-run=client'], values);
      const folder = '/etc/kubernetes/berth';
      const files = `--ca-file=${folder}/ca.crt --cert-file=${folder}/tls.crt --key-file=${folder}/tls.key`;
      expect({ ...HEADER, ...parse(registrationIn(stdout)) }).toEqual(
        await printedConfig(
          await render(values),
          `--url=https://[fd00::50]:8888 --server-name=berth.berth.svc --ignorable ${files}`,
        ),
      );
    });
  });

  it('keeps a scheduler on one replica, and lets only the named peers call it', async () => {
    const extenderFrom = [{ ipBlock: { cidr: '192.0.2.0/24' } }];
    const manifests = await render({ ...ALONE, networkPolicy: { extenderFrom } });
    expect(pick(manifests, 'Service', 'berth').spec).toMatchObject({ sessionAffinity: 'ClientIP' });
    expect(pick(manifests, 'NetworkPolicy').spec?.ingress).toEqual([
      { ports: [{ port: 8889 }] },
      { ports: [{ port: 8888 }], from: extenderFrom },
    ]);
  });

  it('can listen on IPv6', async () => {
    const [{ args }] = podOf(await render({ ...ALONE, bindAddress: '::' })).spec.containers;
    expect(args).toEqual(expect.arrayContaining(['--host=::', '--metrics-host=::']));
  });

  it('has cert-manager issue both certificates from an authority of its own, or from yours', async () => {
    const certificates = async (certManager: object) => {
      const manifests = await render({ scheduler: { enabled: false }, tls: { certManager } });
      const [server, client] = ['server', 'client'].map((side) => pick(manifests, 'Certificate', `berth-${side}`).spec);
      expect(podOf(manifests).spec.volumes).toContainEqual({ name: 'tls', secret: { secretName: server?.secretName } });
      return { server, client, issuers: manifests.filter(({ kind }) => kind === 'Issuer'), manifests };
    };
    const own = await certificates(on);
    const issuerRef = { kind: 'Issuer', name: 'berth-ca' };
    expect(own.server).toMatchObject({ issuerRef, dnsNames: ['berth.berth.svc'] });
    expect(own.client).toMatchObject({ issuerRef, usages: ['digital signature', 'client auth'] });
    expect(pick(own.issuers, 'Issuer', 'berth-ca').spec).toEqual({
      ca: { secretName: pick(own.manifests, 'Certificate', 'berth-ca').spec?.secretName },
    });

    const yours = { kind: 'ClusterIssuer', name: 'yours' };
    expect(await certificates({ ...on, issuerRef: yours })).toMatchObject({
      server: { issuerRef: yours },
      client: { issuerRef: yours },
      issuers: [],
    });
  });
});

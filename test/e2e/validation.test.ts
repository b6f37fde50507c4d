// berth's own validation and admission against the real API server, on manifests with one spoilt field.
// MUTATIONS=all tries every one, and prints the figures that the manual gives.
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { LAST_APPLIED } from '../../src/cluster/model/meta.ts';
import { mergePatch } from '../../src/cluster/model/three-way-merge.ts';
import { InputError, openCluster, simulate } from '../../src/index.ts';
import { hashText } from '../../src/util/hash.ts';
import { ControlPlane, collectionPath, objectPath } from '../support/control-plane.ts';
import { SOUND_MANIFESTS, mutationsOf } from '../support/manifest-mutations.ts';
import { node, object, priorityClass } from '../support/objects.ts';
import { inParallel } from '../support/processes.ts';
import { hasProgram } from '../support/programs.ts';
import { withMetadata } from '../support/running.ts';
import { manifestsOf } from '../support/scene.ts';

const IS_WHOLE = process.env.MUTATIONS === 'all';
const QUERY = '?dryRun=All&fieldValidation=Strict';
const inBounded = (kind, name, rest) => object('v1', kind, name, { metadata: { namespace: 'bounded' }, ...rest });
const HARD = { 'requests.cpu': '600m', 'limits.memory': '1Gi' };

const CLUSTER = [
  node('a'),
  object('v1', 'Namespace', 'spare'),
  object('v1', 'Namespace', 'bounded', { metadata: { labels: { 'pod-security.kubernetes.io/enforce': 'baseline' } } }),
  priorityClass('high', 1000),
  object('node.k8s.io/v1', 'RuntimeClass', 'sandbox', {
    handler: 'sandbox',
    overhead: { podFixed: { cpu: '10m' } },
    scheduling: { nodeSelector: { sandbox: 'yes' } },
  }),
  ...['default', 'runner'].map((name) => object('v1', 'ServiceAccount', name)),
  inBounded('ServiceAccount', 'default', {}),
  inBounded('LimitRange', 'sizes', {
    spec: {
      limits: [
        {
          type: 'Container',
          min: { cpu: '50m' },
          max: { cpu: '1', memory: '512Mi' },
          maxLimitRequestRatio: { cpu: '4' },
        },
      ],
    },
  }),
  inBounded('ResourceQuota', 'team', {
    spec: { hard: HARD },
    status: { hard: HARD, used: { 'requests.cpu': '0', 'limits.memory': '0' } },
  }),
];

function refusalByBerth(opened, manifest) {
  try {
    const { refused, notCreated } = simulate(opened, { manifests: manifestsOf([manifest]) });
    return [...refused, ...notCreated].find(({ reason }) => !reason.includes('waits until'))?.reason;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return error.message;
  }
}

describe.skipIf(!hasProgram('kube-apiserver'))('on manifests with one spoilt field', () => {
  let plane;
  beforeAll(async () => {
    plane = await ControlPlane.start(['--allow-privileged'], { hasControllers: true });
    await plane.createAll(...CLUSTER);
  });
  afterAll(() => plane.stop());

  const refusalOf = (...request) =>
    plane.api(...request).then(
      () => undefined,
      (error) =>
        error.message
          .replace(/.*"message":/s, '')
          .trim()
          .slice(-160),
    );

  /** A template that the API server stores may still make pods or claims that it refuses. */
  async function refusalOfParts({ kind, metadata, spec }) {
    const { template, volumeClaimTemplates = [] } = spec?.jobTemplate?.spec ?? spec ?? {};
    if (!template || spec.replicas === 0 || spec.parallelism === 0 || spec.completions === 0 || spec.suspend)
      return undefined;
    const parts = [
      {
        apiVersion: 'v1',
        kind: 'Pod',
        ...template,
        metadata: { ...template.metadata, name: kind === 'StatefulSet' ? `${metadata.name}-0` : 'pod' },
      },
      ...volumeClaimTemplates.map((claim) => ({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', ...claim })),
    ];
    const refusals = await Promise.all(parts.map((part) => refusalOf('POST', collectionPath(part) + QUERY, part)));
    return refusals.find(Boolean);
  }

  async function expectAgreement(what, mutations, request) {
    const opened = await openCluster({ kubeconfig: plane.kubeconfig });
    const chosen = mutations.filter(({ title }) => IS_WHOLE || hashText(title) % 8 === 0);
    const wronglyRefused: string[] = [];
    const missed: string[] = [];
    let refusals = 0;
    await inParallel(chosen, 4, async (mutation) => {
      const own = refusalByBerth(opened, mutation.spoilt);
      const direct = await refusalOf(...request(mutation));
      const real = direct ?? (await refusalOfParts(mutation.spoilt));
      if (real !== undefined) refusals++;
      if (own !== undefined && real === undefined) wronglyRefused.push(`${mutation.title}: ${own}`);
      if (own === undefined && real !== undefined) missed.push(`${mutation.title}: ${real}`);
    });
    if (IS_WHOLE)
      console.log(
        [
          `${what}: ${chosen.length} tried, ${refusals} refused, ${missed.length} of those passed`,
          ...missed.toSorted(),
          ...wronglyRefused.toSorted().map((each) => `WRONG ${each}`),
        ].join('\n'),
      );
    expect(wronglyRefused).toEqual([]);
    expect(refusals).toBeGreaterThan(chosen.length / 2);
    expect(missed.length / refusals, missed.join('\n')).toBeLessThan(0.01);
  }

  test('berth refuses nothing new that the API server takes, and nearly all that it refuses', async () => {
    const opened = await openCluster({ kubeconfig: plane.kubeconfig });
    for (const sound of SOUND_MANIFESTS)
      expect([await refusalOf('POST', collectionPath(sound) + QUERY, sound), refusalByBerth(opened, sound)]).toEqual([
        undefined,
        undefined,
      ]);
    // No applier sends an object that has no name.
    await expectAgreement(
      'new',
      SOUND_MANIFESTS.flatMap(mutationsOf).filter(({ spoilt }) => spoilt.metadata.name),
      ({ spoilt }) => ['POST', collectionPath(spoilt) + QUERY, spoilt],
    );
  });

  test('and the same for a change to an object that exists', async () => {
    const stored = SOUND_MANIFESTS.filter(({ kind }) => kind !== 'Pod');
    await plane.createAll(
      stored.map((each) =>
        withMetadata(each, { annotations: { ...each.metadata.annotations, [LAST_APPLIED]: JSON.stringify(each) } }),
      ),
    );
    const changes = stored
      .flatMap(mutationsOf)
      .filter(({ sound, spoilt }) => sound.metadata.name === spoilt.metadata.name);
    await expectAgreement('changed', changes, ({ sound, spoilt }) => [
      'PATCH',
      objectPath(sound) + QUERY,
      mergePatch(sound, spoilt) ?? {},
    ]);
  });
});

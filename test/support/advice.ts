// Seeded clusters of Deployments that things hold back, and a user who follows berth's advice on their JSON.
import type { Patch } from '../../src/analysis/changes/patches.ts';
import { threeWayMerge } from '../../src/cluster/model/three-way-merge.ts';
import type { Change } from '../../src/scheduling/rules/change.ts';
import { Field, type JsonObject } from '../../src/util/field.ts';
import { Dice } from './dice.ts';
import {
  HOST,
  type Manifest,
  ZONE,
  budget,
  node,
  podTerm,
  preferred,
  required,
  spread,
  times,
  workload,
} from './objects.ts';
import { running } from './running.ts';

export interface Platform {
  /** Nodes, budgets and Deployments. */
  readonly objects: readonly Manifest[];
  /** By Deployment, the node of each pod. */
  readonly places: Readonly<Record<string, readonly string[]>>;
  readonly cap: { readonly max: number; readonly audit?: boolean };
}

function constraintOf(dice: Dice, app: string, nodeName: string): JsonObject {
  return dice.pick<JsonObject>(
    {},
    { volumes: [{ name: 'tmp', emptyDir: {} }] },
    { nodeSelector: { [HOST]: nodeName } },
    { nodeSelector: { disk: dice.pick('ssd', 'sdd') } },
    { affinity: { podAntiAffinity: required(podTerm('app0')) } },
    {
      affinity: {
        podAntiAffinity: {
          preferredDuringSchedulingIgnoredDuringExecution: preferred(50, podTerm(app))
            .preferredDuringSchedulingIgnoredDuringExecution,
        },
      },
    },
    { topologySpreadConstraints: [spread(app, ZONE, dice.pick('DoNotSchedule', 'ScheduleAnyway'))] },
    { container: { ports: [{ containerPort: 80, hostPort: 80 }] } },
  );
}

/** With `waits`, the last Deployment has one more pod, which is pending and large. */
export function randomPlatform(seed: number, waits = false): Platform {
  const dice = new Dice(seed);
  const nodes = times(dice.between(2, 4), (index) =>
    node(`n${index}`, {
      labels: { [ZONE]: dice.pick('a', 'b'), disk: dice.maybe(50, () => 'ssd') },
      annotations: dice.maybe(10, () => ({ 'karpenter.sh/do-not-disrupt': 'true' })),
      unschedulable: dice.maybe(waits ? 25 : 0, () => true),
      taints: dice.maybe(25, () => [
        { key: dice.pick('team', 'node-role.kubernetes.io/control-plane'), effect: 'NoSchedule' },
      ]),
    }),
  );
  const places: Record<string, string[]> = {};
  const apps = nodes.flatMap(({ metadata: { name: on } }, index) => {
    const [app, isWaiting] = [`app${index}`, waits && index === nodes.length - 1];
    const own = (places[app] = [on, ...(isWaiting ? [''] : dice.several(1, () => dice.pick(...nodes).metadata.name))]);
    const made = workload('Deployment', app, own.length, {
      cpu: isWaiting ? dice.pick('1', '3') : '500m',
      ...constraintOf(dice, app, on),
    });
    const strict = { ...budget(app), spec: { maxUnavailable: 0, selector: { matchLabels: { app } } } };
    const second = { ...budget(app), metadata: { name: `${app}-too`, namespace: 'default' } };
    return [made, ...dice.pick([], [], [], [strict], [budget(app), second])];
  });
  return { objects: [...nodes, ...apps], places, cap: { max: dice.pick(1, 2, 9) } };
}

export function dumpOf({ objects, places }: Platform): Manifest[] {
  return objects.flatMap((each) => {
    const annotations = Field.root(each).at('spec').at('template').at('metadata').at('annotations').value;
    const annotated = (made: Manifest): Manifest => ({
      ...made,
      metadata: { ...made.metadata, ...Field.root({ annotations }).object() },
    });
    return each.kind === 'Deployment' ? running(each, places[each.metadata.name] ?? [], annotated) : each;
  });
}

export function policyOf({ cap }: Platform): JsonObject {
  return { apiVersion: 'berth/v1', kind: 'Policy', filters: { MaxPodsPerDomain: { topologyKey: HOST, ...cap } } };
}

export function withPatches(platform: Platform, patches: readonly Patch[]): Platform {
  const patched = (object: Manifest, { kind, name, patch }: Patch): Manifest =>
    object.kind === kind && object.metadata.name === name
      ? {
          ...Field.root(threeWayMerge(undefined, object, patch)).object(),
          apiVersion: object.apiVersion,
          kind,
          metadata: {
            name,
            ...Field.root(threeWayMerge(undefined, object, patch))
              .at('metadata')
              .object(),
          },
        }
      : object;
  return { ...platform, objects: platform.objects.map((object) => patches.reduce(patched, object)) };
}

/** Undefined for a change that should have come with a patch. */
export function byHand(platform: Platform, change: Change): Platform | undefined {
  const { objects, cap } = platform;
  switch (change.type) {
    case 'waive':
      return platform;
    case 'auditRule':
      return { ...platform, cap: { ...cap, audit: true } };
    case 'raiseCap':
      return { ...platform, cap: { ...cap, max: change.max } };
    case 'deleteBudget':
      return {
        ...platform,
        objects: objects.filter(
          ({ kind, metadata }) => kind !== 'PodDisruptionBudget' || metadata.name !== change.budget,
        ),
      };
    case 'addNode': {
      const model = Field.root(objects.find(({ metadata }) => metadata.name === change.like));
      const labels = { ...Object.fromEntries(model.at('metadata').at('labels').textMap()), [HOST]: 'new' };
      return {
        ...platform,
        objects: [...objects, node('new', { labels, taints: model.at('spec').at('taints').value })],
      };
    }
    default:
      return undefined;
  }
}

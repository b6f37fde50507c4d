// Small random clusters with rules of their own arithmetic, so that a plan can be judged without berth's rules.
import { rebalance } from '../../src/analysis/rebalance/rebalance.ts';
import { countWhere } from '../../src/util/collections.ts';
import type { JsonObject } from '../../src/util/field.ts';
import { Dice } from './dice.ts';
import {
  HOST,
  type Manifest,
  ZONE,
  budget,
  node,
  pod,
  podTerm,
  policy,
  preferred,
  required,
  spread,
  times,
} from './objects.ts';
import { Scene } from './scene.ts';

const ZONES = ['a', 'b', 'c'];

interface App {
  readonly name: string;
  readonly cpu: number;
  /** The most pods in a zone. */
  readonly cap: number | undefined;
  /** A hard spread over zones. */
  readonly maxSkew: number | undefined;
  readonly isOnePerNode: boolean;
  /** The share of spot nodes, in percent. */
  readonly spot: number | undefined;
  readonly holdsStill: 'budget' | 'emptyDir' | undefined;
  readonly hazard?: 'lastIsUnready' | 'critical' | 'prefersApart' | 'softSpread';
}

interface Host {
  readonly name: string;
  readonly zone: string;
  readonly cpu: number;
  readonly isSpot: boolean;
  readonly isTainted: boolean;
  readonly arch?: string;
  readonly hazard?: 'passingTaint' | 'controlPlane';
}

/** The node of each pod, in the order of `SmallCluster.pods`. */
export type Layout = readonly Host[];

export class SmallCluster {
  readonly hosts: readonly Host[];
  readonly apps: readonly App[];
  readonly pods: { readonly name: string; readonly app: App }[] = [];
  readonly start: Host[] = [];

  constructor(
    seed: number,
    { hasSplits = false, hasHazards = false, hasArchitectures = false, fewestPods = 2, size = 1 } = {},
  ) {
    const dice = new Dice(seed);
    this.hosts = times(size * dice.between(3, 5), (index) => ({
      name: `n${index}`,
      zone: dice.pick(...ZONES),
      cpu: dice.pick(4, 4, 6),
      isSpot: dice.pick(true, false),
      isTainted: dice.between(1, 8) === 1,
      ...(hasHazards && { hazard: dice.maybe(30, () => dice.pick('passingTaint', 'controlPlane')) }),
      ...(hasArchitectures && { arch: dice.pick('amd64', 'amd64', 'arm64') }),
    }));
    this.apps = dice.several(size * 3, (index) => ({
      name: `app${index}`,
      cpu: dice.pick(1, 1, 2),
      cap: dice.maybe(40, () => dice.between(1, 2 * size)),
      maxSkew: dice.maybe(35, () => dice.pick(1, 1, 2)),
      isOnePerNode: dice.between(1, 4) === 1,
      spot: dice.maybe(hasSplits ? 50 : 0, () => dice.pick(30, 50, 70)),
      holdsStill: dice.maybe(12, () => dice.pick('budget', 'emptyDir')),
      ...(hasHazards && {
        hazard: dice.maybe(60, () => dice.pick('lastIsUnready', 'critical', 'prefersApart', 'softSpread')),
      }),
    }));
    for (const app of this.apps) {
      for (let index = dice.between(fewestPods, 3 * size); index > 0; index--) {
        const roomy = this.hosts.filter((host) => this.freeCpu(this.start, host) >= app.cpu);
        if (roomy.length === 0) break;
        // The first nodes are favoured, so that the pods are lopsided.
        this.start.push(dice.pick(...roomy.slice(0, dice.between(1, roomy.length))));
        this.pods.push({ name: `${app.name}-${index}`, app });
      }
    }
  }

  get policy(): JsonObject {
    return policy(
      ...this.apps.map(({ name, cap, spot }) => ({
        name,
        match: { podSelector: { matchLabels: { app: name } } },
        filters: cap && { MaxPodsPerDomain: { topologyKey: ZONE, max: cap } },
        scores: spot && { CapacitySplit: { label: 'spot', shares: { true: spot, false: 100 - spot } } },
      })),
    );
  }

  objects(layout: Layout): Manifest[] {
    return [
      ...this.hosts.map(({ name, zone, cpu, isSpot, isTainted, arch, hazard }) =>
        node(name, {
          cpu: String(cpu),
          labels: {
            [ZONE]: zone,
            spot: String(isSpot),
            'kubernetes.io/arch': arch,
            'node-role.kubernetes.io/control-plane': hazard === 'controlPlane' ? '' : undefined,
          },
          taints: [isTainted && 'kept', hazard === 'passingTaint' && 'node.cilium.io/agent-not-ready'].flatMap((key) =>
            key ? { key, effect: 'NoSchedule' } : [],
          ),
        }),
      ),
      ...this.apps.map(({ name, holdsStill }) => budget(name, { disruptionsAllowed: holdsStill === 'budget' ? 0 : 1 })),
      ...this.pods.map(({ name, app }, index) =>
        pod(name, {
          nodeName: layout[index]?.name,
          owner: app.name,
          cpu: String(app.cpu),
          labels: { app: app.name },
          priorityClassName: app.hazard === 'critical' ? 'system-cluster-critical' : undefined,
          affinity: {
            podAntiAffinity: {
              ...(app.isOnePerNode && required(podTerm(app.name))),
              ...(app.hazard === 'prefersApart' && preferred(100, podTerm(app.name))),
            },
          },
          topologySpreadConstraints: [
            ...(app.maxSkew ? [spread(app.name, ZONE, 'DoNotSchedule', { maxSkew: app.maxSkew })] : []),
            ...(app.hazard === 'softSpread' ? [spread(app.name, HOST, 'ScheduleAnyway')] : []),
          ],
          volumes: app.holdsStill === 'emptyDir' ? [{ name: 'data', emptyDir: {} }] : undefined,
          status: this.isReady(index) ? undefined : { conditions: [{ type: 'Ready', status: 'False' }] },
        }),
      ),
    ];
  }

  isReady(index: number): boolean {
    const { app } = this.pods[index] ?? {};
    return app?.hazard !== 'lastIsUnready' || this.pods[index + 1]?.app === app;
  }

  freeCpu(layout: Layout, host: Host): number {
    return this.pods.reduce((free, { app }, index) => free - (layout[index] === host ? app.cpu : 0), host.cpu);
  }

  /** Whether the pod may be evicted, and a scheduler could put its replacement on the node. */
  allows(layout: Layout, index: number, host: Host): boolean {
    const { app } = this.pods[index] ?? {};
    if (!app || app.holdsStill || host.isTainted || host.hazard === 'passingTaint' || layout[index] === host)
      return false;
    const peers = this.hostsOf(app, layout, index);
    const inZone = countWhere(peers, ({ zone }) => zone === host.zone);
    return (
      this.freeCpu(layout, host) >= app.cpu &&
      !(app.isOnePerNode && peers.includes(host)) &&
      inZone < (app.cap ?? Infinity) &&
      inZone + 1 - Math.min(...this.#byZone(peers)) <= (app.maxSkew ?? Infinity)
    );
  }

  /** Each broken rule, as the application's name and the rule's. */
  brokenRules(layout: Layout): string[] {
    return this.apps.flatMap((app) => {
      const hosts = this.hostsOf(app, layout);
      const counts = this.#byZone(hosts);
      const broken = {
        TaintToleration: hosts.some(({ isTainted }) => isTainted),
        InterPodAffinity: app.isOnePerNode && new Set(hosts).size < hosts.length,
        MaxPodsPerDomain: Math.max(...counts) > (app.cap ?? Infinity),
        PodTopologySpread: Math.max(...counts) - Math.min(...counts) > (app.maxSkew ?? Infinity),
      };
      return Object.entries(broken).flatMap(([rule, isBroken]) => (isBroken ? [`${app.name} ${rule}`] : []));
    });
  }

  /** By trying every sequence of moves. Undefined if none of up to `most` leaves no rule broken. */
  fewestMoves(most: number): number | undefined {
    const seen = new Set<string>();
    let layouts: Layout[] = [this.start];
    for (let moves = 0; moves <= most; moves++) {
      if (layouts.some((layout) => this.brokenRules(layout).length === 0)) return moves;
      layouts = layouts
        .flatMap((layout) => this.#after(layout))
        .filter((layout) => {
          // Replicas are alike, so their order does not matter.
          const key = this.pods
            .map(({ app }, index) => `${app.name}@${layout[index]?.name}`)
            .toSorted()
            .join();
          return !seen.has(key) && seen.add(key);
        });
    }
    return undefined;
  }

  #after(layout: Layout): Layout[] {
    return this.pods.flatMap((_, index) =>
      this.hosts.filter((host) => this.allows(layout, index, host)).map((host) => layout.with(index, host)),
    );
  }

  hostsOf(app: App, layout: Layout, leftOut = -1): Host[] {
    return layout.filter((_, index) => index !== leftOut && this.pods[index]?.app === app);
  }

  #byZone(hosts: readonly Host[]): number[] {
    const zones = new Set(this.hosts.map(({ zone }) => zone));
    return Array.from(zones, (each) => countWhere(hosts, ({ zone }) => zone === each));
  }
}

export interface Comparison {
  /** The clusters with a broken rule that some sequence of moves mends in full. */
  readonly mendable: number;
  /** Those of them that the plan mends in full. The numbers of moves are totals over these. */
  readonly mended: number;
  readonly planned: number;
  readonly fewest: number;
}

export function compareWithBruteForce(seeds: number): Comparison {
  const totals = { mendable: 0, mended: 0, planned: 0, fewest: 0 };
  for (let seed = 0; seed < seeds; seed++) {
    const small = new SmallCluster(seed);
    const fewest = small.fewestMoves(6);
    if (!fewest) continue;
    const { ok, moves } = rebalance(new Scene(small.objects(small.start), small.policy).opened);
    totals.mendable++;
    if (!ok) continue;
    totals.mended++;
    totals.planned += moves.length;
    totals.fewest += fewest;
  }
  return totals;
}

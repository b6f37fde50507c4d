// What the operator can let a plan cost. The commands, the library, the page and the chart take the same three.

export const WAIVERS = ['downtime', 'lessSpread', 'toSpot'] as const;

export type Waiver = (typeof WAIVERS)[number];

export interface Waivers {
  /** A move may stop a workload's only ready pod. */
  readonly downtime?: boolean;
  /** To free a node, a workload may end in fewer zones, or with more than half of it on one node or in one zone. */
  readonly lessSpread?: boolean;
  /** To free a node, a workload may end with more of its pods on spot nodes. */
  readonly toSpot?: boolean;
}

export const WAIVER_FLAGS: Readonly<Record<Waiver, string>> = {
  downtime: '--downtime',
  lessSpread: '--less-spread',
  toSpot: '--to-spot',
};

export function waiversIn(given: Waivers): Waiver[] {
  return WAIVERS.filter((waiver) => given[waiver]);
}

export function withWaivers(waivers: readonly Waiver[]): Waivers {
  return Object.fromEntries(waivers.map((waiver) => [waiver, true]));
}

export function flagsOf(waivers: readonly Waiver[]): string[] {
  return waivers.map((waiver) => WAIVER_FLAGS[waiver]);
}

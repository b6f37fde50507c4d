// berth as a library. Everything here is a promise to its users; docs/library.md describes it.
import type { Server, ServerOptions } from './server/server.ts';

export { type CheckOptions, type CheckReport, check } from './check/check.ts';
export { loadPolicy } from './config/policy-file.ts';
export { explain } from './rebalance/explain-with-moves.ts';
export type { Explanation } from './explain/explanation.ts';
export { type Manifests, loadManifests } from './manifests/files.ts';
export type { Policy } from './policy/policy.ts';
export type { RebalanceOptions } from './rebalance/plan.ts';
export { rebalance } from './rebalance/rebalance.ts';
export type { RebalanceReport } from './rebalance/report.ts';
export { type CustomRule, defineRule } from './rules/custom.ts';
export type { SavingsReport } from './savings/report.ts';
export { type SavingsOptions, savings } from './savings/savings.ts';
export { type Capacity, type CapacityOptions, capacity } from './simulate/capacity.ts';
export type { Report } from './simulate/report/report.ts';
export { type Scenario, simulate } from './simulate/simulate.ts';
export { type OpenOptions, type OpenedCluster, openCluster } from './snapshot/open.ts';
export type { PodScope } from './snapshot/scope.ts';
export { InputError } from './util/errors.ts';
export type { Server, ServerOptions };

/** Builds the extender's Fastify app. Fastify is loaded only now, so that a caller who only explains starts sooner. */
export async function createServer(options: ServerOptions): Promise<Server> {
  return (await import('./server/server.ts')).createServer(options);
}

// berth as a library. Everything here is a promise to its users; docs/reference/library.md describes it.
import type { Server, ServerOptions } from './extender/server/server.ts';

export { type CheckOptions, type CheckReport, check } from './analysis/check/check.ts';
export { loadPolicy } from './config/policy-file.ts';
export { explain } from './analysis/explain/explain-with-moves.ts';
export type { Explanation } from './analysis/diagnosis/explanation.ts';
export { type Manifests, loadManifests } from './analysis/manifests/files.ts';
export type { Policy } from './scheduling/policy/policy.ts';
export type { RebalanceOptions } from './analysis/rebalance/plan.ts';
export { rebalance } from './analysis/rebalance/rebalance.ts';
export type { RebalanceReport } from './analysis/rebalance/report.ts';
export { type ReplayOptions, replay } from './analysis/replay/replay.ts';
export type { ReplayReport } from './analysis/replay/report.ts';
export { type Trace, type TraceJob, loadTrace } from './analysis/replay/trace.ts';
export { type CustomRule, defineRule } from './scheduling/rules/custom.ts';
export type { SavingsReport } from './analysis/savings/report.ts';
export { type SavingsOptions, savings } from './analysis/savings/savings.ts';
export { type Capacity, type CapacityOptions, capacity } from './analysis/simulate/capacity.ts';
export type { Report } from './analysis/simulate/report/report.ts';
export { type Scenario, simulate } from './analysis/simulate/simulate.ts';
export { type OpenOptions, type OpenedCluster, openCluster } from './analysis/opening/open.ts';
export type { PodScope } from './analysis/opening/scope.ts';
export { InputError } from './util/errors.ts';
export type { Server, ServerOptions };

/** Builds the extender's Fastify app. Fastify is loaded only now, so that a caller who only explains starts sooner. */
export async function createServer(options: ServerOptions): Promise<Server> {
  return (await import('./extender/server/server.ts')).createServer(options);
}

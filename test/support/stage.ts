// An API server for a test file, and for each test an empty cluster and its own berth and kube-scheduler.
import { afterAll, afterEach, beforeAll } from 'vitest';
import { KINDS } from '../../src/cluster/model/kinds.ts';
import type { SchedulerSettings } from '../../src/config/scheduler-config.ts';
import type { JsonObject } from '../../src/util/field.ts';
import type { Timing } from '../../src/util/telemetry/timing.ts';
import type { BerthClient } from './berth-client.ts';
import { BerthServer } from './berth.ts';
import { ControlPlane, collectionPath } from './control-plane.ts';
import { EmbeddedBerth } from './embedded-berth.ts';
import { type Manifest, priorityClass } from './objects.ts';
import { freePort, until } from './processes.ts';
import { KUBE_MINOR } from './programs.ts';
import { NO_FILTERS, Scheduler, configWithBerth, verdictOn } from './scheduler.ts';
import { sharedPlane } from './shared-plane.ts';

export const HAS_DEVICES = KUBE_MINOR >= 34;
const CLEARED = [
  ...KINDS.filter(
    ({ kind, optional }) => !['Namespace', 'Service', 'Job'].includes(kind) && (HAS_DEVICES || !optional),
  ),
  ...['LimitRange', 'ResourceQuota'].map((kind) => ({ apiVersion: 'v1', kind })),
  ...['Deployment', 'DaemonSet'].map((kind) => ({ apiVersion: 'apps/v1', kind })),
];

export interface BerthOptions {
  readonly mode?: 'advise' | 'decide';
  /** Text, or an object. */
  readonly policy?: unknown;
  readonly kubeconfig?: string;
  readonly port?: number;
  /** Deadlines that the test would otherwise wait out. */
  readonly timing?: Partial<Timing>;
  readonly args?: readonly string[];
}

export interface SchedulerOptions {
  /** Switch kube-scheduler's own filters off. */
  readonly alone?: boolean;
  /** More settings for `berth scheduler-config`. */
  readonly settings?: Partial<SchedulerSettings>;
  readonly base?: JsonObject;
  /** More flags for kube-scheduler itself. */
  readonly schedulerArgs?: readonly string[];
}

interface Stoppable {
  stop(): Promise<unknown>;
}

interface Starter<Berth> {
  start(args: readonly string[], options: Pick<BerthOptions, 'port' | 'timing'>): Promise<Berth>;
}

export class Stage<Berth extends BerthClient = BerthClient> {
  readonly #starter: Starter<Berth>;
  #plane: ControlPlane | undefined;
  readonly #children: Stoppable[] = [];
  readonly #settings = new WeakMap<BerthClient, SchedulerSettings>();

  constructor(starter: Starter<Berth>) {
    this.#starter = starter;
  }

  get plane(): ControlPlane {
    if (!this.#plane) throw new Error('the stage is not open');
    return this.#plane;
  }

  /** The PriorityClass `urgent`, worth 1000, is always there. */
  async open(apiServerArgs: readonly string[]): Promise<void> {
    this.#plane = await (apiServerArgs.length > 0 ? ControlPlane.start(apiServerArgs) : sharedPlane());
    await this.#plane.create(priorityClass('urgent', 1000));
  }

  /** Stops it when the test ends. */
  keep<T extends Stoppable>(child: T): T {
    this.#children.push(child);
    return child;
  }

  writePolicy(policy: unknown): string {
    return this.plane.scratch.write('policy.yaml', policy);
  }

  async berth({
    mode = 'decide',
    policy,
    kubeconfig = this.plane.kubeconfig,
    port,
    timing,
    args = [],
  }: BerthOptions = {}): Promise<Berth> {
    const shared = ['--mode', mode, ...(policy === undefined ? [] : ['--policy', this.writePolicy(policy)])];
    const server = this.keep(
      await this.#starter.start(['--kubeconfig', kubeconfig, ...shared, ...args], { port, timing }),
    );
    this.#settings.set(server, { url: server.url, mode });
    return server;
  }

  async scheduler(
    server: BerthClient,
    { alone, settings, base, schedulerArgs }: SchedulerOptions = {},
  ): Promise<Scheduler> {
    const merged = { ...(alone && { profiles: [{ plugins: NO_FILTERS }] }), ...base };
    const config = configWithBerth(
      this.plane,
      { url: server.url, mode: 'decide', ...this.#settings.get(server), ...settings },
      merged,
    );
    return this.keep(await Scheduler.start(this.plane, config, { args: schedulerArgs }));
  }

  /** Starts berth, and a kube-scheduler that calls it. */
  async start(options: BerthOptions & SchedulerOptions = {}): Promise<Berth> {
    const server = await this.berth(options);
    await this.scheduler(server, options);
    return server;
  }

  /** The same as the manual has it: both read one configuration file. */
  async startWithConfig(options: BerthOptions & SchedulerOptions = {}): Promise<Berth> {
    const { mode = 'decide', settings, base, args = [] } = options;
    const port = await freePort();
    const config = configWithBerth(this.plane, { url: `http://127.0.0.1:${port}`, mode, ...settings }, base);
    const file = this.plane.scratch.write('scheduler.yaml', config);
    const server = await this.berth({ ...options, port, args: [...args, '--scheduler-config', file] });
    this.keep(await Scheduler.start(this.plane, config));
    return server;
  }

  create(...manifests: readonly (Manifest | readonly Manifest[])[]): Promise<void> {
    return this.plane.createAll(...manifests);
  }

  /** Waits until `count` pods have a node and every other has been turned down. Returns pod name to node name. */
  async settle(count: number, seconds = 30): Promise<Record<string, string>> {
    const isSettled = async (): Promise<boolean> => {
      const pods = await this.plane.pods();
      const waiting = pods.filter(({ spec }) => !spec?.nodeName);
      const placed = pods.length - waiting.length;
      const open = waiting
        .map((each) => verdictOn(each) ?? 'no verdict')
        .filter((verdict) => !/^(0\/|no nodes|Scheduling is blocked)/.test(verdict));
      if (placed >= count && open.length === 0) return true;
      throw new Error(`${placed} are placed, and ${open.length} are open: ${[...new Set(open)].join('; ')}`);
    };
    await until(`${count} placed pods and a verdict on the rest`, isSettled, seconds, 100);
    return this.plane.placed();
  }

  async verdict(name: string): Promise<string> {
    return until(`a verdict on ${name}`, async () =>
      verdictOn((await this.plane.pods()).find((each) => each.metadata.name === name)),
    );
  }

  async clear(): Promise<void> {
    await Promise.all(this.#children.splice(0).map((child) => child.stop()));
    const objects = await Promise.all(CLEARED.map(({ apiVersion, kind }) => this.plane.list(apiVersion, kind)));
    const paths = [...new Set(objects.flat().map(collectionPath))];
    await Promise.all(paths.map((path) => this.plane.api('DELETE', `${path}?gracePeriodSeconds=0`)));
  }
}

function use<Berth extends BerthClient>(stage: Stage<Berth>, apiServerArgs: readonly string[]): Stage<Berth> {
  beforeAll(() => stage.open(apiServerArgs));
  afterEach(() => stage.clear());
  if (apiServerArgs.length > 0) afterAll(() => stage.plane.stop());
  return stage;
}

/** Each berth is a process of the built command. Call it inside a `describe`. */
export function useStage(apiServerArgs: readonly string[] = []): Stage<BerthServer> {
  return use(new Stage(BerthServer), apiServerArgs);
}

/** Quicker, for tests of decisions, which neither signal berth nor put it through faults of its process. */
export function useEmbeddedStage(apiServerArgs: readonly string[] = []): Stage<EmbeddedBerth> {
  return use(new Stage(EmbeddedBerth), apiServerArgs);
}

/** How many pods each node has. */
export function perNode(placed: Readonly<Record<string, string>>): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const name of Object.values(placed)) counts[name] = (counts[name] ?? 0) + 1;
  return counts;
}

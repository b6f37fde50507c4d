// The verbs and their background loops in memory, on a test clock. The test plays kube-scheduler.
import { onTestFinished } from 'vitest';
import type { ApiRequest } from '../../src/cluster/kube/api-client.ts';
import { ApiError } from '../../src/cluster/kube/api-error.ts';
import { onAddOrUpdate } from '../../src/cluster/kube/event-handlers.ts';
import { PODS } from '../../src/cluster/model/kinds.ts';
import type { Pod } from '../../src/cluster/model/pods/pod.ts';
import { readPod } from '../../src/cluster/model/pods/read-pod.ts';
import type { Mode } from '../../src/config/modes.ts';
import { type Handle, createHandle } from '../../src/extender/handle.ts';
import { runLoops } from '../../src/extender/loops.ts';
import { bind } from '../../src/extender/verbs/bind.ts';
import { filter } from '../../src/extender/verbs/filter.ts';
import { preempt } from '../../src/extender/verbs/preempt.ts';
import { defaultPolicy } from '../../src/scheduling/policy/compile.ts';
import { type SchedulerSetup, withScheduler } from '../../src/scheduling/policy/scheduler-setup.ts';
import type { Schedulers } from '../../src/scheduling/policy/schedulers.ts';
import { Field, isObject } from '../../src/util/field.ts';
import { TestRuntime } from './clock.ts';
import { type Manifest, policy } from './objects.ts';
import { NOW, Scene } from './scene.ts';

const UNSCHEDULABLE = [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }];

interface Options {
  readonly mode?: Mode;
  readonly policy?: unknown;
  readonly scheduler?: SchedulerSetup;
  readonly kubeVersion?: string;
  /** The schedulers that ask berth. By default all. */
  readonly names?: readonly string[];
}

function mergePatch(target: unknown, patch: unknown): unknown {
  if (!isObject(patch)) return patch ?? undefined;
  const base = isObject(target) ? target : {};
  return {
    ...base,
    ...Object.fromEntries(Object.entries(patch).map(([key, value]) => [key, mergePatch(base[key], value)])),
  };
}

export class TestExtender {
  readonly runtime = new TestRuntime(NOW);
  readonly handle: Handle;
  /** berth's writes, such as "p nominate a", "p touch" and "p ungate". */
  readonly writes: string[] = [];
  /** The status with which the API server fails a patch of this pod, if it does. */
  failWith: (podName: string) => number | undefined = () => undefined;
  /** The API server answers no Binding until this resolves. */
  bindingsAnswered: Promise<void> = Promise.resolve();
  readonly #pods = new Map<string, unknown>();
  readonly #scheduler: SchedulerSetup | undefined;
  #schedulers: Schedulers = { policy: defaultPolicy(), stock: defaultPolicy(), names: [] };
  #version = 0;

  constructor(
    objects: readonly Manifest[],
    { mode = 'decide', policy: rules = policy(), scheduler, kubeVersion, names = [] }: Options = {},
  ) {
    const stopped = new AbortController();
    onTestFinished(() => stopped.abort());
    const api = {
      find: (path: string): Promise<unknown> => Promise.resolve(this.#pods.get(path.split('/')[6] ?? '')),
      json: ({ path, body }: ApiRequest): Promise<unknown> => Promise.resolve().then(() => this.#onPatch(path, body)),
      write: ({ beforeWrite }: ApiRequest): Promise<void> =>
        Promise.resolve()
          .then(beforeWrite)
          .then(() => this.bindingsAnswered),
    };
    const { now, pause, log, metrics, timing } = this.runtime;
    const { cluster } = new Scene(
      objects.filter(({ kind }) => kind !== 'Pod'),
      policy(),
      { kubeVersion },
    ).snapshot;
    const options = { now, pause, log, metrics, timing, cluster, mode, api, schedulers: () => this.#schedulers };
    this.handle = createHandle(options, stopped.signal);
    this.#scheduler = scheduler;
    this.#schedulers = { ...this.#schedulers, names };
    this.setPolicy(rules);
    for (const object of objects) if (object.kind === 'Pod') this.change(object.metadata.name, object);
    runLoops(this.handle, stopped.signal);
  }

  setPolicy(rules: unknown): void {
    const inForce = withScheduler(new Scene([], rules).policy, this.#scheduler, this.handle.cluster.features);
    this.#schedulers = { ...this.#schedulers, policy: inForce };
  }

  /** Creates or patches a pod, and shows that to the cache at once. */
  change(name: string, patch: unknown): unknown {
    const created = { creationTimestamp: new Date(this.runtime.time).toISOString(), uid: name };
    const patched = mergePatch(this.#pods.get(name) ?? { metadata: created }, patch);
    const versioned = mergePatch(patched, { metadata: { resourceVersion: String(++this.#version) } });
    // As on the wire, a key whose value is undefined is not there.
    const object: unknown = JSON.parse(JSON.stringify(versioned));
    this.#pods.set(name, object);
    onAddOrUpdate(this.handle.cluster, PODS, object, this.runtime.time, () => undefined);
    return object;
  }

  remove(name: string): void {
    this.#pods.delete(name);
    this.handle.cluster.delete('Pod', `default/${name}`);
  }

  pod(name: string): Pod {
    return readPod(Field.root(this.#pods.get(name)));
  }

  /** Returns the nodes that pass. */
  async filter(name: string, ...names: string[]): Promise<readonly string[]> {
    return (await filter(this.handle, { pod: this.pod(name), names, whole: undefined })).passed;
  }

  /** A filter call that refuses every node, and kube-scheduler's record of that on the pod. */
  async fail(name: string, ...names: string[]): Promise<void> {
    const passed = await this.filter(name, ...names);
    if (passed.length > 0) throw new Error(`${name} passed ${passed.join(', ')}`);
    this.change(name, { status: { conditions: UNSCHEDULABLE, nominatedNodeName: null } });
  }

  /** Returns whether berth lets these victims go. */
  async preempt(name: string, nodeName: string, ...victimUids: string[]): Promise<boolean> {
    const proposals = [{ nodeName, victimUids, sent: [], violations: 0 }];
    return (await preempt(this.handle, { pod: this.pod(name), proposals })).length > 0;
  }

  /** Returns the error, which is empty on success. */
  async bind(name: string, nodeName: string): Promise<string> {
    const call = { key: `default/${name}`, namespace: 'default', name, uid: name, nodeName };
    return (await bind(this.handle, call, new Promise(() => undefined))).refusal ?? '';
  }

  /** Lets the time pass, and returns berth's writes during it. */
  async after(ms: number): Promise<string[]> {
    await this.runtime.advance(ms);
    return this.writes.splice(0);
  }

  #onPatch(path: string, body: unknown): unknown {
    const name = path.split('/')[6] ?? '';
    const status = this.failWith(name);
    if (status !== undefined) throw new ApiError(status, 'failed');
    // The only JSON patch is the one that removes the placeholder again.
    if (Array.isArray(body)) return this.change(name, { status: { nominatedNodeName: null } });
    const patch = Field.root(body);
    const version = patch.at('metadata').at('resourceVersion').text();
    if (version !== '' && version !== this.pod(name).resourceVersion) throw new ApiError(409, 'conflict');
    const nomination =
      patch.at('status').present && `nominate ${patch.at('status').at('nominatedNodeName').text('nothing')}`;
    this.writes.push(`${name} ${nomination || (patch.at('spec').present ? 'ungate' : 'touch')}`);
    return this.change(name, body);
  }
}
